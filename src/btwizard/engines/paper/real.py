"""What the user says is really in the account."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import model_validator

from btwizard.errors import WizardError
from btwizard.market.instrument import plain_symbol
from btwizard.settings import Settings, setting
from btwizard.trading import costs, fills
from btwizard.trading.commands import Place, apply
from btwizard.trading.machine import Book
from btwizard.trading.records import ADDITION, LIMIT, MARKET, STOP, STRADDLE, Order, Plan, Position
from btwizard.trading.settings import Orders

Given = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]] | None
_SPELLINGS = {"buy": "long", "sell": "short", "none": "flat"}


class _Deal(Settings):
    lots: float | None = setting(None, "Its size", gt=0)
    stop: float = setting(0, "The stop loss's price; 0: none", ge=0)
    take: float = setting(0, "The target's price; 0: none", ge=0)


class RealPosition(_Deal):
    side: Literal["flat", "long", "short"] = setting(..., "Which way it is")
    entry: float | None = setting(None, "The price it was opened at", gt=0)

    @model_validator(mode="after")
    def _require_size_and_price(self) -> Self:
        if self.side != "flat" and None in (self.lots, self.entry):
            raise ValueError(f"give its lots and entry, as in {self.side}:lots=0.1,entry=1.085")
        return self


class RealPending(_Deal):
    type: Literal["none", "buy_limit", "sell_limit", "buy_stop", "sell_stop"] = setting(..., "Its kind")
    price: float | None = setting(None, "The price it waits at", gt=0)
    age: int | None = setting(None, "The bars that it has been live on; unset: as expected, or 1", ge=1)

    @model_validator(mode="after")
    def _require_size_and_price(self) -> Self:
        if self.type != "none" and None in (self.lots, self.price):
            raise ValueError(f"give its lots and price, as in {self.type}:lots=0.1,price=1.085")
        return self


class RealAccount(Settings):
    """The account at the last close. What is left unset stays as the strategy's record has it."""

    balance: float | None = setting(None, "The balance, without the open position", gt=0, le=1e15)
    position: RealPosition | None = setting(None, "The open position")
    pending: tuple[RealPending, ...] | None = setting(None, "The pending orders")
    adds: bool = setting(False, "Whether the strategy may have a position and a pending order at once")

    @classmethod
    def of(cls, balance: float | None, position: Given, pending: Given, orders: Orders) -> "RealAccount":
        """From tables, or from text such as `long:lots=0.1,entry=1.085`."""
        held, waiting = (
            [_table(one, key) for one in _listed(given)]
            for given, key in ((position, "side"), (pending, "type"))
        )
        if len(held) > 1 or len(waiting) > 1 + orders.straddle:
            raise WizardError("A symbol has one position, and one pending order or the two of a straddle.")
        if held and "side" in held[0]:
            held[0]["side"] = _SPELLINGS.get(str(held[0]["side"]).lower(), held[0]["side"])
        # Each is read alone, so that an unknown key is answered with that table's keys.
        parts = {
            "position": RealPosition.parse(held[0], "position") if held else None,
            "pending": [RealPending.parse(table, "pending") for table in waiting] or None,
        }
        real = cls.parse({"balance": balance, "adds": orders.adds > 0, **parts})
        if real._holds and real._waiting and not (real.adds or orders.straddle):
            raise WizardError(
                "A strategy that doesn't add has one position or one pending order, never both."
            )
        return real

    @property
    def _holds(self) -> bool:
        return self.position is not None and self.position.side != "flat"

    @property
    def _waiting(self) -> list[RealPending]:
        return [order for order in self.pending or () if order.type != "none"]

    @property
    def says_nothing(self) -> bool:
        return self.balance is None and not self.settles_position

    @property
    def settles_position(self) -> bool:
        return self.position is not None or (bool(self._waiting) and not self.adds)

    def over(self, earlier: "RealAccount") -> "RealAccount":
        """This, and whatever else was said earlier about the same close."""
        return RealAccount(
            balance=self.balance or earlier.balance,
            position=self.position or (None if self.settles_position else earlier.position),
            pending=self.pending or (None if self._holds and not self.adds else earlier.pending),
            adds=self.adds,
        )

    def write_into(self, book: Book, plan: Plan, expected: Sequence[Order]) -> None:
        """`expected` are the pending orders that the strategy had when this bar opened."""
        book.account.balance = self.balance or book.account.balance
        position, orders = book.position, book.open_orders() if self.pending is None else []
        if self.settles_position:
            position = _position(self.position, book) if self.position else Position()
            _recount_entries(book, position)
        fitting = (order for order in orders if position.side == order.side * (order.group == ADDITION))
        book.replace(position, fitting)
        for waiting in self._waiting:
            apply(Place(_order(waiting, book, plan, expected)), book)


