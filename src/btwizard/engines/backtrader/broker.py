"""A backtrader broker for FX: bid and ask, margin, swap, and profit in the account's currency."""

from collections import defaultdict, deque
from collections.abc import Mapping
from typing import Any

import backtrader as bt
import numpy as np

from btwizard.engines.backtrader.feed import BarsFeed, to_seconds
from btwizard.engines.backtrader.guards import is_a_close, refuse_look_ahead, refuse_order
from btwizard.engines.backtrader.lane import Lane, Pricing
from btwizard.engines.backtrader.orders import Buy, Sell
from btwizard.engines.backtrader.reporting import exit_order, report
from btwizard.engines.backtrader.tickets import is_blank_exit, is_through_the_market, ticket_for
from btwizard.errors import WizardError, suggest
from btwizard.market.instrument import Instrument, find_instrument
from btwizard.market.source import ReadOptions
from btwizard.spec.strategy import StrategySpec
from btwizard.trading import costs
from btwizard.trading.book import Ticket
from btwizard.trading.ledger import Ledger
from btwizard.trading.pricing import Venue, bars_per_year
from btwizard.trading.settings import Account, Fills
from btwizard.trading.statistics import BLOCKS, Curves, Statistics, measure

_ORDER_KEYS = (
    "price",
    "exectype",
    "valid",
    "tradeid",
    "oco",
    "trailamount",
    "trailpercent",
    "parent",
    "transmit",
)


