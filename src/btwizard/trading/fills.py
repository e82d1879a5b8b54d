"""When a price reaches an order, a stop or a target. A way is +1 for up and -1 for down."""

from btwizard.jit.rule import rule
from btwizard.trading.costs import loss_barrier
from btwizard.trading.records import STOP_LOSS, STOP_OUT, TAKE_PROFIT, Leg, Order, Position, PricedBar, Terms


@rule
def quote(side: float, bid: float, spread: float) -> float:
    """The price for a deal on `side`: buyers pay the ask, sellers get the bid."""
    return bid + spread * max(side, 0.0)


@rule
def reaches(order: Order, bid: float, spread: float) -> bool:
    """Touching counts. A market order is always reached."""
    return order.side * order.kind * (quote(order.side, bid, spread) - order.level) <= 0


@rule
def touch(leg: Leg, level: float, way: float, start: float) -> tuple[float, float]:
    """The bid and the spread when a move from `start` gets to `level`, a bid under the leg's usual spread.

    After the open the spread narrows, and so the ask can touch a level with the bid standing still.
    """
    bid = way * max(way * level, way * start)
    return bid, leg.spread + level - bid


@rule
def entry_bid(order: Order, leg: Leg) -> float:
    """The bid at which a pending order is reached."""
    return order.level - leg.spread * max(order.side, 0.0)


@rule
def exit_bids(position: Position, barrier: float, target: float, leg: Leg) -> tuple[float, float]:
    """The bids below and above the market that end the position, or a part of it."""
    if position.side > 0:
        return barrier, target
    return target - leg.spread, barrier - leg.spread


@rule
def exit_at(terms: Terms, bar: PricedBar, position: Position, bearable: float, price: float) -> int:
    """Why the position ends when its closing side is quoted at `price`; 0 if it doesn't."""
    side = position.side
    if side * (price - position.take) >= 0:
        return TAKE_PROFIT
    if side * (price - loss_barrier(terms, bar, position, bearable, price)) > 0:
        return 0
    return STOP_LOSS if side * (price - position.stop) <= 0 else STOP_OUT


@rule
def worst_price(position: Position, leg: Leg) -> float:
    return leg.low if position.side > 0 else max(leg.high + leg.spread, leg.open + leg.open_spread)


@rule
def best_price(position: Position, leg: Leg, came: float) -> float:
    """The best price surely seen by a position that outlasts the leg. It `came` in by that way, or 0."""
    bid = leg.close if came == -position.side else leg.high if position.side > 0 else leg.low
    return quote(-position.side, bid, leg.spread)


@rule
def depends_on_path(leg: Leg, lower: float, upper: float, came: float) -> bool:
    """Whether the four prices leave open which of two bid levels is touched first, if either.

    After an entry that `came` by a fall, the high may have been before it, unless the close settles that.
    """
    down, up = leg.low <= lower, leg.high >= upper
    return (down & up) | ((came < 0) & up & (leg.close < upper)) | ((came > 0) & down & (leg.close > lower))
