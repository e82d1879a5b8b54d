"""The strategy that turns the signals' vote into orders."""

from typing import Any

import backtrader as bt

from btwizard import BarVote, Composition, Context, Decision, FxBroker, Order, Orders, WizardError, compose
from btwizard.engines.backtrader.feed import BarsFeed
from btwizard.engines.backtrader.runner import SettingsWindow
from btwizard.engines.backtrader.translation import EXEC_TYPES
from btwizard.errors import suggest
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import VoteSource
from btwizard.spec.rules import RuleSpec
from btwizard.trading.commands import Cancel, Close, Command, Place, apply, lots_to_close
from btwizard.trading.levels import StopLimits, orders_for
from btwizard.trading.records import MARKET
from btwizard.trading.trader import Trader, account_view
from btwizard.trading.votes import bar_vote, require_proposals


class WizardStrategy(bt.Strategy):
    """Trades the first feed. Its parameters are the keys of `[orders]`, and:

    - `signals`: from `compose`, or ready votes from `score`
    - `money`, `trailing`: from the functions of those names
    - `spec`: a loaded strategy, for whatever the other parameters leave out
    - `seed`: the signals'; by default the strategy's, or else the broker's

    A subclass may override `decide` or `enter`. `self.vote` is the latest vote.
    """

    params = dict.fromkeys(
        ["signals", "money", "trailing", "spec", "seed", "windows", "checks_stop", *Orders.model_fields]
    )

    def __init__(self, **unknown: Any) -> None:
        """backtrader passes on the keywords that are no parameters, and would otherwise drop them."""
        for key in unknown:
            raise WizardError(
                f"Unknown parameter '{key}' of {type(self).__name__}. {suggest(key, self.p._getkeys())}"
            )

    def start(self) -> None:
        if not isinstance(self.broker, FxBroker):
            raise WizardError(
                "WizardStrategy needs the FX broker: the stock one would book yen as dollars."
                ' Add the line: cerebro.broker = btwizard.FxBroker("EURUSD")'
            )
        spec = self.p.spec
        if spec and {"account", "fills"} & spec.given.keys() and not self.broker.serves(spec):
            raise WizardError(
                "The broker's account or fills differ from the strategy's."
                " Add the line: cerebro.broker = btwizard.FxBroker.for_strategy(spec)"
            )
        self.symbol_feed = self.broker.symbol_feed(self.data)
        self.symbol_feed.claim(self)
        self._windows = list(reversed(self.p.windows or [self._only_window()]))
        self._begin(self._windows.pop())
        self._bars_taken = 0
        self.vote = 0.0

    def _only_window(self) -> SettingsWindow:
        spec, given = self.p.spec, self.p._getkwargs()
        signals = given["signals"] if given["signals"] is not None else spec and spec.signals
        if signals is None:
            raise WizardError('WizardStrategy needs signals, as in signals=btwizard.compose("mlp").')
        orders = {key: given[key] for key in Orders.model_fields if given[key] is not None}
        table, instrument = (
            (spec.given.get("orders", {}) if spec else {}) | orders,
            self.symbol_feed.instrument,
        )
        return SettingsWindow(
            signals if isinstance(signals, VoteSource) else self._fresh_signals(signals),
            spec.orders if spec and not orders else orders_for(instrument, table, section=""),
            RuleSpec.of("money", given["money"] or (spec.money if spec else {})),
            RuleSpec.of("trailing", given["trailing"] or (spec.trailing if spec else {})),
        )

    def _fresh_signals(self, given: Any) -> Ensemble:
        if not isinstance(given, Composition):
            given = compose(*given) if isinstance(given, list | tuple) else compose(given)
        feed, source = self.symbol_feed, self.data.source if isinstance(self.data, BarsFeed) else "ecb"
        seed = self.p.seed if self.p.seed is not None else (self.p.spec or self.broker).seed
        ensemble = Ensemble(given, Context(feed.instrument, seed), source, self.broker.reading)
        if feed.known:
            ensemble.prepare(feed.bars, first_row=feed.first_row)
        return ensemble

    def _begin(self, window: SettingsWindow) -> None:
        feed = self.symbol_feed
        money, trailing = (
            rule.build(feed.instrument, feed.period) for rule in (window.money, window.trailing)
        )
        for rule in (money, trailing):
            rule.check(feed.instrument, window.orders)
        self._trader = Trader(window.orders, money, trailing)
        self._signals, self._next_ballot = window.signals, window.signals.ballots()
        if not window.signals.needs_account:
            require_proposals(window.signals.votes(), window.orders)

    def prenext(self) -> None:
        self._take_bar()

    def next(self) -> None:
        vote = self._take_bar()
        if vote is not None and not self.symbol_feed.book.at_end:
            for command in self.decide(vote).commands():
                self._send(command)

    def _take_bar(self) -> BarVote | None:
        # backtrader keeps every notification there, and nothing reads them.
        self._orders.clear()
        if len(self.data) == self._bars_taken:
            return None
        self._bars_taken = len(self.data)
        feed = self.symbol_feed
        # `backtest` and the searches have checked it already, on their whole period.
        is_due = self._bars_taken == 1 and self.p.checks_stop is not False
        if is_due and (feed.known or self._trader.orders.unit == "pips"):
            StopLimits(feed.bars, feed.priced).require(self._trader.orders)
        if self._windows and self._windows[-1].first_row <= feed.row:
            self._begin(self._windows.pop())
        self._trader.observe(feed.bars, feed.row)
        account = account_view(feed.book) if self._signals.needs_account else None
        vote = bar_vote(self._next_ballot(feed.bars, feed.row, account), self._trader.orders)
        self.vote = vote.vote
        return vote

    def decide(self, vote: BarVote) -> Decision:
        return Decision.of(self._trader.decide(self.symbol_feed.book, vote))

    def _send(self, command: Command) -> None:
        """By way of backtrader's own calls where it has one, so that its orders and notifications follow."""
        feed = self.symbol_feed
        match command:
            case Place(order):
                self.enter(order)
            case Cancel(order):
                self.cancel(self.broker.order_of(order))
            case Close():
                self.close(size=feed.units(lots_to_close(command, feed.book)), command=command)
            case _:
                apply(command, feed.book)

    def enter(self, entry: Order) -> Any:
        """Place an entry. Its stop, target and expiry travel with it, and its prices are in ticks."""
        return (self.buy if entry.side > 0 else self.sell)(
            size=self.symbol_feed.units(entry.lots),
            price=None if entry.kind == MARKET else self.symbol_feed.price(entry.level),
            exectype=EXEC_TYPES[entry.kind],
            draft=entry,
        )

    def stop(self) -> None:
        self.broker.finish()
        if late := list(iter(self.broker.get_notification, None)):
            self.clear()
            for order in late:
                self._addnotification(order, self.cerebro.p.quicknotify)
            self._notify()
