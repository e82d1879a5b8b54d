"""FinAgent: the reflective agent. Start at `network.py` for the model, and `agent.py` for a bar's work."""

from .explanation import Explanation
from .signal import FinAgent

__all__ = ["Explanation", "FinAgent"]
