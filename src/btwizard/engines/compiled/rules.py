"""A strategy's plug-ins in compiled code: the tables that passes choose from, and the `Rules` over them."""

import math
from typing import Any, NamedTuple

from numpy import uint64

from btwizard.engines.compiled.memory import call_at
from btwizard.jit.rule import rule
from btwizard.trading.plugins import Entry, Holding
from btwizard.trading.records import FIRST_EXIT, MONEY, TRAILING, BarVote, Readings

NO_LINE = -2
"""In place of a line's number. The number after it is none either."""


class Inputs(NamedTuple):
    """What passes choose from."""

    votes: Any
    """The choices end to end, like `proposals`, whose first row is blank."""
    proposals: Any
    lines: Any
    """Shaped (choice, row)."""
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
    """Where they begin, like `proposals`, which is 0 if there are none."""
    proposals: int
    spread: float
    """A flat spread in ticks to trade a lone symbol at. NaN: that of the prices."""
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

    def bar_vote(self) -> BarVote:
        picks, row = self.picks, self.row
        given = self.inputs.proposals[uint64(picks.proposals + row * (picks.proposals > 0))]
        return BarVote(
            self.inputs.votes[uint64(picks.votes + row)], given.stop, given.take, given.size, given.pause
        )

    def readings(self) -> Readings:
        picks = self.picks
        high, low = _line(self, picks.high), _line(self, picks.high + 1)
        deadline = math.inf if picks.deadline < 0 else _line(self, picks.deadline)
        return Readings(_line(self, picks.atr), high, low, deadline)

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
    value: float = math.nan if line < 0 else rules.inputs.lines[uint64(line), uint64(rules.row)]
    return value


@rule
def _number(rules: CompiledRules, place: int) -> Any:
    picks = rules.picks
    number = picks.money if place == MONEY else picks.trailing if place == TRAILING else picks.first_exit
    return uint64(number + max(place - FIRST_EXIT, 0))
