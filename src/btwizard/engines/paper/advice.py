"""What to do before the next bar opens, and why."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from btwizard.learning.skill import Skill
from btwizard.market.instrument import Instrument
from btwizard.printing import Printable
from btwizard.signal.contract import Side
from btwizard.signal.vote import Votes, term
from btwizard.trading.records import ORDER_KINDS, Order, Position

Action = Literal["place", "modify", "cancel", "close", "hold", "wait"]


@dataclass(frozen=True)
class Instruction:
    """An order to send or, with `hold` and `wait`, a position or a pending order to leave as it is."""

    action: Action
    side: Side
    """The side of the entry or of the position: closing a long is a sale."""
    type: str
    """`market`, `limit`, `stop` or `position`."""
    lots: float
    price: float
    """An order's level or a position's entry. For a market order, the last quote."""
    stop_loss: float | None
    take_profit: float | None
    bars_left: int | None = None
    """Until a pending order expires; None: never."""
    reason: str | None = None

    @classmethod
    def for_order(
        cls, action: Action, order: Order, instrument: Instrument, reason: str | None = None
    ) -> "Instruction":
        levels = order.level, order.level - order.side * order.stop, order.level + order.side * order.take
        left = max(0, order.expiration - order.age) if order.expiration and order.kind else None
        return cls._of(action, order, ORDER_KINDS[order.kind], levels, instrument, left, reason)

    @classmethod
    def for_position(
        cls, action: Action, held: Position, instrument: Instrument, reason: str | None = None
    ) -> "Instruction":
        return cls._of(action, held, "position", (held.entry, held.stop, held.take), instrument, None, reason)

    @classmethod
    def _of(
        cls,
        action: Action,
        about: Order | Position,
        type: str,
        ticks: tuple[float, ...],
        instrument: Instrument,
        *rest: Any,
    ) -> "Instruction":
        price, stop, take = (round(level * instrument.tick, instrument.digits) for level in ticks)
        side: Side = "long" if about.side > 0 else "short"
        stop_loss, take_profit = (level if 0 < level < math.inf else None for level in (stop, take))
        return cls(action, side, type, round(about.lots, 8), price, stop_loss, take_profit, *rest)


class SignalShare(NamedTuple):
    """One signal's part in the vote."""

    name: str
    long: float
    short: float
    weight: float
    """Negative when the signal is inverted."""
    share: float
    """What it adds to the vote."""
    veto: bool


def shares_of(votes: Votes) -> tuple[SignalShare, ...]:
    """Those of the last bar."""
    parts, voters = [], votes.composition.active
    for voter in voters:
        answer = votes.scores[voter.name].answer(-1)
        share = term(voter.common, answer.long, answer.short) / len(voters) + 0.0
        parts.append(
            SignalShare(voter.name, answer.long, answer.short, term(voter.common, 1, 0), share, answer.veto)
        )
    return tuple(parts)


@dataclass(frozen=True, repr=False)
class Advice(Printable):
    """What `next_orders` gives. Print it to see what the command shows."""

    symbol: str
    time: str
    """The last closed bar."""
    close: float
    source: str
    repairs: tuple[str, ...]
    vote: float
    veto: bool
    signals: tuple[SignalShare, ...]
    track_records: dict[str, Skill]
    """Of each learner, by name."""
    orders: tuple[Instruction, ...]
    """In the order to send them. Empty when there is nothing to do."""
    position: Instruction | None
    """As it stands before the orders, like `pending`."""
    pending: Instruction | None
    balance: float
    currency: str
    events: tuple[str, ...]
    """What the strategy's own record says happened during the last bar."""
    guessed: bool
    """Whether the position or the balance rests on a guess at the path inside a bar."""
    notes: tuple[str, ...]
    instrument: Instrument

    def to_table(self) -> dict[str, Any]:
        """Plain values, fit for JSON."""
        table = {**asdict(self), "signals": [part._asdict() for part in self.signals]}
        table["track_records"] = {name: skill.to_table() for name, skill in self.track_records.items()}
        del table["instrument"]
        return table
