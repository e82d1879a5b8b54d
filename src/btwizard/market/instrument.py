"""What is traded: an instrument's contract and its usual costs."""

import math
import re
import tomllib
from collections.abc import Mapping
from functools import cache
from typing import Any

from pydantic import field_validator

from btwizard.errors import WizardError, suggest
from btwizard.plugins import registered
from btwizard.settings import Settings, setting


class Instrument(Settings):
    """A symbol's contract. An `[instrument]` table changes a known one or defines a new one."""

    symbol: str = setting("", "The instrument's name")
    base: str = setting("", "The currency bought; empty for a share or the like")
    quote: str = setting(..., "The currency that prices are in")
    digits: int = setting(..., "Decimals in a price", ge=0, le=10)
    contract_size: float = setting(100_000, "Units in one lot", gt=0)
    min_lots: float = setting(0.01, "The smallest order", gt=0)
    lot_step: float = setting(0.01, "Orders are multiples of this", gt=0)
    max_lots: float = setting(500, "The largest order", gt=0)
    spread: float = setting(..., "The usual spread, in pips", ge=0)
    rollover_spread: float | None = setting(
        None, "The spread at a day's open, in pips; unset: the usual", ge=0
    )
    stop_distance: float = setting(0, "The least distance from the price to a trailed stop, in pips", ge=0)

    @field_validator("base", "quote")
    @classmethod
    def _upper_case(cls, currency: str) -> str:
        return currency.strip().upper()

    @property
    def tick(self) -> float:
        return 10.0**-self.digits

    @property
    def ticks_per_pip(self) -> int:
        return 10 if self.digits in (3, 5) else 1

    @property
    def pip(self) -> float:
        return self.tick * self.ticks_per_pip


def find_instrument(symbol: str, changes: Mapping[str, Any] | None = None) -> Instrument:
    """The listed instrument, or any currency pair with estimated costs, or the one that `changes` defines."""
    name, changes = plain_symbol(symbol), changes or {}
    if str(changes.get("symbol", name)) not in (name, symbol):
        raise WizardError(f"instrument.symbol differs from the symbol {symbol}. Leave it out.")
    listed = _tables()["instruments"]
    known = listed.get(name) or _estimate_pair(name[:3], name[3:])
    if known is None and not changes:
        hint = suggest(name, listed)
        hint = hint if hint.startswith("Did") else "Give a currency pair such as EURUSD."
        raise WizardError(
            f"Unknown symbol '{symbol}'. {hint}"
            " Any other instrument needs an [instrument] table with its quote, digits and spread."
        )
    pair = {} if known is None else {"symbol": name, "base": name[:3], "quote": name[3:], **known}
    return Instrument.parse({"symbol": symbol, **pair, **changes}, "instrument")


def plain_symbol(symbol: object) -> str:
    """EURUSD for `eur/usd` or Yahoo's `EURUSD=X`."""
    return re.sub(r"[/_\- ]|=X$", "", str(symbol).upper())


def is_currency(code: str) -> bool:
    return code in _tables()["currencies"]


@cache
def _tables() -> dict[str, dict[str, Any]]:
    merged: dict[str, dict[str, Any]] = {"instruments": {}, "currencies": {}}
    for point in registered("instruments").values():
        for name, table in tomllib.loads(point.load().read_text("utf-8")).items():
            merged[name].update(table)
    return merged


def _estimate_pair(base: str, quote: str) -> dict[str, Any] | None:
    if base == quote or not (is_currency(base) and is_currency(quote)):
        return None
    base_rate, base_cost = _tables()["currencies"][base]
    quote_rate, quote_cost = _tables()["currencies"][quote]
    price = quote_rate / base_rate
    if price >= 50 or quote == "JPY":
        digits = 3
    else:
        digits = 5 if price >= 0.1 else min(10, 4 - math.floor(math.log10(price)))
    pip = 10.0**-digits * (10 if digits in (3, 5) else 1)
    spread = max(0.1, round(price * (base_cost + quote_cost) / 10_000 / pip, 1))
    return {"digits": digits, "spread": spread, "rollover_spread": round(3 * spread, 1)}
