"""A search's result for the terminal."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from btwizard.analysis.findings import findings
from btwizard.analysis.result import Result
from btwizard.report.result_text import (
    WIDTH,
    aligned,
    bullets,
    dates_text,
    heading,
    paragraphs,
    parts_table,
    sharpe_text,
)
from btwizard.search.criteria import column
from btwizard.search.outcomes import FORWARD_PASSES, Optimization, Scouting, Search, WalkForward, ranked
from btwizard.search.significance import CONFIDENCE, Luck
from btwizard.search.space import count_passes, spell_settings, spell_value
from btwizard.trading.statistics import as_table
from btwizard.wording import counted, figure

_SHOWN = 10
_FORMS = {"net_profit": "+z,.2f", "sharpe": "z.2f", "equity_drawdown_percent": ".2f", "trades": ",.0f"}
_HEADS = ["Net profit", "Sharpe", "Drawdown %", "Trades"]


def optimization_text(search: Optimization) -> str:
    best, rows, order = search.best, [], ranked(search.fitness)[:FORWARD_PASSES]
    outcomes = np.column_stack([column(search.statistics, name)[order] for name in ("net_profit", "trades")])
    # Of passes that traded alike, the first stands for all.
    for place in np.sort(np.unique(outcomes, axis=0, return_index=True)[1])[:_SHOWN]:
        row = order[place]
        settings = search.space.settings_at(search.points[row])
        rows.append([*_values(search, settings), *_cells(as_table(search.statistics[row].tolist()))])
        if search.forward_statistics is not None:
            rows[-1] += _cells(as_table(search.forward_statistics[place].tolist()))[:2]
    facts = {"Best": spell_settings(best.settings), "In sample": _outcome(best.result)}
    if search.forward:
        facts["Forward"] = f"{dates_text(search.forward)}: {_outcome(search.forward)}"
    return paragraphs(
        [heading(search.spec.title, best.result), _verdict(search.luck, len(search.points), "passes")],
        _summary(search, facts, f", with at least {counted(search.min_trades, 'trade')}"),
        _table([*_heads(search), *_HEADS, *(["Forward profit", "Sharpe"] if search.forward else [])], rows),
        parts_table(best.result),
        bullets([*search.notes, *_edges(search), *findings(best.result)]),
    )


def _edges(search: Optimization) -> list[str]:
    """A winner at the end of a range may be on a slope that goes on beyond it."""
    places = zip(search.space.axes, search.points[search.fitness.argmax()].tolist(), strict=True)
    keys = [
        axis.key
        for axis, place in places
        if axis.key in search.best.settings
        and axis.is_ordered
        and len(axis) > 2
        and place in (0, len(axis) - 1)
    ]
    return [f"The winner is at an end of its range in: {', '.join(keys)}."] if keys else []


def walk_forward_text(search: WalkForward) -> str:
    result, windows = search.result, search.windows
    rows = [
        [
            str(window.test),
            *_values(search, window.settings or {}),
            *(_cells(window.in_sample)[:2] if window.in_sample else ["no winner", ""]),
            *(_cell(window.out_of_sample, name) for name in ("net_profit", "sharpe", "trades")),
        ]
        for window in windows
    ]
    won = sum(window.out_of_sample["net_profit"] > 0 for window in windows)
    efficiency = search.efficiency
    kept = "no profit in sample" if efficiency is None else f"{efficiency:z.0%} of the profit a bar in sample"
    facts = {
        "Out of sample": _outcome(result),
        "Windows": f"{len(windows):,} {'anchored' if search.anchored else 'rolling'}, {won:,} with a profit",
        "Efficiency": kept,
    }
    return paragraphs(
        [heading(search.spec.title, result), textwrap.fill(search.luck.verdict, WIDTH)],
        _summary(search, facts),
        _table(
            ["Test", *_heads(search), "Trained profit", "Sharpe", "Test profit", "Sharpe", "Trades"], rows
        ),
        parts_table(result),
        bullets([*search.notes, *(findings(result) if result.statistics.trades else [])]),
    )


def scouting_text(search: Scouting) -> str:
    first = search.candidates[0]
    best = f"{first.spec.symbol} with seed {first.spec.seed}: {_outcome(first.result)}"
    rows = [
        [
            *(candidate.spec.symbol, str(candidate.spec.seed), *_values(search, candidate.settings)),
            _cell(candidate.in_sample, "sharpe"),
            *_cells(candidate.result.stats),
            figure(candidate.deflated_sharpe),
        ]
        for candidate in search.candidates
    ]
    return paragraphs(
        [
            f"{search.spec.title}: {counted(len(rows), 'candidate')}, ranked from {search.test}",
            _verdict(search.luck, len(rows), "candidates"),
        ],
        _summary(search, {"Best": best}),
        _table(["Symbol", "Seed", *_heads(search), "Earlier Sharpe", *_HEADS, "Deflated"], rows),
        bullets(search.notes),
    )


def _verdict(luck: Luck, tried: int, plural: str) -> str:
    text = luck.verdict
    if 0 < luck.trials < tried:
        text += (
            f" The {tried:,} {plural} make {counted(luck.trials, 'trial')}: those with the same returns count"
            " once, and those with no trades not at all."
        )
    return textwrap.fill(text, WIDTH)


def _outcome(result: Result) -> str:
    stats = result.statistics
    return (
        f"{stats.net_profit:+z,.2f} {result.spec.account.currency}, Sharpe ratio {sharpe_text(result)},"
        f" drawdown {stats.equity_drawdown_percent:.2f}%, {counted(stats.trades, 'trade')}"
    )


def _summary(search: Search, facts: dict[str, str], condition: str = "") -> list[str]:
    """The `facts`, then what every search tells: how much may be luck, and how it was run."""
    luck = search.luck
    deflated = figure(luck.deflated_sharpe)
    if luck.deflated_sharpe is not None:
        deflated += f" (above {CONFIDENCE} is more than luck)"
    if luck.trials > 1 and luck.lucky_sharpe is not None:
        deflated += (
            f". {luck.trials:,} trials count as {luck.effective_trials:,} independent, of which the best"
            f" reaches a Sharpe ratio of {luck.lucky_sharpe:.2f} by chance"
        )
    engine = "both engines" if search.engine == "both" else search.engine
    effort = f"{search.method}, {count_passes(search.pass_count)} in {search.seconds:,.2f} s ({engine})"
    shared = {
        "Deflated Sharpe": deflated,
        "Overfitting": f"{figure(luck.pbo)} (0.5 is a choice at random)",
        "Search": f"{effort}, ranked by {search.criterion}{condition}",
    }
    return aligned((facts | shared).items())


def _heads(search: Search) -> list[str]:
    """The keys, without what they all lead with."""
    return [key.removeprefix("orders.").removeprefix("signals.") for key in search.keys]


def _values(search: Search, settings: Mapping[str, Any]) -> list[str]:
    return [spell_value(settings.get(key)) for key in search.keys]


def _cell(stats: Mapping[str, Any], name: str) -> str:
    return "-" if stats[name] is None else format(stats[name], _FORMS[name])


def _cells(stats: Mapping[str, Any]) -> list[str]:
    return [_cell(stats, name) for name in _FORMS]


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, cells)) for cells in zip(heads, *rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in (heads, *rows)]
