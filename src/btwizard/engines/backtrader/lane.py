"""One feed inside the broker: its bars, its book, and the position that backtrader sees."""

from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.feed import BarsFeed, latest_bars, period_of, preloaded_bars
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.trading import costs
from btwizard.trading.book import Book
from btwizard.trading.ledger import Ledger
from btwizard.trading.pricing import Venue
from btwizard.trading.records import Leg, PricedBar
from btwizard.trading.stepping import trade_bar


class Lane:
    def __init__(self, data: Any, venue: Venue, ledger: Ledger, preloaded: bool) -> None:
        if data.replaying:
            raise WizardError(
                "FxBroker trades closed bars, so it can't replay. Use fine_data for finer fills."
            )
        self.data, self.venue, self.instrument = data, venue, venue.instrument
        self.first_row, self._taken = 0, len(data)
        self.known = preloaded or (isinstance(data, BarsFeed) and not data._filters)
        """Whether `bars` holds the whole run. If not, it holds the latest bars alone."""
        self.bars: Bars
        if isinstance(data, BarsFeed) and not data._filters:
            self.first_row = data.first_row
            self._hold(data.bars)
        elif self.known:
            self._hold(preloaded_bars(data, self.instrument.symbol))
        elif len(data):
            self._hold(latest_bars(data, self.instrument.symbol))
        self.period = self.bars.period if self.known else period_of(data)
        bar = self._period() if len(data) else PricedBar(0, 0, 0, 0, 1.0, 0.0, 0.0, 0.0, 0.0)
        self.book = Book(venue.terms(self.period), ledger, bar)
        self.position = bt.Position()
        self.owner: Any = None
        """The strategy that hears of exits which no order of its own caused."""
        self.levels: list[tuple[float, float]] = []
        """The position's stop and target as each bar opened."""

    @property
    def row(self) -> int:
        """The current bar's place in `bars`."""
        return self.first_row + self._taken - 1 if self.known else len(self.bars) - 1

    @property
    def at_end(self) -> bool:
        return self.known and self.row == len(self.bars) - 1

    def claim(self, strategy: Any) -> None:
        if self.owner is not None and self.owner is not strategy:
            raise WizardError(
                f"Two strategies trade {self.instrument.symbol} on one feed, and would share one position."
                " Run them apart, or with optstrategy."
            )
        self.owner = strategy

    def advance(self) -> bool:
        """Trade the feed's new bar. False if it has none, so that nothing fills on a stale one."""
        if len(self.data) == self._taken:
            return False
        self._taken = len(self.data)
        if not self.known:
            self._hold(latest_bars(self.data, self.instrument.symbol))
        bar, book = self._period(), self.book
        self.levels.append((book.position.stop, book.position.take))
        legs = (
            self.tape.legs[bar.first_leg : bar.stop_leg].tolist()
            if book.position.side or book.tickets
            else ()
        )
        trade_bar(book, bar, [Leg._make(leg) for leg in legs])
        return True

    def _hold(self, bars: Bars) -> None:
        self.bars, self.tape = bars, self.venue.tape(bars.select(slice(self.first_row, None)))

    def _period(self) -> PricedBar:
        return PricedBar._make(self.tape.periods[self.row - self.first_row].item())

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


class Pricing:
    """What backtrader's trades and `order_target_*` ask of a commission scheme, at one conversion rate."""

    def __init__(self, rate: float) -> None:
        self._rate = rate

    def profitandloss(self, size: float, price: float, newprice: float) -> float:
        return size * (newprice - price) * self._rate

    def getvaluesize(self, size: float, price: float) -> float:
        return size * price * self._rate

    def getsize(self, price: float, cash: float) -> int:
        return int(cash / (price * self._rate) + 1e-9)
