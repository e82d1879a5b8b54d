"""A study's runs as tables of spreads over the seeds. No cell shows a best run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from btwizard.results.doubts import sharpe_interval
from btwizard.results.wording import cost_terms, counted
from btwizard.studies.ground import Ground
from btwizard.studies.trials import Run
from btwizard.trading.tape import bars_per_year

MISSING = "-"


class Form(NamedTuple):
    """One row of a table."""

    label: str
    runs: Mapping[str, Sequence[Run]]
    """For each period by name, a run a seed."""

    def values(self, period: str, key: str) -> "pd.Series":
        return pd.Series([run.figures.get(key) for run in self.runs.get(period, ())], dtype=float)


Cell = Callable[[Form, Form], str]
"""From a row's form, and the form in its table's first row."""


def median(period: str, key: str, spelling: str) -> Cell:
    return lambda form, _: _spelt(form.values(period, key), spelling, quartiles=False)


def quartiles(period: str, key: str, spelling: str) -> Cell:
    return lambda form, _: _spelt(form.values(period, key), spelling)


def change_from_first(period: str, key: str) -> Cell:
    """In percent, seed by seed."""
    return lambda form, first: _spelt(
        100 * (form.values(period, key) / first.values(period, key) - 1), "+z.2f"
    )


def in_profit(period: str) -> Cell:
    def cell(form: Form, _: Form) -> str:
        profits = form.values(period, "net_profit")
        return f"{(profits > 0).sum()} of {len(profits)}" if len(profits) > 1 else MISSING

    return cell


def pooled_sharpe(period: str, ground: Ground) -> Cell:
    """The 95% interval for an account that shares its money equally among the seeds."""
    a_year = bars_per_year(ground.bars.time, ground.bars.period)

    def cell(form: Form, _: Form) -> str:
        ends = sharpe_interval(np.mean([run.returns for run in form.runs[period]], axis=0), a_year)
        return f"{ends[0]:z.2f} to {ends[1]:z.2f}" if ends else MISSING

    return cell


def _spelt(values: "pd.Series", spelling: str, *, quartiles: bool = True) -> str:
    if values.isna().all():
        return MISSING
    low, middle, high = (f"{value:{spelling}}" for value in values.quantile([0.25, 0.5, 0.75]))
    return f"{middle} ({low} to {high})" if quartiles and low != high else middle


def usual_columns(period: str, ground: Ground) -> dict[str, Cell]:
    return {
        "Net profit": quartiles(period, "net_profit", "z,.0f"),
        "Before costs": median(period, "before_costs", "z,.0f"),
        "In profit": in_profit(period),
        "Sharpe": quartiles(period, "sharpe", "z.2f"),
        "Pooled Sharpe, 95%": pooled_sharpe(period, ground),
        "Trades": median(period, "trades", ",.0f"),
        "Hit %": median(period, "hit_percent", ".1f"),
    }


class Comparison(NamedTuple):
    title: str
    columns: Mapping[str, Cell]
    forms: Sequence[Form]

    def __str__(self) -> str:
        """In Markdown, lined up for the terminal."""
        rows = [["", *self.columns]]
        rows += [
            [own.label, *(cell(own, self.forms[0]) for cell in self.columns.values())] for own in self.forms
        ]
        first, *others = (max(map(len, cells)) for cells in zip(*rows, strict=True))
        rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
        lines = (" | ".join([label.ljust(first), *map(str.rjust, cells, others)]) for label, *cells in rows)
        return "\n".join([self.title, "", *(f"| {line} |" for line in lines)])


@dataclass(frozen=True, eq=False)
class Study:
    """One study's outcome on one symbol."""

    ground: Ground
    comparisons: Sequence[Comparison]

    @property
    def runs(self) -> pd.DataFrame:
        """A row a run."""
        return pd.DataFrame(
            {"symbol": self.ground.spec.symbol, "table": table.title, "form": form.label}
            | {"period": period, "seed": seed, **run.figures}
            for table in self.comparisons
            for form in table.forms
            for period, runs in form.runs.items()
            for seed, run in enumerate(runs)
        )

    def __str__(self) -> str:
        spec, bars = self.ground.spec, self.ground.bars
        costs = "; ".join(f"{kind} {terms}" for kind, terms in cost_terms(spec, bars).items())
        lots, seeds = spec.money.settings["lots"], counted(len(self.ground.seeds), "seed")
        heading = [
            f"{spec.symbol}: {bars.source}, {bars.trading_day[0]} to {bars.trading_day[-1]}",
            f"{lots:g} lots on {spec.account.deposit:,.0f} {spec.account.currency}; {costs}.",
            f"Each cell is the median of {seeds}, with the quartiles in brackets.",
            "All seeds share one history, so only the pooled interval allows for its luck.",
        ]
        return "\n\n".join(["\n".join(heading), *map(str, self.comparisons)])
