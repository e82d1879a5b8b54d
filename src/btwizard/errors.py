"""The error that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class WizardError(ValueError):
    """Bad input, with a message that names the cause. The command line prints it with no traceback."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The sentence that follows 'unknown word': the nearest known one, or else all of them."""
    choices = sorted(known)
    if nearest := get_close_matches(word, choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "There is nothing to choose from."
