"""A backtrader broker for FX: bid and ask, margin, swap, and profit in the account's currency."""

from collections import defaultdict, deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import backtrader as bt
import numpy as np

from btwizard.engines.backtrader.feed import BarsFeed, to_seconds
from btwizard.engines.backtrader.guards import OrderCalls, other_symbol, refuse_look_ahead, refuse_order
from btwizard.engines.backtrader.orders import Buy, Sell
from btwizard.engines.backtrader.reporting import STATUSES, exit_order, report_entry, report_exit
from btwizard.engines.backtrader.symbol_feed import CommissionInfo, SymbolFeed
from btwizard.engines.backtrader.translation import is_blank_exit, is_through_the_market, translate
from btwizard.errors import WizardError, suggest
from btwizard.market.instrument import Instrument, find_instrument, plain_symbol
from btwizard.market.source import ReadOptions
from btwizard.spec.costs import read_costs, refuse_unknown_symbols, symbol_costs, without_symbol_costs
from btwizard.spec.strategy import StrategySpec
from btwizard.spec.venue import Venue
from btwizard.trading.account import focus, totals
from btwizard.trading.advance import advance, end_bar
from btwizard.trading.bar_edges import close_out
from btwizard.trading.commands import Cancel, Close, Place, apply
from btwizard.trading.costs import lot_value
from btwizard.trading.ledger import Closed, Ended, Opened
from btwizard.trading.limits import has_caps, limits_of, within_caps
from btwizard.trading.machine import Machine
from btwizard.trading.orders import opens
from btwizard.trading.pricing import bars_per_year
from btwizard.trading.records import AS_ASKED, BY_ITSELF, CANCELLED, END, FILLED, Order, OrderCounts
from btwizard.trading.run_log import AccountLog, RunLog
from btwizard.trading.settings import Account, Fills, Limits
from btwizard.trading.statistics import Statistics, measure
from btwizard.trading.totals import add_counts, add_up

_PRICE_KEYS = ("price", "exectype", "trailamount", "trailpercent")
_ORDER_KEYS = (*_PRICE_KEYS, "valid", "tradeid", "oco", "parent", "transmit")


