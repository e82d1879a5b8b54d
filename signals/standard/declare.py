"""The settings that recur among the modules."""

from typing import Any, Self

from pydantic import model_validator

from btwizard import Settings, setting

MAX_BARS = 100_000


def bars(
    default: int, help: str = "Bars in the calculation", search: tuple[int, int, int] = (4, 40, 2)
) -> Any:
    return setting(default, help, ge=1, le=MAX_BARS, search=search)


def delay() -> Any:
    return setting(0, "Read the line as it stood this many bars ago", ge=0, le=MAX_BARS, search=(0, 10, 1))


def averaging() -> Any:
    return setting("sma", "The kind of average")


def price() -> Any:
    return setting("close", "The price to work from")


def in_use(count: int) -> Any:
    return setting(tuple(range(count)), "The patterns in use; of those that match, the last gives the score")


def weight(default: int, pattern: str) -> Any:
    return setting(default, f"Score when {pattern}", ge=0, le=100, search=(0, 100, 10))


class PatternSettings(Settings):
    """Subclasses declare `patterns`, and a weight `pattern_N` for each. Help describes the long side."""

    @model_validator(mode="after")
    def _patterns_exist(self) -> Self:
        known = type(self).model_fields["patterns"].default
        if unknown := set(vars(self)["patterns"]) - set(known):
            raise ValueError(
                f"there is no pattern {min(unknown)}; `patterns` lists numbers from 0 to {known[-1]}"
            )
        return self
