"""The lines of a `.set` file: `Name=value`, or `Name=value||start||step||stop||Y`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeGuard

from btwizard.errors import WizardError
from btwizard.storage import read_text

_LONGEST_NAME = 200
_INPUT_NAME = re.compile(r"(signal|trailing|money)_", re.IGNORECASE)


@dataclass(frozen=True)
class Input:
    """One input of an expert, as text."""

    name: str
    value: str
    tester: tuple[str, ...] = ()
    """The tester's start, step, stop and Y or N, where the line has them."""
    place: str = ""

    def fault(self, reason: str) -> WizardError:
        return WizardError(f"{self.place}: {self.name}: {reason}")

    def marked_range(self) -> tuple[str, str, str] | None:
        """Start, stop and step, if marked for optimising. An unmarked range is often nonsense."""
        mark = self.tester[-1].upper() if self.tester else "N"
        if mark == "N":
            return None
        if mark != "Y" or len(self.tester) != 4:
            raise self.fault("a range is written as value||start||step||stop||Y, or with N to leave it out.")
        start, step, stop, _ = self.tester
        return start, stop, step

    def __str__(self) -> str:
        return f"{self.name}={'||'.join([self.value, *self.tester])}"


def is_set_file(strategy: object) -> TypeGuard[str | Path]:
    return isinstance(strategy, str | Path) and Path(strategy).suffix.lower() == ".set"


def read_inputs(path: Path) -> list[Input]:
    inputs: dict[str, Input] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        name, equals, rest = (part.strip() for part in line.partition(";")[0].partition("="))
        place = f"{path}, line {number}"
        is_title = not (equals or inputs or _INPUT_NAME.match(name))
        if is_title or not (name or equals) or name.startswith(("#", "//")):
            continue
        if not (equals and 0 < len(name) <= _LONGEST_NAME):
            raise WizardError(f"{place}: expected Name=value, but found {line.strip()[:60]!r}.")
        value, *tester = (field.strip() for field in rest.split("||"))
        given = Input(name, value, tuple(tester), place)
        first = inputs.setdefault(name.lower(), given)
        if (first.value, first.tester) != (given.value, given.tester):
            raise given.fault(f"it was already given, as {first}. Delete one of the two lines.")
    return list(inputs.values())
