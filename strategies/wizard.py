"""The strategy that turns the signals' vote into orders."""

from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.broker import FxBroker
from btwizard.engines.backtrader.pilot import Pilot, SettingsWindow
from btwizard.engines.backtrader.tickets import EXEC_TYPES
from btwizard.errors import WizardError, suggest
from btwizard.signal.composition import Composition, compose
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.spec.rules import RuleSpec
from btwizard.trading.records import MARKET, BarVote, Order
from btwizard.trading.settings import Orders
from btwizard.trading.trader import Decision


class WizardStrategy(bt.Strategy):
    """Trades the first feed. Its parameters are the keys of `[orders]`, and:

    - `signals`: from `compose`, or ready votes from `score`
    - `money`, `trailing`: from the functions of those names
    - `spec`: a loaded strategy, for whatever the other parameters leave out
    - `seed`: the signals'; by default the strategy's, or else the broker's

    A subclass may override `decide` or `enter`. `self.vote` is the latest vote.
    """

    params = dict.fromkeys(["signals", "money", "trailing", "spec", "seed", "stints", *Orders.model_fields])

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
        self.lane = self.broker.lane(self.data)
        self.lane.claim(self)
        seed = self.p.seed if self.p.seed is not None else (spec or self.broker).seed
        self._pilot = Pilot(self.lane, self.p.stints or [self._stint()], seed, self.broker.reading)
        self._bars_taken = 0
        self.vote = 0.0

    def _stint(self) -> SettingsWindow:
        spec, given = self.p.spec, self.p._getkwargs()
        signals = given["signals"] if given["signals"] is not None else spec and spec.signals
        if signals is None:
            raise WizardError('WizardStrategy needs signals, as in signals=btwizard.compose("mlp").')
        if not isinstance(signals, Composition | Votes | Ensemble):
            signals = compose(*signals) if isinstance(signals, list | tuple) else compose(signals)
        orders = {key: given[key] for key in Orders.model_fields if given[key] is not None}
        return SettingsWindow(
            signals,
            Orders.parse((dict(spec.orders) if spec else {}) | orders),
            RuleSpec.of("money", given["money"] or (spec.money if spec else {})),
            RuleSpec.of("trailing", given["trailing"] or (spec.trailing if spec else {})),
        )

    def prenext(self) -> None:
        self._take_bar()

    def next(self) -> None:
        cue = self._take_bar()
        if cue is None or self.lane.at_end:
            return
        decision = self.decide(cue)
        if decision.cancel:
            self.cancel(self.broker.order_of(decision.cancel))
        if decision.close:
            self.close(reason_code=decision.close)
        if decision.entry:
            self.enter(decision.entry)

    def _take_bar(self) -> BarVote | None:
        # backtrader keeps every notification there, and nothing reads them.
        self._orders.clear()
        if len(self.data) == self._bars_taken:
            return None
        self._bars_taken = len(self.data)
        cue = self._pilot.take_bar()
        self.vote = cue.vote
        return cue

    def decide(self, cue: BarVote) -> Decision:
        return self._pilot.decide(cue)

    def enter(self, entry: Order) -> Any:
        """Place an entry. Its stop, target and expiry travel with it, and its prices are in ticks."""
        return (self.buy if entry.side > 0 else self.sell)(
            size=self.lane.units(entry.lots),
            price=None if entry.kind == MARKET else self.lane.price(entry.level),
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
