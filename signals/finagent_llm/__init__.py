"""FinAgent with a language model. Start at `agent.py` for a bar's work, and `questions.py` for prompts."""

from .signal import FinAgentLlm

__all__ = ["FinAgentLlm"]
