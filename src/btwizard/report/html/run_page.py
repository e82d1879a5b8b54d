"""The page of one backtest."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from btwizard.analysis.buy_and_hold import held_beside
from btwizard.analysis.findings import findings
from btwizard.analysis.result import Result
from btwizard.analysis.verdict import verdict
from btwizard.arrays import Floats
from btwizard.report.html import headline
from btwizard.report.html.account_blocks import costs_table, equity_chart, monthly_table, parts_blocks
from btwizard.report.html.learner_blocks import learner_blocks
from btwizard.report.html.parts import Chart, Page, Section
from btwizard.report.html.price_chart import price_chart
from btwizard.report.html.provenance import data_and_settings, how_to_repeat, path_block
from btwizard.report.html.statistics_tables import statistics_section
from btwizard.report.html.trade_blocks import trade_blocks


def run_page(result: Result, thresholds: Mapping[str, Floats] | None = None) -> Page:
    """`thresholds` are those of `price_chart`. The account comes first, and the settings last."""
    spec, parts = result.spec, result.parts
    held = held_beside(result)
    returns = [monthly_table(result), costs_table(result), path_block(result)] if result.ledger.trades else []
    return Page(
        kind="Backtest",
        title=spec.title,
        subtitle=headline.subtitle_of(result),
        verdict=verdict(result),
        tiles=headline.tiles(result.statistics, spec.account.currency, held.statistics, "Buy and hold"),
        intervals=headline.intervals({"Strategy": result, "Buy and hold": held}, result.bars),
        findings=[*findings(result), held.terms],
        times=result.bars.labels(),
        sections=[
            Section("Account", [equity_chart(result, held), *(parts_blocks(result) if parts else ())]),
            Section("Trades", [] if parts else [price_chart(result, thresholds), *trade_blocks(result)]),
            *(_symbol_section(part, (thresholds or {}), result) for part in parts.values()),
            Section("Returns", returns),
            Section("Learners", [] if parts else learner_blocks(result)),
            statistics_section({"": result.statistics}),
            data_and_settings(result, spec, how_to_repeat(result)),
        ],
    )


def _symbol_section(part: Result, thresholds: Mapping[str, Floats], whole: Result) -> Section:
    """A symbol of a basket. Its charts run along its own bars."""
    rows = whole.bars.time.searchsorted(part.bars.time)
    own = {key: values[rows] for key, values in thresholds.items()}
    blocks = [price_chart(part, own), *trade_blocks(part)[:1], *learner_blocks(part)]
    holidays = np.setdiff1d(np.arange(rows[0], rows[-1]), rows).tolist()
    placed = (
        replace(b, first_row=int(rows[0]), skipped=holidays) if isinstance(b, Chart) else b for b in blocks
    )
    return Section(part.spec.symbol, list(placed))
