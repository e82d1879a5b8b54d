"""The candles with every order and trade, above the scores that led to them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from btwizard.analysis.result import Result
from btwizard.arrays import Floats
from btwizard.market.bars import DAY, Bars
from btwizard.report.html import charts
from btwizard.report.html.charts import AMBER, BLUE, GREEN, GREY, INK, RED, Trace, line, numbers
from btwizard.report.html.parts import Chart
from btwizard.trading.records import EXIT_REASONS, FATES, MARKET
from btwizard.trading.run_log import WAITING

FIRST_VIEW = 100


def price_chart(result: Result, thresholds: Mapping[str, Floats] | None = None) -> Chart:
    """`thresholds` gives each bar's `threshold_open` and `threshold_close`, if they change along the way."""
    bars, trades = result.bars, result.ledger.trades
    traces = [_prices(result), *_orders(result), *_levels(result), *_trades(result), *_scores(result)]
    traces += _thresholds(thresholds or result.spec.orders.to_table(), len(bars))
    layout = {
        "yaxis": charts.axis(result.spec.symbol, domain=[0.34, 1]),
        "yaxis2": charts.axis("Score", domain=[0, 0.29]),
        "xaxis": {"anchor": "y2", "rangeslider": {"visible": False}, "rangebreaks": _weekends(bars)},
        "shapes": [charts.level(0, dash="solid", on="y2")],
        "hovermode": "closest",
    }
    last = min(max(trades[-1].exit_row + 5, FIRST_VIEW), len(bars) - 1) if trades else len(bars) - 1
    note = "Scores are long less short, at each close. An order is live from the next bar."
    view = max(last - FIRST_VIEW, 0), last
    return Chart(traces, layout, 580, view, prices=True, title="Prices, orders and votes", note=note)


def _weekends(bars: Bars) -> list[dict[str, Any]]:
    """The days to cut out of the time axis: those of the weekend on which no bar falls."""
    days = bars.time.astype("datetime64[D]")
    if bars.period > DAY or np.is_busday(days, "Sat").any():
        return []
    return [{"bounds": ["sat", "sun" if np.is_busday(days, "Sun").any() else "mon"]}]


def _prices(result: Result) -> Trace:
    bars, digits = result.bars, result.spec.instrument.digits
    if bars.close_only:
        return line("Close", bars.close, GREY, digits, showlegend=False)
    return {
        "type": "candlestick",
        "name": "Bid",
        "showlegend": False,
        **{name: numbers(getattr(bars, name), digits) for name in ("open", "high", "low", "close")},
        "increasing": {"line": {"color": GREY, "width": 1}, "fillcolor": "#ffffff"},
        "decreasing": {"line": {"color": GREY, "width": 1}, "fillcolor": GREY},
    }


def _at(result: Result, name: str, rows: Sequence[Any], ticks: Any, **style: Any) -> list[Trace]:
    """Marks, or with a pair of rows and of prices for each, strokes. With no rows there is no trace."""
    digits = result.spec.instrument.digits
    prices = numbers(np.array(ticks, float) / 10**digits, digits)
    mode = "lines" if "line" in style else "markers"
    trace = {"name": name, "mode": mode, "rows": rows, "y": prices, "yhoverformat": f".{digits}f", **style}
    return [trace] if rows else []


def _mark(symbol: str, colour: str, size: int, edge: str = "#ffffff", width: float = 1) -> dict[str, Any]:
    return {"symbol": symbol, "color": colour, "size": size, "line": {"color": edge, "width": width}}


def _orders(result: Result) -> list[Trace]:
    last = len(result.bars) - 1
    pending = [order for order in result.entries if order.kind != MARKET]
    rows = [(order.placed_row, last if order.fate == WAITING else order.ended_row) for order in pending]
    fates = {WAITING: "waiting"} | {number: fate.replace("_", " ") for number, fate in enumerate(FATES)}
    text = [f"{'buy' if order.side > 0 else 'sell'}, {fates[order.fate]}" for order in pending]
    levels = [(order.level, order.level) for order in pending]
    return _at(result, "Pending order", rows, levels, text=text, line={"color": AMBER, "width": 2})


def _levels(result: Result) -> list[Trace]:
    ticks = result.levels * 10**result.spec.instrument.digits
    for trade in result.ledger.trades:
        # A trade that ends in its first bar was never held at an open.
        if trade.entry_row == trade.exit_row:
            ticks[trade.exit_row] = trade.stop, trade.take
    traces = []
    for name, prices, colour in zip(("Stop", "Target"), ticks.T, (RED, GREEN), strict=True):
        rows = np.flatnonzero(np.isfinite(prices) & (prices > 0))
        marker = _mark("line-ew", colour, 6, colour, 1.5)
        traces += _at(result, name, rows.tolist(), prices[rows], marker=marker)
    return traces


def _trades(result: Result) -> list[Trace]:
    numbered, traces = list(enumerate(result.ledger.trades, 1)), []
    for won, colour in ((True, GREEN), (False, RED)):
        chosen = [(number, trade) for number, trade in numbered if (trade.profit > 0) == won]
        name = "Exit, won" if won else "Exit, lost"
        rows, prices = [(t.entry_row, t.exit_row) for _, t in chosen], [(t.entry, t.exit) for _, t in chosen]
        stroke = {
            "line": {"color": colour, "width": 1, "dash": "dot"},
            "showlegend": False,
            "hoverinfo": "skip",
        }
        traces += _at(result, name, rows, prices, legendgroup=name, **stroke)
        text = [f"#{n}: {t.profit:+,.2f}, {EXIT_REASONS[t.reason].replace('_', ' ')}" for n, t in chosen]
        ends = [row for _, row in rows], [price for _, price in prices]
        traces += _at(result, name, *ends, legendgroup=name, text=text, marker=_mark("circle", colour, 8))
    for side, name, symbol in ((1, "Buy", "triangle-up"), (-1, "Sell", "triangle-down")):
        chosen = [(number, trade) for number, trade in numbered if trade.side == side]
        entries = [t.entry_row for _, t in chosen], [t.entry for _, t in chosen]
        text = [f"#{number}: {trade.lots:g} lots" for number, trade in chosen]
        traces += _at(result, name, *entries, text=text, marker=_mark(symbol, BLUE if side > 0 else INK, 11))
    return traces


def _scores(result: Result) -> list[Trace]:
    votes = result.votes
    traces = [
        line(name, scores.long - scores.short, charts.series_colour(number), 0, 1, yaxis="y2", opacity=0.7)
        for number, (name, scores) in enumerate(votes.scores.items())
    ]
    traces.append(line("Vote", votes.vote, INK, 1, yaxis="y2"))
    if vetoed := np.flatnonzero(votes.veto).tolist():
        traces += _at(result, "Veto", vetoed, np.zeros(len(vetoed)), yaxis="y2", marker=_mark("x", RED, 7))
    return traces


def _thresholds(settings: Mapping[str, Any], count: int) -> list[Trace]:
    opening, closing = (np.full(count, settings[f"threshold_{end}"]) for end in ("open", "close"))
    kinds = [("Threshold", opening, "dash")]
    if not np.array_equal(opening, closing, equal_nan=True):
        kinds = [("Open threshold", opening, "dash"), ("Close threshold", closing, "dot")]
    return [
        line(name, way * values, GREY, yaxis="y2", legendgroup=name, showlegend=way > 0)
        | {"line": {"color": GREY, "width": 1, "dash": dash, "shape": "hv"}}
        for name, values, dash in kinds
        for way in (1, -1)
    ]
