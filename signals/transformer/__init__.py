"""The decoder-only transformer."""

from .signal import Transformer

__all__ = ["Transformer"]