class FxBroker(bt.BrokerBase):
    """Takes the keys of `[account]` and `[fills]`, as in `FxBroker("USDJPY", deposit=5000, spread=1.2)`.

    With no `symbol`, each feed's name is its symbol. Sizes are in units: 10,000 is 0.1 lot.
    """

    # backtrader takes this keyword for its own before `__init__` sees it.
    params = (("commission", 0),)

    def __init__(
        self,
        symbol: str | Instrument | None = None,
        *,
        instrument: Mapping[str, Any] | None = None,
        seed: int = 0,
        reading: ReadOptions | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        known = [*Account.model_fields, *Fills.model_fields]
        for key in settings.keys() - known:
            raise WizardError(f"Unknown setting '{key}' of FxBroker. {suggest(key, known)}")
        self.fills = Fills.parse({key: settings.pop(key) for key in Fills.model_fields if key in settings})
        self.account = Account.parse(settings | {"commission": self.p.commission})
        self.seed, self.reading = seed, reading
        self._changes = instrument
        self._instrument = find_instrument(symbol, instrument) if isinstance(symbol, str) else symbol
        self._venues: dict[Instrument, Venue] = {}
        self.start()

    @classmethod
    def for_strategy(cls, spec: StrategySpec) -> "FxBroker":
        settings = dict(spec.account) | dict(spec.fills)
        return cls(spec.instrument, seed=spec.seed, reading=spec.read, **settings)

    def serves(self, spec: StrategySpec) -> bool:
        return dict(self.account) == dict(spec.account) and dict(self.fills) == dict(spec.fills)

    def start(self) -> None:
        """Every pass of an optimisation begins with a new account."""
        self.startingcash = self.account.deposit
        self.ledger = Ledger(self.account.deposit)
        self._lanes: list[Lane] = []
        self._times: list[int] = []
        self.positions: defaultdict[Any, Any] = defaultdict(bt.Position)
        self._alive: dict[int, tuple[Any, Ticket]] = {}
        self._notifications: deque[Any] = deque()

    def lane(self, data: Any) -> Lane:
        for lane in self._lanes:
            if lane.data is data:
                return lane
        instrument = self._instrument_of(data)
        if instrument not in self._venues:
            self._venues[instrument] = Venue(instrument, self.account, self.fills, self.seed, self.reading)
        self._lanes.append(Lane(data, self._venues[instrument], self.ledger, self.cerebro._dopreload))
        self.positions[data] = self._lanes[-1].position
        return self._lanes[-1]

    def _instrument_of(self, data: Any) -> Instrument:
        own = data.instrument if isinstance(data, BarsFeed) else None
        is_first = data is self.cerebro.datas[0]
        if self._instrument and (is_first or not data._name or data._name == self._instrument.symbol):
            if own and own.symbol != self._instrument.symbol:
                raise WizardError(
                    f"The broker trades {self._instrument.symbol}, but the feed is {own.symbol}."
                )
            return self._instrument
        if not (own or data._name):
            raise WizardError(
                'Name the symbol, as in FxBroker("EURUSD") or cerebro.adddata(feed, name="EURUSD").'
            )
        if own and not (is_first and self._changes):
            return own
        return find_instrument(own.symbol if own else data._name, self._changes if is_first else None)

    def next(self) -> None:
        if not self._times:
            self._finest = refuse_look_ahead(self.cerebro)
            self.lane(self.cerebro.datas[0])
        self.ledger.begin_bar()
        for lane in self._lanes:
            if lane.advance() and lane.at_end:
                lane.book.finish()
            self._report(lane)
        times = [lane.book.bar.time for lane in self._lanes if len(lane.data)]
        self._times.append(
            max(times or [to_seconds(data.datetime[0]) for data in self.cerebro.datas if len(data)])
        )
        self.ledger.mark()

    def finish(self) -> None:
        """End a run whose last bar wasn't known to be the last."""
        if self._times:
            for lane in self._lanes:
                lane.book.finish()
                self._report(lane)
            self.ledger.mark()

    def statistics(self) -> Statistics:
        ledger = self.ledger
        if not self._times:
            raise WizardError("No bar has been traded.")
        per_year = bars_per_year(np.array(self._times, "datetime64[s]"), self._lanes[0].period)
        curves = Curves(ledger.equities, ledger.troughs, ledger.margins)
        return measure(
            self.account.deposit, per_year, curves, ledger.trades, ledger.counts, [0.0] * 2 * BLOCKS
        )

    def buy(self, owner: Any, data: Any, size: float, **terms: Any) -> Any:
        return self._order(Buy, owner, data, size, terms)

    def sell(self, owner: Any, data: Any, size: float, **terms: Any) -> Any:
        return self._order(Sell, owner, data, size, terms)

    def _order(self, kind: Any, owner: Any, data: Any, size: float, terms: dict[str, Any]) -> Any:
        order = kind(
            owner=owner, data=data, size=size, **{key: terms.pop(key) for key in _ORDER_KEYS if key in terms}
        )
        terms.pop("plimit", None)
        order.addinfo(**terms)
        return self.submit(order)

    def submit(self, order: Any) -> Any:
        lane = self.lane(order.data)
        refuse_order(order, lane, self._finest)
        lane.claim(order.owner)
        parent = order.parent
        if is_blank_exit(order) or (parent is not None and not parent.alive() and not parent.executed.size):
            order.cancel()
            return order
        ticket = ticket_for(order, lane, is_a_close(order))
        order.submit(self)
        self._notifications.append(order.clone())
        if is_through_the_market(ticket, lane):
            order.reject(self)
        else:
            order.accept(self)
            self._join(ticket, order.oco if parent is None else None)
            self._alive[order.ref] = order, ticket
            lane.book.place(ticket)
        self._notifications.append(order.clone())
        return order

    def _join(self, ticket: Ticket, other: Any) -> None:
        if other is not None and other.ref in self._alive:
            partner = self._alive[other.ref][1]
            ticket.group = partner.group = partner.group or partner.number

    def cancel(self, order: Any) -> bool:
        if order is None or order.ref not in self._alive:
            return False
        lane = self.lane(order.data)
        lane.book.end(self._alive[order.ref][1], "cancelled")
        self._report(lane)
        return True

    def order_of(self, ticket: Ticket) -> Any:
        return self._alive[ticket.number][0]

    def _report(self, lane: Lane) -> None:
        events, lane.book.events = lane.book.events, []
        for event in events:
            order = self._alive.pop(event.ticket.number)[0] if event.ticket else exit_order(lane, event)
            report(order, lane, event)
            self._notifications.append(order.clone())

    def get_notification(self) -> Any:
        return self._notifications.popleft() if self._notifications else None

    def get_orders_open(self) -> list[Any]:
        return [order for order, _ in self._alive.values()]

    def getposition(self, data: Any) -> Any:
        return self.positions[data]

    def getcash(self) -> float:
        """The free margin."""
        return self.ledger.equity() - self.ledger.margin()

    def getvalue(self, datas: Any = None) -> float:
        """The equity, or with `datas` the value of their positions, negative for shorts."""
        if datas is None:
            return self.ledger.equity()
        books = [lane.book for lane in self._lanes if any(lane.data is data for data in datas)]
        return sum(
            b.position.side * b.position.lots * costs.lot_value(b.terms, b.bar, b.bar.close) for b in books
        )

    def setcash(self, cash: float) -> None:
        self.account = Account.parse(dict(self.account) | {"deposit": cash})
        self._venues.clear()
        self.start()

    get_cash, get_value, set_cash = getcash, getvalue, setcash

    def getcommissioninfo(self, data: Any) -> Pricing:
        lane = self.lane(data)
        return Pricing(lane.rate(lane.book.bar.close))

    def setcommission(self, *args: Any, **kwargs: Any) -> None:
        raise WizardError("Give costs to FxBroker itself, as in FxBroker(commission=3.5, slippage=0.5).")

    addcommissioninfo = set_slippage_perc = set_slippage_fixed = setcommission

    def add_cash(self, *args: Any, **kwargs: Any) -> None:
        raise WizardError("FxBroker has one deposit, and fills no order at the close that placed it.")

    set_coc = add_cash
