"""The page of an optimisation."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from btwizard.analysis.buy_and_hold import held_beside
from btwizard.analysis.findings import findings
from btwizard.analysis.result import Result
from btwizard.analysis.verdict import verdict
from btwizard.arrays import Ints
from btwizard.report.html import headline, search_blocks
from btwizard.report.html.account_blocks import equity_chart
from btwizard.report.html.landscape import heat_maps, measure_of, neighbours
from btwizard.report.html.parts import Block, Chart, Column, Listing, Page, Section, Table
from btwizard.report.html.provenance import data_and_settings
from btwizard.report.html.search_blocks import figure_column, listing_of
from btwizard.report.html.statistics_tables import statistics_section
from btwizard.search.criteria import column
from btwizard.search.outcomes import Optimization, ranked
from btwizard.search.space import spell_settings
from btwizard.wording import figure

MOST_LISTED = 1_000
_FIGURES = ("net_profit", "sharpe", "equity_drawdown_percent", "profit_factor", "trades")


def optimization_page(found: Optimization) -> Page:
    best, forward, order = found.best.result, found.forward, ranked(found.fitness)
    currency, winner = best.spec.account.currency, int(order[0])
    stages = {"In sample": best} | ({"Forward": forward} if forward else {})
    tiles = headline.tiles(best.statistics, currency, forward.statistics if forward else None, "Forward")
    return Page(
        kind="Optimisation",
        title=found.spec.title,
        subtitle=f"{headline.subtitle_of(best)} · {found.pass_count:,} passes",
        verdict=found.luck.verdict,
        tiles=[
            *(replace(tile, label=f"{tile.label} in sample") for tile in tiles[:2]),
            *(tile for tile in tiles if tile.key in ("equity_drawdown_percent", "trades")),
            *search_blocks.luck_tiles(found.luck),
        ],
        intervals=headline.intervals(stages, best.bars),
        findings=[
            f"The winner: {spell_settings(found.best.settings)}.",
            _forward_finding(found),
            *search_blocks.luck_findings(found.luck),
            *found.notes,
            *findings(best),
        ],
        times=[label for stage in stages.values() for label in stage.bars.labels()],
        sections=[
            Section("Landscape", [*heat_maps(found, winner), *_forward(found), *_neighbours(found, winner)]),
            Section("Winner", _accounts(stages)),
            Section("Passes", [_passes(found, order[:MOST_LISTED], title="The best passes")]),
            statistics_section({name: stage.statistics for name, stage in stages.items()}),
            data_and_settings(best, found.best.spec, "The winner, as a strategy file.", _search_table(found)),
        ],
    )


def _forward_finding(found: Optimization) -> str:
    if found.forward is None:
        return "No bars were held back, so every figure here flatters the winner. Add --forward."
    said, data = verdict(found.forward), found.forward.data
    return f"Forward, {data['from']} to {data['to']}: {said[0].lower()}{said[1:]}"


def _search_table(found: Optimization) -> Table:
    rows = [["Fewest trades", f"{found.min_trades:,}"]]
    if found.forward:
        rows.append(["Forward from", found.forward.data["from"]])
    return search_blocks.search_table(found, *rows)


def _accounts(stages: dict[str, Result]) -> list[Chart]:
    charts, first_row = [], 0
    for name, result in stages.items():
        held, title = held_beside(result), f"{name}: balance, equity and drawdown"
        charts.append(replace(equity_chart(result, held), title=title, note=held.terms, first_row=first_row))
        first_row += len(result.bars)
    return charts


def _forward(found: Optimization) -> list[Block]:
    rows, later = found.forward_rows, found.forward_statistics
    if rows is None or later is None:
        return []
    chart = search_blocks.in_and_out_of_sample_chart(
        column(found.statistics, "sharpe")[rows],
        column(later, "sharpe"),
        lambda place: found.space.describe(found.points[rows[place]].tolist()),
        "forward",
        f"The best {len(rows):,} passes.",
    )
    return [chart]


def _neighbours(found: Optimization, winner: int) -> list[Block]:
    if not len(rows := neighbours(found, winner)):
        return []
    name, values = measure_of(found)
    typical = pd.Series(values[rows]).median()
    note = (
        f"The winner, then the nearest passes. {name}: {figure(values[winner])} for the winner, and a median"
        f" of {figure(typical)} beside it. A lone peak is more likely luck than a broad hill is."
    )
    return [_passes(found, np.append(winner, rows)[:MOST_LISTED], title="The winner's neighbours", note=note)]


def _passes(found: Optimization, rows: Ints, **heading: Any) -> Listing:
    frame = pd.DataFrame(found.space.columns(found.points[rows]), rows)
    frame = frame.assign(**{key: column(found.statistics, key)[rows] for key in _FIGURES})
    figures = {key: figure_column(key) for key in _FIGURES}
    # The first two figures lead, so that a phone shows them.
    columns = {key: figures[key] for key in _FIGURES[:2]} | {key: Column(key) for key in found.keys} | figures
    if found.criterion not in (*_FIGURES, "drawdown"):
        frame["criterion"], columns["criterion"] = found.fitness[rows], Column(found.criterion, 3)
    if (later := found.forward_passes) is not None:
        for key, label in (("net_profit", "Forward profit"), ("sharpe", "Forward Sharpe")):
            frame[label], columns[label] = later[key].reindex(rows), figure_column(key, label)
    return listing_of(frame, columns, **heading)
