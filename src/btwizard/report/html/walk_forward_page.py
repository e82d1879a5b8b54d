"""The page of a walk-forward test: that of its one account, with the windows added."""

from dataclasses import replace
from typing import Any

import numpy as np

from btwizard.report.html import search_blocks
from btwizard.report.html.charts import BLUE, GREY, axis, numbers
from btwizard.report.html.parts import Chart, Column, Listing, Page, Section
from btwizard.report.html.provenance import data_and_settings
from btwizard.report.html.run_page import run_page
from btwizard.report.html.search_blocks import figure_column, listing_of
from btwizard.search.outcomes import WalkForward
from btwizard.wording import counted, figure


def walk_forward_page(walk: WalkForward) -> Page:
    page = run_page(walk.result, _thresholds(walk))
    account, *middle, _ = page.sections
    training = "from the start, in every window" if walk.anchored else "rolling"
    search = search_blocks.search_table(walk, ["Training", f"{training}; first {walk.windows[0].train}"])
    sources = data_and_settings(walk.result, walk.spec, "The strategy before the search.", search)
    return replace(
        page,
        kind="Walk-forward test",
        subtitle=f"{page.subtitle} · out of sample, in {counted(len(walk.windows), 'window')}",
        verdict=walk.luck.verdict,
        findings=[*_findings(walk), *page.findings, *walk.notes],
        sections=[account, Section("Windows", [_sharpe_chart(walk), _listing(walk)]), *middle, sources],
    )


def _thresholds(walk: WalkForward) -> dict[str, Any]:
    """Each bar's. There are none in a window for which nothing was chosen."""
    bars, found = walk.result.bars, {}
    for key in ("threshold_open", "threshold_close"):
        found[key] = np.full(len(bars), np.nan)
        for window in walk.windows:
            if window.settings is not None:
                chosen = window.settings.get(f"orders.{key}", getattr(walk.spec.orders, key))
                found[key][window.test.rows(bars)] = chosen
    return found


def _findings(walk: WalkForward) -> list[str]:
    gained = sum(window.out_of_sample["net_profit"] > 0 for window in walk.windows)
    found = [f"Windows with a profit out of sample: {gained} of {len(walk.windows)}."]
    if walk.efficiency is not None:
        found.append(f"Profit a bar out of sample was {walk.efficiency:.0%} of that in sample.")
    if walk.luck.pbo is not None:
        found.append(f"The windows' mean probability of overfitting is {figure(walk.luck.pbo)}.")
    return found


def _sharpe_chart(walk: WalkForward) -> Chart:
    table, starts = walk.table, [window.test.first.isoformat() for window in walk.windows]
    traces = [
        {"type": "bar", "name": name, "x": starts, "y": numbers(table[key], 2), "marker": {"color": colour}}
        for name, key, colour in (("In sample", "in_sharpe", GREY), ("Out of sample", "out_sharpe", BLUE))
    ]
    layout = {
        "xaxis": axis("First day of the test", type="category", nticks=12),
        "yaxis": axis("Sharpe ratio"),
        "hovermode": "x unified",
    }
    return Chart(traces, layout, title="What each choice promised, and what it then did")


def _listing(walk: WalkForward) -> Listing:
    columns = {
        "test_from": Column("Tested from"),
        "test_to": Column("to"),
        "out_net_profit": figure_column("net_profit"),
        "out_sharpe": figure_column("sharpe"),
        "out_trades": figure_column("trades"),
        **{key: Column(key) for key in walk.keys},
        "in_net_profit": figure_column("net_profit", "In-sample profit"),
        "in_sharpe": figure_column("sharpe", "In-sample Sharpe"),
        "pbo": Column("PBO", 2),
    }
    return listing_of(walk.table, columns, title="Windows", note="The settings were chosen on earlier bars.")
