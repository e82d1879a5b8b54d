"""Which of a table's columns are the symbol's prices: by their names, or else by how they behave."""

import re
from dataclasses import replace

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.errors import WizardError
from btwizard.market.bars import PRICES
from btwizard.market.instrument import Instrument, is_currency
from btwizard.market.reading.names import find_roles, plain, role_of
from btwizard.market.reading.table import DatedTable

_SAMPLE_ROWS = 2000


def keep_symbol(table: DatedTable, instrument: Instrument, check: bool) -> DatedTable:
    """Of a table that says whose prices it holds, the columns or the rows of this symbol."""
    if table.tickers:
        tickers = {table.tickers.get(column, "") for column in table.names} - {""}
        wanted = _find_ticker(table, tickers, instrument, check)
        return replace(table, names={c: n for c, n in table.names.items() if table.tickers.get(c) == wanted})
    if (column := find_roles(table.names).get("symbol")) is not None:
        cells = table.cells[column]
        if tickers := set(map(str, cells.dropna().unique())):
            wanted = _find_ticker(table, tickers, instrument, check)
            return table.select((cells == wanted).to_numpy()) if len(tickers) > 1 else table
    return table


def _find_ticker(table: DatedTable, tickers: set[str], instrument: Instrument, check: bool) -> str:
    for ticker in sorted(tickers, key=len):
        if plain(instrument.symbol) in _spelt_out(ticker):
            return ticker
    ticker, *others = sorted(tickers)
    pair = _spelt_out(ticker).upper()
    if others or (check and is_currency(pair[:3]) and is_currency(pair[3:6])):
        raise WizardError(
            f"{table.source} holds the prices of {', '.join(sorted(tickers)[:10])},"
            f" not of {instrument.symbol}. Check --symbol."
        )
    return ticker


def _spelt_out(ticker: str) -> str:
    """Yahoo leaves a base of USD out of its tickers."""
    return plain(re.sub(r"^(\w{3})=X$", r"USD\1", ticker.strip().upper()))


def price_columns(table: DatedTable, instrument: Instrument, clock: Times) -> dict[str, int]:
    """Columns by role: `open` to `close` or `close` alone, and any `ask open`, `volume` and `spread`."""
    roles = find_roles(table.names)
    for side in ("bid ", "", "mid "):
        if all(side + field in roles for field in PRICES):
            extras = {role: column for role, column in roles.items() if side != "mid " or "ask" not in role}
            return extras | {field: roles[side + field] for field in PRICES}
    numeric = table.numeric_columns()
    named = [c for c in numeric if plain(instrument.symbol) in _spelt_out(table.names[c])]
    if len(named) == 1:
        return {"close": named[0]}
    unnamed = [column for column in numeric if role_of(table.names[column])[0] not in ("volume", "spread")]
    if guessed := _by_behaviour(table, unnamed, clock):
        return roles | guessed
    if roles.keys() & PRICES[:3]:
        missing = ", ".join(field for field in PRICES if field not in roles)
        raise WizardError(
            f"{table.source} has no column for: {missing}. Name the columns open, high, low and close,"
            " or keep the close alone."
        )
    if (close := roles.get("bid close", roles.get("close"))) is not None:
        return roles | {"close": close}
    if len(unnamed) == 1:
        return {"close": unnamed[0]}
    raise WizardError(
        f"Can't tell which columns of {table.source} hold the prices. Give it a header that names the"
        " columns time, open, high, low and close, or time and close."
    )


def _by_behaviour(table: DatedTable, columns: list[int], clock: Times) -> dict[str, int]:
    """For a header in an unknown language, or none: the high is highest, and an open follows a close."""
    sample = table.select(np.arange(len(table.cells)) >= len(table.cells) - _SAMPLE_ROWS)
    order = np.argsort(clock[-_SAMPLE_ROWS:], kind="stable")
    values = {column: sample.numbers(column, strict=False)[order] for column in columns[:12]}
    levels = {column: np.nanmedian(prices) for column, prices in values.items() if (prices > 0).any()}
    level = next(iter(levels.values()), 0)
    alike = [column for column in levels if abs(levels[column] - level) < 0.2 * level]
    headless = not any(table.names.values())
    found = _one_side({column: values[column] for column in alike[:4]}, headless)
    if not (found and headless):
        return found
    if ask := _one_side({column: values[column] for column in alike[4:8]}, headless):
        return found | {f"ask {field}": column for field, column in ask.items()}
    after = max(found.values()) + 1
    return found | ({"volume": after} if after in columns else {})


def _one_side(values: dict[int, Floats], headless: bool) -> dict[str, int]:
    if len(values) < 4:
        return {}
    columns, prices = list(values), np.array(list(values.values()))
    prices = prices[:, ~np.isnan(prices).any(axis=0)]
    if not prices.size:
        return {}
    highest, lowest = (np.mean(prices == edge, axis=1) for edge in (prices.max(axis=0), prices.min(axis=0)))
    if headless and min(highest[1], lowest[2]) >= 0.8:
        return dict(zip(PRICES, columns, strict=True))
    high, low = int(highest.argmax()), int(lowest.argmax())
    if high == low or min(highest[high], lowest[low]) < 0.8 or prices.shape[1] < 5:
        return {}
    one, other = (place for place in range(4) if place not in (high, low))
    if_first, if_second = (
        np.median(np.abs(prices[o, 1:] - prices[c, :-1])) for o, c in ((one, other), (other, one))
    )
    if min(if_first, if_second) * 3 >= max(if_first, if_second):
        return {}
    open, close = (one, other) if if_first < if_second else (other, one)
    return dict(zip(PRICES, (columns[place] for place in (open, high, low, close)), strict=True))
