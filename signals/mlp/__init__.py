"""The regularised multilayer perceptron."""

from .signal import Mlp

__all__ = ["Mlp"]
