"""What the user says is really in the account."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, Self

from pydantic import model_validator

from btwizard.errors import WizardError
from btwizard.settings import Settings, setting
from btwizard.trading import costs, fills
from btwizard.trading.commands import Place, apply
from btwizard.trading.machine import Book
from btwizard.trading.records import LIMIT, MARKET, STOP, Order, Plan, Position

Given = str | Mapping[str, Any] | None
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
    pending: RealPending | None = setting(None, "The pending order")

    @classmethod
    def of(cls, balance: float | None, position: Given, pending: Given) -> "RealAccount":
        """From tables, or from text such as `long:lots=0.1,entry=1.085`."""
        held, waiting = _table(position, "side"), _table(pending, "type")
        if held and "side" in held:
            held["side"] = _SPELLINGS.get(str(held["side"]).lower(), held["side"])
        # Each is read alone, so that an unknown key is answered with that table's keys.
        parts = {
            "position": None if held is None else RealPosition.parse(held, "position"),
            "pending": None if waiting is None else RealPending.parse(waiting, "pending"),
        }
        real = cls.parse({"balance": balance, **parts})
        if real._holds and real._waits:
            raise WizardError("A strategy has one position or one pending order, never both.")
        return real

    @property
    def _holds(self) -> bool:
        return self.position is not None and self.position.side != "flat"

    @property
    def _waits(self) -> bool:
        return self.pending is not None and self.pending.type != "none"

    @property
    def settles_position(self) -> bool:
        return self.position is not None or self._waits

    def over(self, earlier: "RealAccount") -> "RealAccount":
        """This, and whatever else was said earlier about the same close."""
        return RealAccount(
            balance=self.balance or earlier.balance,
            position=self.position or (None if self._waits else earlier.position),
            pending=self.pending or (None if self._holds else earlier.pending),
        )

    def write_into(self, book: Book, plan: Plan, expected: Order | None) -> None:
        """`expected` is the pending order that the strategy had when this bar opened."""
        book.account.balance = self.balance or book.account.balance
        position = book.position
        if self.settles_position:
            position = _position(self.position, book) if self.position else Position()
        book.replace(position, [] if self.pending is not None or self._holds else book.open_orders())
        if self.pending is not None and self._waits:
            apply(Place(_order(self.pending, book, plan, expected)), book)


def _table(given: Given, first_key: str) -> dict[str, Any] | None:
    if not isinstance(given, str):
        return None if given is None else dict(given)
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
    row = recorded.entry_row if recorded.side == side else book.account.row
    costs.start_position(position, Order(side, MARKET), entry, row)
    costs.add_lots(book.terms, bar, position, real.lots, entry, entry, bar.spread)
    price = fills.quote(-side, bar.close, bar.spread)
    stop, take = _distances(real, "position", side, price, book)
    swap = recorded.swap * real.lots / recorded.lots if recorded.side == side else 0.0
    return replace(position, stop=price - side * stop, take=price + side * take, swap=swap)


def _order(real: RealPending, book: Book, plan: Plan, expected: Order | None) -> Order:
    assert real.lots is not None and real.price is not None
    side, kind = 1 if real.type.startswith("buy") else -1, LIMIT if real.type.endswith("limit") else STOP
    level = _ticks(real.price, "pending.price", book)
    stop, take = _distances(real, "pending", side, level, book)
    order = Order(side, kind, level, real.lots, stop, take, plan.expiration, plan.calendar)
    if real.age is None and expected is not None and expected.side == side:
        order.age, order.first_time = expected.age, expected.first_time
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
