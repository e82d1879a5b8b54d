"""What to do before the next bar opens, and why."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

from btwizard.learning.skill import Skill
from btwizard.market.instrument import Instrument
from btwizard.printing import Printable
from btwizard.signal.contract import Side
from btwizard.signal.vote import Votes, term
from btwizard.trading.records import ORDER_KINDS, Order, Position

Action = Literal["place", "modify", "cancel", "close", "flatten", "hold", "wait"]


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
    symbol: str = ""
    partials: tuple[tuple[float, float], ...] = ()
    """The lots and the price of each resting order that closes a part."""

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
        return cls(
            action,
            side,
            type,
            round(about.lots, 8),
            price,
            stop_loss,
            take_profit,
            *rest,
            symbol=instrument.symbol,
        )  # type: ignore[misc]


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
        share = term(voter.common, answer.long, answer.short) / votes.composition.divisor + 0.0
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
    pending_orders: tuple[Instruction, ...]
    """All of them: a straddle has two."""
    balance: float
    currency: str
    events: tuple[str, ...]
    """What the strategy's own record says happened during the last bar."""
    guessed: bool
    """Whether the position or the balance rests on a guess at the path inside a bar."""
    notes: tuple[str, ...]
    instrument: Instrument
    parts: tuple["Advice", ...] = ()
    """Of a basket: each symbol's. The orders, events and notes above are then all of theirs."""

    @classmethod
    def joined(cls, parts: Sequence["Advice"], notes: Sequence[str]) -> "Advice":
        """`notes` are about the whole account."""
        if len(parts) == 1:
            return replace(parts[0], notes=(*parts[0].notes, *notes))

        def named(field: str) -> tuple[str, ...]:
            return tuple(f"{part.symbol}: {line}" for part in parts for line in getattr(part, field))

        orders = (order for part in parts for order in part.orders)
        return replace(
            parts[0],
            symbol=",".join(part.symbol for part in parts),
            time=max(part.time for part in parts),
            close=math.nan,
            vote=math.nan,
            signals=(),
            track_records={},
            position=None,
            pending=None,
            pending_orders=tuple(order for part in parts for order in part.pending_orders),
            # Closes free the margin that entries need.
            orders=tuple(sorted(orders, key=lambda order: {"place": 1, "flatten": 2}.get(order.action, 0))),
            repairs=named("repairs"),
            events=named("events"),
            guessed=any(part.guessed for part in parts),
            notes=(*named("notes"), *notes),
            parts=tuple(parts),
        )

    def to_table(self) -> dict[str, Any]:
        """Plain values, fit for JSON."""
        table = {**asdict(replace(self, parts=())), "signals": [part._asdict() for part in self.signals]}
        table["track_records"] = {name: skill.to_table() for name, skill in self.track_records.items()}
        table["parts"] = [part.to_table() for part in self.parts]
        own = ("close", "source", "vote", "veto", "signals", "track_records", "position", "pending")
        return {
            key: value
            for key, value in table.items()
            if key not in ("instrument", *(own if self.parts else ()))
        }
