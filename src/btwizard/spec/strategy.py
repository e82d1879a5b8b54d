"""A strategy as a frozen description: every table of a strategy file, checked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationInfo, field_validator
from pydantic_core import to_jsonable_python

from btwizard.errors import WizardError, suggest
from btwizard.market.bars import Bars
from btwizard.market.instrument import Instrument, find_instrument, is_known, plain_symbol
from btwizard.market.loading import load_bars
from btwizard.market.source import ReadOptions
from btwizard.plugins import kind_name
from btwizard.settings import Settings, refuse_deep, setting
from btwizard.signal.composition import CommonSettings, Composition
from btwizard.signal.contract import Context
from btwizard.signal.ensemble import Ensemble
from btwizard.spec.costs import Costs, leave_symbol, read_costs, refuse_unknown_symbols
from btwizard.spec.rules import DEFAULT_KINDS, RuleSpec
from btwizard.spec.venue import Venue
from btwizard.trading.levels import orders_for
from btwizard.trading.settings import MAX_SEED, Account, Fills, Orders
from btwizard.wording import one_line

SECTIONS = ("read", "instrument", "signals", "orders", "money", "trailing", "account", "fills")
_TABLES = (*SECTIONS, "costs")
_TYPED = (str, int, float, date, list, dict)
"""What can be written in a file. Anything else is prices or a class, given in Python."""


class General(Settings):
    """The keys at the top of a strategy file."""

    name: str = setting("", "A title for summaries and reports")
    symbol: str = setting("EURUSD", "What to trade")
    data: str = setting("ecb", "The prices: ecb, yahoo, a file, or another source")
    start: date | None = setting(
        None, "The first day of trading; signals warm up on earlier bars", alias="from"
    )
    end: date | None = setting(None, "The last day of trading", alias="to")
    seed: int = setting(0, "The seed of the learners and of the paths inside bars", ge=0, le=MAX_SEED)
    wrapper: str = setting(
        "wizard", "The backtrader strategy: a subclass of WizardStrategy, as file.py:Class"
    )

    @field_validator("start", "end", mode="before")
    @classmethod
    def _read_day(cls, day: Any, info: ValidationInfo) -> Any:
        return None if day is None else read_day(day, last=info.field_name == "end")


def read_day(day: Any, *, last: bool = False) -> date:
    """A date written year first, with any separator. A year alone is its first day, or its `last`."""
    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day
    text = str(day).strip()
    if re.fullmatch(r"\d{4}", text):
        text += "-12-31" if last else "-01-01"
    parts = re.fullmatch(r"(\d{4})[-./ ](\d\d?)[-./ ](\d\d?)|(\d{4})(\d\d)(\d\d)", text)
    if parts is None:
        raise WizardError("write a whole date, year first, as in 2023-01-31")
    return date(*map(int, filter(None, parts.groups())))


@dataclass(frozen=True, eq=False, repr=False)
class StrategySpec:
    name: str
    instrument: Instrument
    data: Any
    """A source's name, a file, or prices given in Python."""
    start: date | None
    end: date | None
    seed: int
    wrapper: str | type
    read: ReadOptions
    signals: Composition
    orders: Orders
    money: RuleSpec
    trailing: RuleSpec
    account: Account
    fills: Fills
    costs: Costs
    """Those of other symbols."""
    given: Mapping[str, Any] = field(repr=False)
    """The table that it was made from, with no defaults filled in."""

    def __repr__(self) -> str:
        return f"<StrategySpec: {self.signals.names} on {self.symbol}>"

    @classmethod
    def from_table(cls, table: Mapping[str, Any]) -> "StrategySpec":
        given = _plain(table)
        known = [*(declared.name for declared in General.declarations()), *_TABLES]
        for key, value in given.items():
            if key not in known:
                raise WizardError(f"Unknown setting '{key}'. {_home_of(key) or suggest(key, known)}")
            if key in _TABLES and not isinstance(value, dict):
                raise WizardError(
                    f"'{key}' is a table of settings: write them under [{key}], or as {key}.KEY."
                )
        objects = {
            key: given[key] for key in ("data", "wrapper") if not isinstance(given.get(key, ""), _TYPED)
        }
        general = General.parse({key: v for key, v in given.items() if key not in {*_TABLES, *objects}})
        instrument = find_instrument(general.symbol, given.get("instrument"))
        costs = read_costs(given.get("costs", {}))
        refuse_unknown_symbols(costs, [instrument.symbol])
        account = costs.pop(plain_symbol(instrument.symbol), {}) | given.get("account", {})
        spec = cls(
            name=general.name,
            instrument=instrument,
            data=objects.get("data", general.data),
            start=general.start,
            end=general.end,
            seed=general.seed,
            wrapper=objects.get("wrapper", general.wrapper),
            read=ReadOptions.parse(given.get("read", {}), "read"),
            signals=Composition.from_table(given.get("signals", {})),
            orders=orders_for(instrument, given.get("orders", {})),
            money=RuleSpec.of("money", given.get("money", {})),
            trailing=RuleSpec.of("trailing", given.get("trailing", {})),
            account=Account.parse(account, "account"),
            fills=Fills.parse(given.get("fills", {}), "fills"),
            costs=costs,
            given=given,
        )
        spec._check()
        return spec

    def _check(self) -> None:
        if self.start and self.end and self.start > self.end:
            raise WizardError(f"The period is empty: it runs from {self.start} to the earlier {self.end}.")
        for choice in (self.money, self.trailing):
            choice.rule_class()(**choice.settings).check(self.instrument, self.orders)
        names = [voter.name for voter in self.signals.signals()]
        for key in ("levels_from", "size_from"):
            if (name := getattr(self.orders, key)) not in (None, *names):
                raise WizardError(
                    f"orders.{key} = '{name}': no signal of that name votes. {suggest(name, names)}"
                )

    @property
    def symbol(self) -> str:
        return self.instrument.symbol

    @property
    def title(self) -> str:
        return one_line(self.name or " + ".join(voter.name for voter in self.signals.active))

    def venue(self) -> Venue:
        return Venue(self.instrument, self.account, self.fills, self.seed, self.read)

    def ensemble(self) -> Ensemble:
        """Fresh signals."""
        return Ensemble(self.signals, self.context, self.data, self.read)

    @property
    def context(self) -> Context:
        return Context(self.instrument, self.seed)

    def with_settings(self, changes: Mapping[str, Any]) -> "StrategySpec":
        """A copy with other values for these dotted keys. None puts a key back to its default."""
        return self.from_table(changed(self.table_for(changes.get("symbol")), changes))

    def table_for(self, symbol: str | None) -> dict[str, Any]:
        """`given`, on its way to another symbol. It names its own, so that its costs stay with that."""
        return {"symbol": self.symbol, **self.given} if symbol and is_known(symbol) else dict(self.given)

    def to_table(self) -> dict[str, Any]:
        """Every setting, defaults included, as plain values."""
        data = str(self.data) if isinstance(self.data, str | Path) else f"<{type(self.data).__name__}>"
        days = {"from": self.start, "to": self.end}
        return {
            **({"name": self.name} if self.name else {}),
            "symbol": self.symbol,
            "data": data,
            **{key: day.isoformat() for key, day in days.items() if day},
            "seed": self.seed,
            "wrapper": kind_name("wrappers", self.wrapper),
            **{section: getattr(self, section).to_table() for section in SECTIONS},
            **({"costs": to_jsonable_python(self.costs, fallback=str)} if self.costs else {}),
        }


