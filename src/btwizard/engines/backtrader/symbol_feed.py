"""One feed inside the broker: its bars, its book, and the position that backtrader sees."""

from typing import Any

import backtrader as bt
import numpy as np

from btwizard.engines.backtrader.feed import BarsFeed, latest_bars, period_of, preloaded_bars
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.spec.venue import Venue
from btwizard.trading import costs
from btwizard.trading.machine import Machine
from btwizard.trading.records import Position
from btwizard.trading.run_log import PlacedOrder, Rows, SymbolLog
from btwizard.trading.volatility import MEMORY


class SymbolFeed:
    def __init__(self, data: Any, venue: Venue, machine: Machine, cerebro: Any) -> None:
        if data.replaying:
            raise WizardError(
                "FxBroker trades closed bars, so it can't replay. Use fine_data for finer fills."
            )
        self.data, self.venue, self.instrument = data, venue, venue.instrument
        self.first_row, self.taken = 0, len(data)
        self._in_basket = len(cerebro.datas) > 1
        self.known = cerebro._dopreload or (isinstance(data, BarsFeed) and not data._filters)
        """Whether `bars` holds the whole run. If not, it holds the latest bars alone."""
        self.bars: Bars
        if isinstance(data, BarsFeed) and not data._filters:
            self.first_row = data.first_row
            self._hold(data.bars)
        elif self.known:
            self._hold(preloaded_bars(data, self.instrument, venue.reading))
        elif len(data):
            self._hold_latest()
        self.period = self.bars.period if self.known else period_of(data)
        self.book = machine.add_symbol(self.priced.terms if self.known else venue.pricer.terms(self.period))
        self.book.state.row = len(data) - 1
        if len(data):
            self._show_bar()
        self.position = bt.Position()
        self.owner: Any = None
        """The strategy that hears of exits which no order of its own caused."""
        self.asked_close = 0
        """The number of the order that stands for a `Close` command, until that is carried out."""
        self.levels: list[tuple[float, float]] = []
        """The position's stop and target as each bar opened."""

    @property
    def row(self) -> int:
        """The current bar's place in `bars`."""
        return self.first_row + self.taken - 1 if self.known else len(self.bars) - 1

    def claim(self, strategy: Any) -> None:
        if self.owner is not None and self.owner is not strategy:
            raise WizardError(
                f"Two strategies trade {self.instrument.symbol} on one feed, and would share one position."
                " Run them apart, or with optstrategy."
            )
        self.owner = strategy

    def load_bar(self) -> None:
        """Give the book the feed's new bar, if there is one."""
        taken, self.taken = self.taken, len(self.data)
        if self.taken == taken:
            self.book.has_new_bar = False
            return
        if not self.known:
            self._hold_latest()
        position = self.book.position
        self.levels.append((position.stop, position.take) if position.side else (0.0, 0.0))
        self._show_bar()

    def _hold(self, bars: Bars) -> None:
        self.bars, self.priced = bars, self.venue.price(bars, self.first_row)
        self.priced = self.priced.with_stakes() if self._in_basket else self.priced

    def _hold_latest(self) -> None:
        """With as many earlier bars as a path depends on."""
        recent = latest_bars(self.data, self.instrument, self.venue.reading, MEMORY + 2)
        self.bars = recent.select(slice(-2, None))
        self.priced = self.venue.price(recent, len(recent) - len(self.bars))
        self.priced = self.priced.with_stakes() if self._in_basket else self.priced

    def _show_bar(self) -> None:
        row = self.row
        self.book.load_bar(self.priced, row - self.first_row, at_end=self.known and row == len(self.bars) - 1)

    def copy_position(self) -> None:
        held = self.book.position
        self.position.size = int(held.side) * self.units(held.lots)
        self.position.price = self.price(held.entry) if held.side else 0.0

    def log(self) -> SymbolLog:
        book, parts = self.book, np.zeros((len(self.priced) * self._in_basket, 3))
        parts[[*book.ledger.parts]] = np.reshape([*book.ledger.parts.values()], (-1, 3))
        entries = Rows.of(
            PlacedOrder, (PlacedOrder.of(book.symbol, one) for one in book.ledger.entries.values())
        )
        trades, levels = Rows.of(Position, book.ledger.trades), np.array(self.levels)
        return SymbolLog(self.bars, self.first_row, self.priced, trades, entries, book.counts, levels, parts)

    def ticks(self, price: float) -> float:
        return float(round(price * 10**self.instrument.digits))

    def price(self, ticks: float) -> float:
        return float(ticks / 10**self.instrument.digits)

    def units(self, lots: float) -> float:
        units = lots * self.instrument.contract_size
        return round(units) if abs(units - round(units)) < 1e-6 else round(units, 8)

    def rate(self, ticks: float) -> float:
        """What one unit of the quote currency is worth, at this price."""
        per_lot = costs.tick_value(self.book.terms, self.book.bar, ticks)
        return per_lot / self.instrument.contract_size / self.instrument.tick


class CommissionInfo:
    """What backtrader's trades and `order_target_*` ask of a commission scheme, at one conversion rate."""

    def __init__(self, rate: float) -> None:
        self._rate = rate

    def profitandloss(self, size: float, price: float, newprice: float) -> float:
        return size * (newprice - price) * self._rate

    def getvaluesize(self, size: float, price: float) -> float:
        return size * price * self._rate

    def getsize(self, price: float, cash: float) -> int:
        return int(cash / (price * self._rate) + 1e-9)
