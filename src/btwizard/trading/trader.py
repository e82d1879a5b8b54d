"""The strategy's decisions in Python: its settings, its live money and trailing rules, and their readings."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from btwizard.errors import WizardError, plugin_line
from btwizard.market.bars import Bars
from btwizard.market.indicators import Atr
from btwizard.plugins import author_of
from btwizard.signal.contract import AccountView, Bar, History
from btwizard.trading import costs
from btwizard.trading.account import totals
from btwizard.trading.commands import Cancel, Close, Command, Place
from btwizard.trading.decide import decide, distance, reads_atr
from btwizard.trading.machine import Book
from btwizard.trading.plugins import Entry, Holding, MoneyRule, StrategyRule, TrailingRule
from btwizard.trading.records import BarVote, Order, Plan, Readings
from btwizard.trading.settings import Orders

ATR_PERIOD = 14
_ANSWERS = (
    "levels() returns two prices, the stop and the target; math.nan leaves one.",
    "lots() returns a number.",
)


class Decision(NamedTuple):
    """One close's commands, with the usual ones by name, so that a subclass can `_replace` them."""

    close: int = 0
    """The reason to close the whole position at the next open; 0: leave it."""
    cancel: Order | None = None
    entry: Order | None = None
    others: tuple[Command, ...] = ()

    @classmethod
    def of(cls, commands: Iterable[Command]) -> "Decision":
        close, cancel, entry, others = 0, None, None, list[Command]()
        for command in commands:
            match command:
                case Close(reason, 1.0):
                    close = reason
                case Cancel(order) if cancel is None:
                    cancel = order
                case Place(order) if entry is None:
                    entry = order
                case _:
                    others.append(command)
        return cls(close, cancel, entry, tuple(others))

    def commands(self) -> Iterator[Command]:
        if self.cancel:
            yield Cancel(self.cancel)
        if self.close:
            yield Close(self.close, 1.0)
        if self.entry:
            yield Place(self.entry)
        yield from self.others


def plan_of(orders: Orders, money: MoneyRule, trailing: TrailingRule) -> Plan:
    return Plan(
        threshold_open=orders.threshold_open,
        threshold_close=orders.threshold_close,
        price_level=orders.price_level,
        stop_level=math.nan if orders.stop_level is None else orders.stop_level,
        take_level=math.nan if orders.take_level is None else orders.take_level,
        expiration=orders.expiration,
        calendar=orders.expiration_unit == "calendar",
        in_atr=orders.unit == "atr",
        loss_limit=float(money.loss_limit()),
        trails=_trails(trailing),
    )


def _trails(rule: TrailingRule) -> bool:
    """Only the class that defines `levels` can say that they never move."""
    return bool(vars(author_of(type(rule), "levels")).get("trails", True))


def observes(rule: StrategyRule) -> bool:
    return type(rule).observe is not StrategyRule.observe


def account_view(book: Book) -> AccountView:
    """The account as a signal sees it."""
    position, account = book.position, book.account
    lots = position.side * position.lots
    value = lots * costs.lot_value(book.terms, book.bar, book.bar.close)
    exposure = value / account.balance if account.balance > 0 else 0.0
    held = account.row - position.entry_row + 1 if position.side else 0
    equity = totals(account.balance, book.positions, -1)[0]
    return AccountView(account.balance, equity, lots, exposure, position.profit, held)


class Trader:
    def __init__(self, orders: Orders, money: MoneyRule, trailing: TrailingRule) -> None:
        self.orders, self._money, self._trailing = orders, money, trailing
        self.plan = plan_of(orders, money, trailing)
        self._reads_bars = reads_atr(self.plan) or observes(money) or observes(trailing)
        self._atr = Atr(ATR_PERIOD)
        self._readings = Readings(math.nan, math.nan, math.nan)
        self._bars: Bars | None = None
        self._last_time = datetime.min

    def observe(self, bars: Bars, row: int) -> None:
        """Take in the bars up to `row` that are new, those before trading starts too."""
        if not self._reads_bars:
            return
        if bars is not self._bars:
            self._bars, self._unseen = bars, enumerate(History(bars))
        for seen, bar in self._unseen:
            if bar.time > self._last_time:
                self._observe(bar)
            if seen == row:
                break

    def _observe(self, bar: Bar) -> None:
        with naming_failures(self._money):
            sizing = self._money.observe(bar)
        with naming_failures(self._trailing):
            trailing = self._trailing.observe(bar)
        self._readings = Readings(self._atr.update(bar.high, bar.low, bar.close), sizing, trailing)
        self._last_time = bar.time

    def decide(self, book: Book, vote: BarVote) -> list[Command]:
        """What to do after the bar that `book` has just played."""
        commands: list[Command] = []
        sizer, trailer = (self._money, _ask_lots), (self._trailing, _ask_levels)
        decide(book, self.plan, vote, self._readings, sizer, trailer, commands)
        return commands

    def stop_distance(self, book: Book, side: float, vote: BarVote) -> float:
        """Of an entry on this side at this close, in ticks. Infinite with none, or while ATR is unknown."""
        plan, atr = self.plan, self._readings.atr / book.terms.tick
        if reads_atr(plan) and math.isnan(atr):
            return math.inf
        proposed = vote.stop if vote.vote * side > 0 else math.nan
        return distance(book, plan.stop_level, atr if plan.in_atr else book.terms.pip, atr, proposed)


def _ask_lots(rule: MoneyRule, entry: Entry) -> float:
    with naming_failures(rule):
        return float(rule.lots(entry))


def _ask_levels(rule: TrailingRule, holding: Holding) -> tuple[float, float]:
    with naming_failures(rule):
        stop, take = rule.levels(holding)
        return float(stop), float(take)


@contextmanager
def naming_failures(rule: StrategyRule) -> Iterator[None]:
    try:
        yield
    except WizardError:
        raise
    except Exception as error:
        kind = type(rule)
        place = plugin_line(error, kind)
        hint = "" if place else f" {_ANSWERS[isinstance(rule, MoneyRule)]}"
        raise WizardError(
            f"The rule {kind.__name__} failed{place}: {type(error).__name__}: {error}.{hint}"
        ) from error
