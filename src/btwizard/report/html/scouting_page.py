"""The page of a scout."""

from dataclasses import replace

import pandas as pd

from btwizard.analysis.buy_and_hold import held_beside
from btwizard.report.html import headline, search_blocks
from btwizard.report.html.account_blocks import equity_chart
from btwizard.report.html.charts import BLUE, axis, literal, numbers, scatter
from btwizard.report.html.parts import Chart, Column, Listing, Page, Section
from btwizard.report.html.provenance import data_and_settings
from btwizard.report.html.search_blocks import figure_column, listing_of
from btwizard.report.html.statistics_tables import statistics_section
from btwizard.search.outcomes import Scouting
from btwizard.wording import counted


def scouting_page(scouted: Scouting) -> Page:
    best, table = scouted.candidates[0], scouted.table
    result, held = best.result, held_beside(best.result)
    names = [f"{candidate.spec.symbol}, seed {candidate.spec.seed}" for candidate in scouted.candidates]
    tiles = headline.tiles(result.statistics, result.spec.account.currency, held.statistics, "Buy and hold")
    comparison = search_blocks.in_and_out_of_sample_chart(
        table["in_sharpe"], table["sharpe"], names.__getitem__, "out of sample", "A point a candidate."
    )
    search = search_blocks.search_table(scouted, ["Test", str(scouted.test)])
    return Page(
        kind="Scout",
        title=scouted.spec.title,
        subtitle=f"{counted(len(table), 'candidate')} · out of sample {scouted.test} · best: {names[0]}",
        verdict=scouted.luck.verdict,
        tiles=[*tiles[:3], tiles[4], *search_blocks.luck_tiles(scouted.luck)],
        intervals=headline.intervals({"The best": result, "Buy and hold": held}, result.bars),
        findings=[
            f"Candidates with a profit out of sample: {(table['net_profit'] > 0).sum()} of {len(table)}.",
            *search_blocks.luck_findings(scouted.luck),
            held.terms,
            *scouted.notes,
        ],
        times=result.bars.labels(),
        sections=[
            Section("Candidates", [_by_symbol(table), comparison, _listing(scouted)]),
            Section("The best", [replace(equity_chart(result, held), title=f"{names[0]}, out of sample")]),
            statistics_section({"": result.statistics}),
            data_and_settings(result, best.spec, "The best candidate, as a strategy file.", search),
        ],
    )


def _by_symbol(table: pd.DataFrame) -> Chart:
    order = table["sharpe"].astype(float).groupby(table["symbol"]).median().sort_values(na_position="first")
    seeds, marker = [f"seed {seed}" for seed in table["seed"]], {"color": BLUE, "size": 9, "opacity": 0.6}
    points = scatter(numbers(table["sharpe"], 3), list(map(literal, table["symbol"])), seeds, marker)
    symbols = {"type": "category", "categoryorder": "array", "categoryarray": list(map(literal, order.index))}
    layout = {"xaxis": axis("Sharpe ratio out of sample", rangemode="tozero"), "yaxis": symbols}
    note = "A point a seed. An edge that needs one seed is no edge."
    return Chart([points], layout, max(340, 20 * len(order) + 60), title="By symbol", note=note, width="half")


def _listing(scouted: Scouting) -> Listing:
    columns = {
        "symbol": Column("Symbol"),
        "seed": Column("Seed"),
        **{key: figure_column(key) for key in ("net_profit", "sharpe", "equity_drawdown_percent", "trades")},
        "deflated_sharpe": Column("Deflated Sharpe", 2),
        "in_sharpe": figure_column("sharpe", "In-sample Sharpe"),
        **{key: Column(key) for key in scouted.keys},
    }
    return listing_of(scouted.table, columns, title="Candidates", note="Out of sample, the best first.")
