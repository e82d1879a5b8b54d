"""A strategy's plug-ins in compiled code: the tables that passes choose from, and the `Rules` over them."""

from typing import Any, NamedTuple

from numpy import uint64

from btwizard.engines.compiled.memory import call_at
from btwizard.trading.plugins import Entry, Holding
from btwizard.trading.records import FIRST_EXIT, MONEY, TRAILING, Readings
from btwizard.trading.rule import rule

NO_LINE, NO_DEADLINE = range(2)
"""The first two of `Inputs.lines`."""


class Inputs(NamedTuple):
    """What passes choose from."""

    votes: Any
    """Shaped (choice, row), like `lines`."""
    lines: Any
    rules: Any
    """A `RuleEntry` a rule."""
    settings: Any
    """A row of bytes a rule."""
    partials: Any


class RuleEntry(NamedTuple):
    """An address of 0 stands for a method that does nothing."""

    address: int
    """Of its compiled `lots` or `levels`."""
    share_address: int
    line: int
    reason: int


class Picks(NamedTuple):
    """One pass's choice for one symbol, from each table of `Inputs`."""

    votes: int
    atr: int
    high: int
    """The line after it is the low."""
    deadline: int
    money: int
    trailing: int
    first_exit: int
    first_partial: int
    partials: int


class CompiledRules(NamedTuple):
    inputs: Inputs
    picks: Any
    row: int

    def readings(self) -> Readings:
        picks = self.picks
        high, low = _line(self, picks.high), _line(self, picks.high + 1)
        return Readings(_line(self, picks.atr), high, low, _line(self, picks.deadline))

    def reading_of(self, place: int) -> float:
        return _line(self, self.inputs.rules[_number(self, place)].line)

    def lots_for(self, entry: Entry) -> Any:
        number = _number(self, MONEY)
        return call_at(self.inputs.rules[number].address, 0.0, self.inputs.settings[number], entry)

    def levels_for(self, place: int, holding: Holding) -> Any:
        number, unmoved = _number(self, place), (0.0, 0.0)
        address = self.inputs.rules[number].address
        return call_at(address, unmoved, self.inputs.settings[number], holding) if address else unmoved

    def share_to_close(self, place: int, holding: Holding) -> Any:
        number = _number(self, place)
        address = self.inputs.rules[number].share_address
        return call_at(address, 0.0, self.inputs.settings[number], holding) if address else 0.0

    def reason_of(self, place: int) -> Any:
        return self.inputs.rules[_number(self, place)].reason


@rule
def _line(rules: CompiledRules, line: int) -> float:
    value: float = rules.inputs.lines[uint64(line), uint64(rules.row)]
    return value


@rule
def _number(rules: CompiledRules, place: int) -> Any:
    picks = rules.picks
    number = picks.money if place == MONEY else picks.trailing if place == TRAILING else picks.first_exit
    return uint64(number + max(place - FIRST_EXIT, 0))
