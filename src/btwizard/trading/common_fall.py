"""Where a stop-out or a loss limit ends the positions of a basket, inside a bar.

Bars don't tell when each symbol moved, so all are taken to fall together, each to the lowest point of its own
path. The pace of each is its usual range. A pace taken from the bar itself would close the position that is
about to fall furthest, and so earn money by hindsight.
"""

import math

from btwizard.jit.rule import basket_rule, not_inlined, rule
from btwizard.trading.machine import Machine
from btwizard.trading.records import STOP_OUT, SymbolState


@basket_rule
@not_inlined
def plan_forced_exits(machine: Machine, equity: float) -> int:
    """Give a floor to each symbol that the fall from `equity` ends. Returns the limit it breaks, or 0."""
    account, time = machine.account, 0.0
    # Each turn takes one symbol to its bottom, or closes one.
    for _ in range(2 * machine.symbols + 1):
        fallen, margin, pace, next_bottom = _fall_at(machine, time)
        stop_out = machine.book(0).terms.stop_out * margin
        room = equity - fallen - max(stop_out, account.floor)
        if room > 0:
            if not pace:
                break
            if time + room / pace >= next_bottom:
                time = next_bottom
                continue
            time += room / pace
        if account.floor >= stop_out:
            for symbol in range(machine.symbols):
                _end_fall(machine.book(symbol).state, equity, time, account.floor_reason)
            return account.floor_reason
        loser = _biggest_loser(machine, time)
        if loser < 0:
            break
        _end_fall(machine.book(loser).state, equity, time, STOP_OUT)
    return 0


@rule
def _fall_at(machine: Machine, time: float) -> tuple[float, float, float, float]:
    """What has been lost by this time, the margin, the pace of what still falls, and when the next stops."""
    fallen, margin, pace, next_bottom = 0.0, 0.0, 0.0, math.inf
    for symbol in range(machine.symbols):
        state = machine.book(symbol).state
        fallen, margin = fallen + _fallen(state, time), margin + _margin(state, time)
        if time < state.bottom:
            pace, next_bottom = pace + state.pace, min(next_bottom, state.bottom)
    return fallen, margin, pace, next_bottom


@rule
def _fallen(state: SymbolState, time: float) -> float:
    return state.pace * min(time, state.bottom)


@rule
def _margin(state: SymbolState, time: float) -> float:
    return state.margin_falling if time < state.bottom else state.margin_after


@rule
def _biggest_loser(machine: Machine, time: float) -> int:
    """Of the symbols that can be closed at this time; -1 if there is none."""
    loser, lowest = -1, math.inf
    for symbol in range(machine.symbols):
        book = machine.book(symbol)
        profit = book.position.profit - _fallen(book.state, time)
        if book.has_new_bar and _margin(book.state, time) and profit < lowest:
            loser, lowest = symbol, profit
    return loser


@rule
def _end_fall(state: SymbolState, equity: float, time: float, reason: int) -> None:
    if state.floor == -math.inf:
        state.floor, state.floor_reason = equity - _fallen(state, time), reason
        state.bottom, state.margin_after = min(time, state.bottom), 0.0
