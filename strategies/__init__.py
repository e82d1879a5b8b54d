"""The strategy wrapper, the money and trailing rules, and the ready-made strategies."""

from pathlib import Path

READY_MADE = Path(__file__).parent / "ready"
