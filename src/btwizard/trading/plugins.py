"""The two plug-in slots of a strategy besides its signals: the money rule and the trailing rule.

The sweep compiles `lots` and `levels` if they use only their argument, `math`, and the numbers in
`self.settings`. Any other rule runs on backtrader alone.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from btwizard.market.instrument import Instrument
from btwizard.plugins import Plugin
from btwizard.signal.contract import Bar
from btwizard.trading.settings import Orders


class Entry(NamedTuple):
    """An entry that needs a size. Money is in the account's currency."""

    side: int
    price: float
    balance: float
    """As if any position that is about to close had closed. All of it is free margin."""
    lot_value: float
    lot_margin: float
    lot_risk: float
    """What one lot loses at the stop. Infinite with no stop."""
    losses: int
    """The latest trades that lost in a row, costs aside."""
    min_lots: float
    lot_step: float
    max_lots: float
    reading: float
    """What `observe` returned for this bar."""


class Holding(NamedTuple):
    """An open position at a bar's close."""

    side: int
    entry: float
    price: float
    """What would close it now: the bid for a long, the ask for a short."""
    stop: float
    """Infinitely far away when there is none, like `take`."""
    take: float
    spread: float
    pip: float
    bars_held: int
    reading: float


class StrategyRule(Plugin):
    """What money and trailing rules share."""

    check_reads: ClassVar[tuple[str, ...]] = ()
    """The `[orders]` keys that `check` reads. Unless the class that defines `check` sets it, all of them."""

    def start(self, instrument: Instrument, period: np.timedelta64) -> None:
        """Set up the state, for bars that are `period` long."""

    def check(self, instrument: Instrument, orders: Orders) -> None:
        """Raise `WizardError` if the rule can't work with these."""

    def observe(self, bar: Bar) -> float:
        """Take in one closed bar, and return the `reading` that goes with it."""
        return math.nan


class MoneyRule(StrategyRule, ABC):
    """Sizes each entry."""

    constant = False
    """True lets the sweep ask for `lots` once. A subclass must set it again."""

    @abstractmethod
    def lots(self, entry: Entry) -> float:
        """The size. It is floored to the lot step and capped; below the minimum, the entry is skipped."""

    def loss_limit(self) -> float:
        """Close a position whose floating loss exceeds this percent of the balance; 0: never."""
        return 0.0


class TrailingRule(StrategyRule, ABC):
    """Moves a position's stop and target, once a bar."""

    trails = True

    @abstractmethod
    def levels(self, holding: Holding) -> tuple[float, float]:
        """A new stop and target, or NaN for either. A stop that is no tighter is ignored, with its target."""
