"""Questions on the terminal, asked again until the answer will do. They go to standard error."""

import sys
import textwrap
from collections.abc import Callable
from shutil import get_terminal_size
from typing import TypeVar

from btwizard.errors import WizardError
from btwizard.wording import harmless

Answer = TypeVar("Answer")


def say(text: str = "", indent: int = 0, hanging: int = 0) -> None:
    width, margin = min(max(get_terminal_size().columns - 1, 40), 110), " " * indent
    for line in harmless(text).splitlines() or [""]:
        filled = textwrap.fill(line, width, initial_indent=margin, subsequent_indent=margin + " " * hanging)
        print(filled, file=sys.stderr)


def ask(
    question: str, accept: Callable[[str], Answer], default: str = "", help: Callable[[], None] | None = None
) -> Answer:
    """`accept` makes the answer from the text, or raises WizardError to have it asked again."""
    while True:
        print(
            f"{question} [{default}]: " if default else f"{question}: ", end="", file=sys.stderr, flush=True
        )
        try:
            text = input().strip()
        except KeyboardInterrupt:
            say()
            raise
        except EOFError:
            say()
            raise WizardError(
                "The answers ended before the questions did, so nothing was written. "
                "In a script, give flags instead, as in: btwizard new strategy.toml --signal ma"
            ) from None
        if text == "?":
            (help or (lambda: say("Type an answer, or press Enter for the one in brackets.", 2)))()
            continue
        try:
            return accept(text or default)
        except WizardError as error:
            say(str(error), 2)


def confirm(question: str) -> bool:
    def yes_or_no(text: str) -> bool:
        if text.lower() not in ("y", "yes", "n", "no"):
            raise WizardError("Answer y or n.")
        return text.lower().startswith("y")

    return ask(f"{question} (y/n)", yes_or_no, "n")


def unquoted(text: str) -> str:
    """A path dragged into a terminal, or copied in Windows, comes in quotes."""
    return text.strip("\"'")
