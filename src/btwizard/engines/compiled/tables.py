"""From the passes' settings to the tables that the compiled code reads."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from btwizard.arrays import Floats, Ints
from btwizard.engines.compiled import plugins
from btwizard.engines.compiled.rules import NO_DEADLINE, NO_LINE, Inputs, Picks, RuleEntry
from btwizard.market.bars import Bars
from btwizard.market.indicators import Atr
from btwizard.spec.rules import RuleSpec
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.plugins import defines
from btwizard.trading.pricing import Records
from btwizard.trading.readings import ATR_PERIOD, Highest, deadline_at, next_starts
from btwizard.trading.records import Partial, Plan, Terms, layout
from btwizard.trading.trader import naming_failures, partials_of, plan_of


@dataclass(frozen=True, eq=False)
class Passes:
    """What differs from pass to pass for one symbol, with a value a pass. The rest is the strategy's own."""

    count: int
    votes: Sequence[Records]
    """From `bar_votes`, a row for each of the sweep's bars."""
    vote_index: Ints | int = 0
    plans: Mapping[str, Any] = field(default_factory=dict)
    """By the fields of `Plan`. The values are not checked."""
    money: Sequence[RuleSpec] = ()
    """All of one kind, like `trailing`."""
    money_index: Ints | int = 0
    trailing: Sequence[RuleSpec] = ()
    trailing_index: Ints | int = 0
    exits: Sequence[Sequence[RuleSpec]] = ()
    """Each choice is all of a pass's exit rules."""
    exits_index: Ints | int = 0


class Lines:
    """One symbol's readings. Only the latest call's are kept, so a long search holds one batch of them."""

    def __init__(self, bars: Bars) -> None:
        self.bars, self.kept = bars, dict[Hashable, Floats]()

    def atr(self) -> Floats:
        bars = self.bars
        return np.array(
            list(map(Atr(ATR_PERIOD).update, bars.high.tolist(), bars.low.tolist(), bars.close.tolist()))
        )

    def edge(self, count: int, way: int) -> Floats:
        prices = self.bars.high if way > 0 else -self.bars.low
        return np.array([way * value for value in map(Highest(count).update, prices.tolist())])

    def deadlines(self, rules: Sequence[Any]) -> Floats:
        times, found = next_starts(self.bars).tolist(), []
        for rule in rules:
            with naming_failures(rule, "deadline"):
                found.append([deadline_at(rule, time) for time in times])
        return np.asarray(np.min(found, axis=0))


class Tables:
    """Gathers what the symbols add, on a clock of so many rows."""

    def __init__(self, rows: int) -> None:
        self._rows = rows
        self._votes: list[Records] = []
        self._lines = [np.full(rows, np.nan), np.full(rows, np.inf)]
        self._rules: list[tuple[RuleEntry, bytes]] = []
        self._partials: list[Partial] = []
        self.most_partials = 0

    def inputs(self) -> Inputs:
        entries, settings = zip(*self._rules, strict=True)
        width = max(map(len, settings)) // 8 * 8 + 8
        return Inputs(
            np.array(self._votes),
            np.array(self._lines),
            np.array(list(entries), layout(RuleEntry)),
            np.array(settings, f"S{width}").view(np.uint8).reshape(-1, width),
            np.array(self._partials, layout(Partial)),
        )

    def add_symbol(
        self, spec: StrategySpec, terms: Terms, lines: Lines, passes: Passes, rows: slice, places: Ints | None
    ) -> tuple[Records, Records]:
        """Its plans and picks, a row a pass. Its `rows` lie at these `places` on the clock, or fill it."""
        self._spec, self._own, self._own_rows, self._places = spec, lines, rows, places
        self._used: dict[Hashable, Floats] = {}
        self._numbers: dict[Hashable, int] = {}
        picks, exits = np.zeros(passes.count, layout(Picks)), passes.exits or [[*spec.exits.values()]]
        picks["votes"] = len(self._votes) + passes.vote_index
        self._votes += [self._on_clock(votes) for votes in passes.votes]
        picks["money"] = len(self._rules) + passes.money_index
        money = self._add_rules(passes.money or [spec.money])
        picks["trailing"] = len(self._rules) + passes.trailing_index
        trailing = self._add_rules(passes.trailing or [spec.trailing])
        columns = np.array([self._add_exits(choices) for choices in exits]).T
        for name, values in zip(
            ("first_exit", "first_partial", "partials", "deadline"), columns, strict=True
        ):
            picks[name] = values[passes.exits_index]
        plans = np.full(
            passes.count, np.array(plan_of(spec.orders, money[0], trailing[0], len(exits[0])), layout(Plan))
        )
        plans["loss_limit"] = np.array([rule.loss_limit() for rule in money])[passes.money_index]
        plans["constant_lots"] = np.array([plugins.constant_lots(rule, terms) for rule in money])[
            passes.money_index
        ]
        for name, values in passes.plans.items():
            plans[name] = values
        if (plans["in_atr"] | np.isnan(plans["stop_level"] + plans["take_level"])).any():
            picks["atr"] = self._line("atr", lines.atr)
        for count in np.unique(plans["range_bars"][plans["range_bars"] > 0]).tolist():
            high, _ = (self._line((count, way), partial(lines.edge, count, way)) for way in (1, -1))
            picks["high"][plans["range_bars"] == count] = high
        lines.kept = self._used
        return plans, picks

    def _on_clock(self, values: Any) -> Any:
        if self._places is None:
            return values[self._own_rows]
        spread = np.zeros(self._rows, values.dtype)
        spread[self._places] = values[self._own_rows]
        return spread

    def _line(self, key: Hashable, work_out: Callable[[], Floats]) -> int:
        if key not in self._numbers:
            known = self._own.kept.get(key)
            self._used[key], self._numbers[key] = work_out() if known is None else known, len(self._lines)
            self._lines.append(self._on_clock(self._used[key]))
        return self._numbers[key]

    def _add_rules(self, choices: Sequence[RuleSpec]) -> list[Any]:
        bars = self._own.bars
        built = [choice.build(self._spec.instrument, bars.period) for choice in choices]
        for choice, rule in zip(choices, built, strict=True):
            kind: Any = type(rule)
            observes = defines(kind, "observe")
            line = self._line(repr(choice), partial(plugins.readings_of, rule, bars)) if observes else NO_LINE
            entry = RuleEntry(*plugins.addresses(kind), line, rule.reason if choice.group == "exits" else 0)
            self._rules.append((entry, plugins.settings_bytes(rule)))
        return built

    def _add_exits(self, choices: Sequence[RuleSpec]) -> tuple[int, int, int, int]:
        first_exit, first_partial, built = len(self._rules), len(self._partials), self._add_rules(choices)
        self._partials += (partials := partials_of(built))
        self.most_partials = max(self.most_partials, len(partials))
        timed = {
            repr(c): rule for c, rule in zip(choices, built, strict=True) if defines(type(rule), "deadline")
        }
        line = (
            self._line(tuple(timed), partial(self._own.deadlines, [*timed.values()]))
            if timed
            else NO_DEADLINE
        )
        return first_exit, first_partial, len(partials), line