def by_symbol(given: Given, symbols: Sequence[str], key: str) -> list[Given]:
    """In a basket, each is given under its symbol: as a dict, or as text such as `EURUSD=flat`."""
    if given is None:
        return [None] * len(symbols)
    found: dict[str, list[Any]] = {plain_symbol(symbol): [] for symbol in symbols}
    pairs = [
        *(
            given.items()
            if isinstance(given, Mapping)
            else (str(one).partition("=")[::2] for one in _listed(given))
        )
    ]
    if len(symbols) == 1 and not any(plain_symbol(symbol) in found for symbol, _ in pairs):
        return [given]
    for symbol, own in pairs:
        if plain_symbol(symbol) not in found:
            example = f"{symbols[0]}={'flat' if key == 'position' else 'none'}"
            raise WizardError(
                f"{key}: '{symbol}' is no symbol of the basket. Begin with one, as in {example}."
            )
        found[plain_symbol(symbol)] += _listed(own)
    return [*found.values()]


def _listed(given: Given) -> list[Any]:
    return [given] if isinstance(given, str | Mapping) else list(given or ())


def _recount_entries(book: Book, real: Position) -> None:
    """A size that partial closes would have left counts as that. Any other is a position of another size."""
    state, recorded = book.state, book.position
    if not real.side:
        return
    if recorded.side != real.side:
        state.entries, state.entered_lots, state.last_fill, state.partials_done = 1, real.lots, real.entry, 0
    elif not math.isclose(real.lots, recorded.lots):
        left = state.entered_lots
        for done, share in enumerate([0.0, *(partial.share for partial in book.partials)]):
            if math.isclose(
                left := left - costs.whole_lots(book.terms, share * state.entered_lots), real.lots
            ):
                state.partials_done = done
                return
        state.entered_lots *= real.lots / recorded.lots


def _table(given: str | Mapping[str, Any], first_key: str) -> dict[str, Any]:
    if not isinstance(given, str):
        return dict(given)
    first, _, rest = given.lower().partition(":")
    table = {first_key: "_".join(first.replace("-", " ").split())}
    for pair in filter(str.strip, rest.split(",")):
        key, equals, value = pair.partition("=")
        if not equals:
            raise WizardError(f"Cannot read '{pair}' in '{given}': write key=value, with a decimal point.")
        table[key.strip()] = value.strip()
    return table


def _position(real: RealPosition, book: Book) -> Position:
    if real.side == "flat" or real.lots is None or real.entry is None:
        return Position()
    side, bar, recorded = 1 if real.side == "long" else -1, book.bar, book.position
    position = Position()
    entry = _ticks(real.entry, "position.entry", book)
    row = recorded.entry_row if recorded.side == side else book.state.row
    costs.start_position(position, Order(side, MARKET), entry, row)
    costs.add_lots(book.terms, bar, position, real.lots, entry, entry, bar.spread)
    price = fills.quote(-side, bar.close, bar.spread)
    stop, take = _distances(real, "position", side, price, book)
    swap = recorded.swap * real.lots / recorded.lots if recorded.side == side else 0.0
    return replace(position, stop=price - side * stop, take=price + side * take, swap=swap)


def _order(real: RealPending, book: Book, plan: Plan, expected: Sequence[Order]) -> Order:
    assert real.lots is not None and real.price is not None
    side, kind = 1 if real.type.startswith("buy") else -1, LIMIT if real.type.endswith("limit") else STOP
    level = _ticks(real.price, "pending.price", book)
    stop, take = _distances(real, "pending", side, level, book)
    order = Order(side, kind, level, real.lots, stop, take, plan.expiration, plan.calendar)
    adds = book.position.side == side
    if book.position.side and not (plan.adds if adds else plan.straddle):
        raise WizardError(
            "A pending order beside a position must be one that the strategy adds, or the other side of its "
            "straddle. Give the position's exits as stop and take."
        )
    order.group = ADDITION if adds else STRADDLE if plan.straddle else 0
    if real.age is None and (same := [other for other in expected if other.side == side]):
        order.age, order.first_time = same[0].age, same[0].first_time
    else:
        order.age = real.age or 1
        order.first_time = book.bar.time - (order.age - 1) * book.terms.period
    return order


def _distances(real: _Deal, place: str, side: int, price: float, book: Book) -> list[float]:
    """How far the stop and the target lie from `price`, in ticks."""
    distances = []
    for key, way in (("stop", -side), ("take", side)):
        level = getattr(real, key)
        distances.append(way * (_ticks(level, f"{place}.{key}", book) - price) if level else float("inf"))
        if distances[-1] < 0:
            where = f"{'above' if way > 0 else 'below'} {price * book.terms.tick:g}"
            raise WizardError(f"{place}.{key} = {level:g}: it should lie {where}, or it would have been hit.")
    return distances


def _ticks(price: float, key: str, book: Book) -> float:
    close = book.bar.close * book.terms.tick
    if not close / 4 < price < close * 4:
        raise WizardError(
            f"{key} = {price:g}: should be a price, not a distance. The last close is {close:g}."
        )
    return float(round(price / book.terms.tick))
