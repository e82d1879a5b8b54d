"""The decision at each close, with live money and trailing rules."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from btwizard.errors import WizardError, own_line
from btwizard.market.indicators import Atr
from btwizard.market.instrument import Instrument
from btwizard.signal.contract import AccountView, Bar
from btwizard.trading import costs, decisions
from btwizard.trading.book import Book, Ticket
from btwizard.trading.plugins import MoneyRule, StrategyRule, TrailingRule
from btwizard.trading.records import BarVote, Order, Plan, Readings
from btwizard.trading.settings import Orders

ATR_PERIOD = 14
_ANSWERS = (
    "levels() returns two prices, the stop and the target; math.nan leaves one.",
    "lots() returns a number.",
)


class Decision(NamedTuple):
    close: int = 0
    """The reason to close the position at the next open; 0: leave it."""
    cancel: Ticket | None = None
    entry: Order | None = None
    trailed: bool = False
    """Whether the position's stop or target has just been moved."""


def plan_of(orders: Orders, money: MoneyRule, trailing: TrailingRule) -> Plan:
    return Plan(
        threshold_open=orders.threshold_open,
        threshold_close=orders.threshold_close,
        price_level=orders.price_level,
        stop_level=orders.stop_level,
        take_level=orders.take_level,
        expiration=orders.expiration,
        calendar=orders.expiration_unit == "calendar",
        in_atr=orders.unit == "atr",
        loss_limit=float(money.loss_limit()),
        trails=trailing.trails,
    )


def observes(rule: StrategyRule) -> bool:
    return type(rule).observe is not StrategyRule.observe


def view_of(book: Book) -> AccountView:
    """The account as a signal sees it."""
    position, ledger = book.position, book.ledger
    lots = position.side * position.lots
    value = lots * costs.lot_value(book.terms, book.bar, book.bar.close)
    exposure = value / ledger.balance if ledger.balance > 0 else 0.0
    held = ledger.row - position.entry_row + 1 if position.side else 0
    return AccountView(ledger.balance, ledger.equity(), lots, exposure, book.open_profit(), held)


class Trader:
    def __init__(
        self, orders: Orders, money: MoneyRule, trailing: TrailingRule, instrument: Instrument
    ) -> None:
        self._money, self._trailing = money, trailing
        self._money.check(instrument, orders)
        self._trailing.check(instrument, orders)
        self.plan = plan_of(orders, self._money, self._trailing)
        self.reads_bars = self.plan.in_atr or observes(self._money) or observes(self._trailing)
        self._atr = Atr(ATR_PERIOD)
        self._readings = Readings(math.nan, math.nan, math.nan)

    def observe(self, bar: Bar) -> None:
        """Take in each closed bar, those before trading starts too. It is needed only if `reads_bars`."""
        with blaming(self._money):
            sizing = self._money.observe(bar)
        with blaming(self._trailing):
            self._readings = Readings(
                self._atr.update(bar.high, bar.low, bar.close), sizing, self._trailing.observe(bar)
            )

    def decide(self, book: Book, cue: BarVote) -> Decision:
        """What to do after the bar that `book` has just traded. Only trailing is carried out here."""
        plan, terms, bar, position, ledger = self.plan, book.terms, book.bar, book.position, book.ledger
        funds, reason = (ledger.balance, ledger.losses), 0
        if position.side:
            reason = decisions.closing_reason(plan, terms, bar, position, ledger.balance, cue.vote)
            if not reason:
                return Decision(trailed=plan.trails and self._trail(book))
            funds = decisions.as_if_flat(terms, bar, position, *funds)
        elif pending := next((ticket for ticket in book.tickets if ticket.opens), None):
            return Decision(cancel=pending if decisions.votes_against(plan, pending.side, cue.vote) else None)
        if not decisions.opening_side(plan, cue.vote):
            return Decision(close=reason)
        entry, sizer = Order(), (self._money, type(self._money).lots)
        with blaming(self._money):
            decisions.consider_entry(
                plan, terms, bar, cue, self._readings, funds, sizer, entry, ledger.counts
            )
        return Decision(close=reason, entry=entry if entry.side else None)

    def _trail(self, book: Book) -> bool:
        position, trailer = book.position, (self._trailing, type(self._trailing).levels)
        before = position.stop, position.take
        with blaming(self._trailing):
            decisions.trail(book.terms, book.bar, position, book.ledger.row, self._readings.trailing, trailer)
        return (position.stop, position.take) != before


@contextmanager
def blaming(rule: StrategyRule) -> Iterator[None]:
    try:
        yield
    except WizardError:
        raise
    except Exception as error:
        kind = type(rule)
        place = own_line(error, kind)
        hint = "" if place else f" {_ANSWERS[isinstance(rule, MoneyRule)]}"
        raise WizardError(
            f"The rule {kind.__name__} failed{place}: {type(error).__name__}: {error}.{hint}"
        ) from error