class MarketData(NamedTuple):
    bars: Bars
    """All of them up to the period's end."""
    first_row: int
    """Where trading starts."""


def load_market(spec: StrategySpec, fewest: int = 2) -> MarketData:
    bars = load_bars(spec.data, spec.instrument, spec.read, since=spec.start, until=spec.end)
    rows = bars.rows_between(spec.start, spec.end)
    period = f"from {spec.start or 'the start'} to {spec.end or 'the end'}"
    if rows.start == rows.stop:
        last = (
            f"the last one before that in {bars.source} is {bars.labels()[-1]}"
            if len(bars)
            else "there are none"
        )
        raise WizardError(f"The period is empty: there are no bars {period}; {last}.")
    if rows.stop - rows.start < fewest:
        raise WizardError(
            f"Too few bars: {rows.stop - rows.start} {period}, and at least {fewest} are needed."
        )
    return MarketData(bars, rows.start)


def changed(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of a strategy's table with these dotted keys set.

    A new kind drops the old one's settings, and a new symbol what held for the old one alone.
    """
    table = _plain(table)
    symbol = table.get("symbol")
    if symbol is not None and plain_symbol(changes.get("symbol", symbol)) != plain_symbol(symbol):
        leave_symbol(table)
    for key in sorted(changes, key=lambda key: not key.lower().endswith(".kind")):
        *path, last = key.split(".")
        traded = plain_symbol(changes.get("symbol") or symbol or General().symbol)
        if len(path) == 2 and (path[0].lower(), plain_symbol(path[1])) == ("costs", traded):
            # Or the strategy's own [account] would overrule it.
            path = ["account"]
        place, is_name = table, False
        for part in path:
            part = part if is_name else part.lower()
            if is_name and part not in place and last.lower() != "kind":
                raise WizardError(f"Unknown signal name '{part}' in '{key}'. {suggest(part, place)}")
            place, is_name = place.setdefault(part, {}), part == "signals" and not is_name
            if not isinstance(place, dict):
                raise WizardError(f"Unknown setting '{key}': {part} has no keys of its own.")
        last = last if is_name else last.lower()
        if (
            path
            and last == "kind"
            and place.get("kind", DEFAULT_KINDS.get(path[0], path[-1])) != changes[key]
        ):
            for old in place.keys() - CommonSettings.model_fields.keys():
                del place[old]
        if changes[key] is None:
            place.pop(last, None)
        else:
            place[last] = changes[key]
    return _plain(table)


def _plain(table: Mapping[str, Any], *, names: bool = False) -> dict[str, Any]:
    """A deep copy with keys in lower case, apart from the names of signals."""
    refuse_deep(table, "the strategy")
    copied: dict[str, Any] = {}
    for spelt, value in table.items():
        key = spelt if names else spelt.lower()
        if key in copied:
            raise WizardError(f"The setting '{key}' is given twice, in different letter cases.")
        if isinstance(value, Composition | RuleSpec):
            value = value.to_table(defaults=False)
        is_table = isinstance(value, Mapping)
        copied[key] = _plain(value, names=key == "signals" and not names) if is_table else value
    return copied


def _home_of(key: str) -> str:
    for name, table in (("orders", Orders), ("account", Account), ("fills", Fills), ("read", ReadOptions)):
        if key in table.model_fields:
            return f"Did you mean '{name}.{key}'?"
    return ""