class FxBroker(bt.BrokerBase):
    """Takes the keys of `[account]` and `[fills]`, as in `FxBroker("USDJPY", deposit=5000, spread=1.2)`.

    With no `symbol`, each feed's name is its symbol. Sizes are in units: 10,000 is 0.1 lot. A spread, swap
    points and rates are the first feed's; give another's as in `costs={"GBPUSD": {"spread": 1.5}}`.
    `limits` takes the keys of `[limits]`.
    """

    # backtrader takes this keyword for itself before `__init__` sees it.
    params = (("commission", 0),)

    def __init__(
        self,
        symbol: str | Instrument | None = None,
        *,
        instrument: Mapping[str, Any] | None = None,
        costs: Mapping[str, Any] | None = None,
        limits: Mapping[str, Any] | None = None,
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
        self.seed, self.reading, self.limits = seed, reading, Limits.parse(limits or {}, "limits")
        self._basket: dict[str, StrategySpec] = {}
        self._changes, self._costs = instrument, read_costs(costs or {})
        self._instrument = find_instrument(symbol, instrument) if isinstance(symbol, str) else symbol
        self._venues: dict[Instrument, Venue] = {}
        self.start()

    @classmethod
    def for_strategy(cls, spec: StrategySpec) -> "FxBroker":
        settings = dict(spec.account) | dict(spec.fills)
        settings |= {
            "costs": spec.costs,
            "limits": dict(spec.limits),
            "seed": spec.seed,
            "reading": spec.read,
        }
        broker = cls(None if spec.basket else spec.instrument, **settings)
        broker._basket = {member.symbol: member for member in spec.basket}
        return broker

    def serves(self, spec: StrategySpec) -> bool:
        def terms(of: Any) -> list[Any]:
            return [dict(of.account), dict(of.fills), dict(of.limits)]

        if spec.basket and self._basket:
            return all(
                m.symbol in self._basket and terms(self._basket[m.symbol]) == terms(m) for m in spec.basket
            )
        return all(terms(self) == terms(member) for member in spec.members)

    def start(self) -> None:
        """Every pass of an optimisation begins with a new account."""
        self.startingcash = self.account.deposit
        self.machine, self._calls = Machine(limits_of(self.limits, self.account.deposit)), OrderCalls()
        self._feeds: list[SymbolFeed] = []
        self._times: list[int] = []
        self.positions: defaultdict[Any, Any] = defaultdict(bt.Position)
        self._alive: dict[int, tuple[Any, Order]] = {}
        self._notifications: deque[Any] = deque()
        self.is_direct = False
        """The only strategy applies its commands itself, and no order or trade of backtrader's is made."""

    def symbol_feed(self, data: Any) -> SymbolFeed:
        for feed in self._feeds:
            if feed.data is data:
                return feed
        instrument = self._instrument_of(data)
        if instrument not in self._venues:
            self._venues[instrument] = self._venue(instrument)
        self._feeds.append(SymbolFeed(data, self._venues[instrument], self.machine, self.cerebro))
        self.positions[data] = self._feeds[-1].position
        return self._feeds[-1]

    def _venue(self, instrument: Instrument) -> Venue:
        if member := self._basket.get(instrument.symbol):
            return replace(
                member, account=member.account.model_copy(update={"deposit": self.account.deposit})
            ).venue()
        account, fills = dict(self.account), self.fills
        if instrument.symbol != self._instrument_of(self.cerebro.datas[0]).symbol:
            account, fills = without_symbol_costs(account), fills.model_copy(update={"fine_data": None})
        account |= self._costs.get(plain_symbol(instrument.symbol), {}) | symbol_costs(account)
        return Venue(instrument, Account.parse(account), fills, self.seed, self.reading)

    def _instrument_of(self, data: Any) -> Instrument:
        carried = data.instrument if isinstance(data, BarsFeed) else None
        for symbol, member in self._basket.items():
            if plain_symbol(symbol) == plain_symbol(carried.symbol if carried else data._name):
                return member.instrument
        is_first = data is self.cerebro.datas[0]
        if self._instrument and (is_first or not data._name or data._name == self._instrument.symbol):
            if other := other_symbol(self._instrument, carried, data._name):
                raise WizardError(f"The broker trades {self._instrument.symbol}, but the feed is {other}.")
            return self._instrument
        if not (carried or data._name):
            raise WizardError(
                'Name the symbol, as in FxBroker("EURUSD") or cerebro.adddata(feed, name="EURUSD").'
            )
        if carried and not (is_first and self._changes):
            return carried
        return find_instrument(carried.symbol if carried else data._name, self._changes if is_first else None)

    def next(self) -> None:
        if not self._times:
            self._finest = refuse_look_ahead(self.cerebro)
            first = self.symbol_feed(self.cerebro.datas[0]).instrument.symbol
            refuse_unknown_symbols(self._costs, [first, *(data._name for data in self.cerebro.datas)])
            for strategy in self.cerebro.runningstrats:
                self._calls.watch(strategy)
        for feed in self._feeds:
            feed.load_bar()
        advance(self.machine)
        for feed in self._feeds:
            self._report(feed)
        times = [feed.book.bar.time for feed in self._feeds if feed.taken]
        self._times.append(
            max(times or [to_seconds(data.datetime[0]) for data in self.cerebro.datas if len(data)])
        )

    def finish(self) -> None:
        """End a run whose last bar wasn't known to be the last."""
        if self._times:
            for feed in self._feeds:
                focus(feed.book, *totals(self.machine))
                close_out(feed.book, feed.book.bar.close, feed.book.bar.spread, END)
                self._report(feed)
            end_bar(self.machine)

    def statistics(self) -> Statistics:
        if not self._times:
            raise WizardError("No bar has been traded.")
        per_year = bars_per_year(np.array(self._times, "datetime64[s]"), self._feeds[0].period)
        counts = OrderCounts()
        for book in self.machine.books:
            add_counts(counts, book.counts)
        return measure(*add_up(self.machine.ledger, self.account.deposit), counts, per_year)

    def run_log(self) -> RunLog:
        """Of a finished run whose bars were all known beforehand."""
        account, symbols = self.machine.account, {feed.instrument.symbol: feed.log() for feed in self._feeds}
        whole = AccountLog.of(self.machine.ledger)
        return RunLog("backtrader", self.statistics(), whole, symbols, account.halted, account.halted_row)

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
        feed = self.symbol_feed(order.data)
        refuse_order(order, feed, self._finest)
        feed.claim(order.owner)
        parent = order.parent
        if is_blank_exit(order) or (parent is not None and not parent.alive() and not parent.executed.size):
            order.cancel()
            return order
        translated = translate(order, feed, self._calls.closing)
        order.submit(self)
        self._notifications.append(order.clone())
        if is_through_the_market(translated, feed) or self._is_over_a_cap(order, translated, feed):
            order.reject(self)
        else:
            order.accept(self)
            self._join(translated, order.oco if parent is None else None)
            self._alive[order.ref] = order, translated
            if "command" in order.info:
                self._end_asked_close(feed, CANCELLED)
                feed.asked_close = order.ref
            apply(order.info.get("command") or Place(translated), feed.book)
        self._notifications.append(order.clone())
        return order

    def _is_over_a_cap(self, order: Any, translated: Order, feed: SymbolFeed) -> bool:
        """`WizardStrategy` has allowed for the caps already."""
        if not has_caps(self.machine) or "draft" in order.info or not opens(feed.book, translated):
            return False
        position = feed.book.position
        reduces = position.side == -translated.side and translated.lots <= position.lots
        is_over = not (reduces or within_caps(self.machine, feed.book, translated, False))
        feed.book.counts.refused_limit += is_over
        return is_over

    def _join(self, order: Order, other: Any) -> None:
        if other is not None and other.ref in self._alive:
            partner = self._alive[other.ref][1]
            order.group = partner.group = partner.group or partner.number

    def cancel(self, order: Any) -> bool:
        if order is None or order.ref not in self._alive:
            return False
        feed = self.symbol_feed(order.data)
        if order.ref == feed.asked_close:
            apply(Close(0, share=0.0), feed.book)
            self._end_asked_close(feed, CANCELLED)
        else:
            apply(Cancel(self._alive[order.ref][1]), feed.book)
            self._report(feed)
        return True

    def trades_finest(self, feed: SymbolFeed) -> bool:
        return bool(feed.period <= self._finest)

    def order_of(self, order: Order) -> Any:
        return self._alive[order.number][0]

    def _report(self, feed: SymbolFeed) -> None:
        if not feed.book.events:
            return
        events, feed.book.events = feed.book.events, []
        if self.is_direct:
            feed.copy_position()
            return
        for event in events:
            match event:
                case Opened(order, lots, price):
                    report_entry(self.order_of(order), feed, lots, price)
                case Ended(order, fate):
                    self._end(self._alive.pop(order.number)[0], fate)
                case Closed(number, trade) if number == BY_ITSELF:
                    report_exit(made := exit_order(feed, trade), feed, trade)
                    self._end(made, FILLED)
                    self._end_asked_close(feed, CANCELLED)
                case Closed(number, trade) if number == AS_ASKED:
                    report_exit(self._alive[feed.asked_close][0], feed, trade)
                    self._end_asked_close(feed, FILLED)
                case Closed(number, trade):
                    report_exit(self._alive[number][0], feed, trade)

    def _end_asked_close(self, feed: SymbolFeed, fate: int) -> None:
        if feed.asked_close:
            self._end(self._alive.pop(feed.asked_close)[0], fate)
            feed.asked_close = 0

    def _end(self, order: Any, fate: int) -> None:
        order.executed.dt, order.status = order.data.datetime[0], STATUSES[fate]
        self._notifications.append(order.clone())

    def get_notification(self) -> Any:
        return self._notifications.popleft() if self._notifications else None

    def get_orders_open(self) -> list[Any]:
        return [order for order, _ in self._alive.values()]

    def getposition(self, data: Any) -> Any:
        return self.positions[data]

    def getcash(self) -> float:
        """The free margin."""
        equity, margin = totals(self.machine)
        return equity - margin

    def getvalue(self, datas: Any = None) -> float:
        """The equity, or with `datas` the value of their positions, negative for shorts."""
        if datas is None:
            return totals(self.machine)[0]
        books = [feed.book for feed in self._feeds if any(feed.data is data for data in datas)]
        return sum(b.position.side * b.position.lots * lot_value(b.terms, b.bar, b.bar.close) for b in books)

    def setcash(self, cash: float) -> None:
        self.account = Account.parse(dict(self.account) | {"deposit": cash})
        self._venues.clear()
        self.start()

    get_cash, get_value, set_cash = getcash, getvalue, setcash

    def getcommissioninfo(self, data: Any) -> CommissionInfo:
        feed = self.symbol_feed(data)
        return CommissionInfo(feed.rate(feed.book.bar.close))

    def setcommission(self, *args: Any, **kwargs: Any) -> None:
        raise WizardError("Give costs to FxBroker itself, as in FxBroker(commission=3.5, slippage=0.5).")

    addcommissioninfo = set_slippage_perc = set_slippage_fixed = setcommission

    def add_cash(self, *args: Any, **kwargs: Any) -> None:
        raise WizardError("FxBroker has one deposit, and fills no order at the close that placed it.")

    set_coc = add_cash
