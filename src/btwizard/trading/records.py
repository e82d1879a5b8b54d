"""What the rules work on. The sweep holds the same fields in NumPy records.

A side is +1 for long and -1 for short. It is declared a float, since it multiplies prices.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np

from btwizard.trading.settings import Intrabar

MARKET, LIMIT, STOP = 0, 1, -1
ORDER_KINDS: dict[float, str] = {MARKET: "market", LIMIT: "limit", STOP: "stop"}

SIGNAL, STOP_LOSS, TAKE_PROFIT, FORCED, STOP_OUT, END = range(1, 7)
EXIT_REASONS = dict(enumerate(("signal", "stop_loss", "take_profit", "forced", "stop_out", "end"), 1))

FILLED, EXPIRED, CANCELLED, REFUSED_MARGIN = range(4)
FATES = ("filled", "expired", "cancelled", "refused_margin")

BY_ITSELF, AS_ASKED = 0, -1
"""In place of an order's number, for what closed a position: a level or the end, or a `Close` command."""

NO_STOP_OUT = -1.0
NO_LOTS = 1e-12
"""Sizes that differ by less are the same."""

PATH_RULES = get_args(Intrabar)
WALK, OHLC, WORST, BEST, LOW_FIRST, HIGH_FIRST = range(6)


class Terms(NamedTuple):
    """What holds for a whole run. Distances are in ticks, and shares are fractions."""

    tick: float
    pip: float
    period: int
    inverse: bool
    """The account is in the base currency, so the price itself converts the profit."""
    deposit: float
    margin_share: float
    stop_out: float
    commission: float
    commission_share: float
    slippage: float
    stop_distance: float
    min_lots: float
    lot_step: float
    max_lots: float
    intrabar: int
    path_seed: int
    bridged: bool = False
    """The highs and lows are drawn, since the data has closes alone."""


class Leg(NamedTuple):
    """A jump to `open`, then a move to `close`. Most bars are one leg; finer bars are a leg each."""

    time: int
    open: float
    high: float
    low: float
    close: float
    open_spread: float
    spread: float
    straightness: float = 3.0
    """Of its walk. See `paths.py`."""
    low_first: float = 0.5
    """The chance that its walk reaches the low before the high."""


class PricedBar(NamedTuple):
    """One traded bar: its legs, its close, and what things cost in it. Times are in seconds."""

    time: int
    next_time: int
    first_leg: int
    stop_leg: int
    close: float
    spread: float
    worth: float
    """What a tick on one lot is worth in the account's currency. See `tick_value`."""
    long_swap: float
    """What one lot pays for the nights since the last bar."""
    short_swap: float
    overshoot: float = 0.0
    """What a stop that the move touches loses besides slippage, where the data's ranges fall short."""


class Plan(NamedTuple):
    """The settings that a decision reads."""

    threshold_open: float
    threshold_close: float
    price_level: float
    stop_level: float
    take_level: float
    """NaN, like `stop_level`, stands for the default in ATRs."""
    expiration: int
    calendar: bool
    in_atr: bool
    loss_limit: float
    trails: bool
    constant_lots: float = 0.0
    """The money rule's size, where it is known to be the same every time."""


class BarVote(NamedTuple):
    """What the signals say at a close. A veto is a vote of 0; the rest is NaN unless a signal proposes it."""

    vote: float
    stop: float
    take: float
    size: float


class Readings(NamedTuple):
    """The indicators' values at a close, as prices."""

    atr: float
    money: float
    trailing: float


@dataclass(slots=True)
class Order:
    side: float = 0
    kind: float = MARKET
    level: float = 0.0
    lots: float = 0.0
    stop: float = math.inf
    """The stop loss's distance from the level, or from the fill of a market order."""
    take: float = math.inf
    expiration: int = 0
    calendar: bool = False
    age: int = 0
    """The bars on which it has been live."""
    first_time: int = 0
    number: int = 0
    closing: float = 0.0
    """The lots that are meant to close a position. They never open one, even if it has gone by then."""
    valid_until: float = math.inf
    waits_for: int = 0
    """The number of the entry that must fill before this exit is live."""
    group: int = 0
    """Orders of one group end together. A bracket's exits have a group below 0."""
    trail: float = 0.0
    trail_share: float = 0.0
    trailing: bool = False
    """Whether it follows the path of the present leg."""


@dataclass(slots=True)
class Position:
    """A position, and once it is closed, a trade. A side of 0 means flat. Costs are positive when paid."""

    side: float = 0
    lots: float = 0.0
    entry_row: int = 0
    entry: float = 0.0
    stop: float = 0.0
    take: float = 0.0
    margin: float = 0.0
    swap: float = 0.0
    commission: float = 0.0
    spread: float = 0.0
    slippage: float = 0.0
    best: float = 0.0
    worst: float = 0.0
    guessed: bool = False
    """Whether another path inside some bar could have changed the outcome."""
    closing: float = 0.0
    """The lots to close at the next open, for the `reason`."""
    reason: int = 0
    exit_row: int = 0
    exit: float = 0.0
    gross: float = 0.0
    profit: float = 0.0
    """While it is open, this and `gross` are as at its last close."""
    mfe: float = 0.0
    mae: float = 0.0


@dataclass(slots=True)
class AccountState:
    balance: float
    row: int = -1
    """The bar being traded, counted from the first."""
    losses: int = 0
    """The latest trades that lost in a row."""
    trough: float = math.inf
    """The lowest equity in this bar."""
    margin: float = 0.0
    """The most margin held at once in this bar."""
    last_number: int = 0
    trades: int = 0
    # What became of the entry orders.
    placed: int = 0
    filled: int = 0
    expired: int = 0
    cancelled: int = 0
    refused_margin: int = 0
    refused_size: int = 0
    capped: int = 0


def layout(record: type) -> np.dtype[Any]:
    """The NumPy record type with the fields of `record`."""
    kinds = {int: np.int64, float: np.float64, bool: np.bool_}
    return np.dtype([(name, kinds[kind]) for name, kind in get_type_hints(record).items()], align=True)
