"""Does regularising the perceptron matter? The article's experiment, then a longer test and larger nets."""

from typing import Any

from btwizard.progress import progress
from btwizard.studies.runs import ScoredSignals
from btwizard.studies.setup import StudySetup
from btwizard.studies.tables import (
    Comparison,
    Study,
    StudyRow,
    change_from_first,
    median,
    pooled_sharpe,
    quartiles,
)

Forms = dict[str, dict[str, Any]]

SYMBOLS = ("EURUSD",)
# The article's norms and lambda, for every regulariser alike.
COMMON = {"kind": "mlp", "l1_norm": "p1", "l2_norm": "frobenius", "lambda": 1e-3}
LARGE = {"window": 16, "layers": [64, 64]}
# For each preset: its own penalty, and the ends of the article's range of lambda.
PENALTIES = {"regressor": ("l2", (1e-5, 1e-2)), "classifier": ("l1", (1e-4, 1e-1))}
REGULARISERS = {
    "none": "No regulariser",
    "l1": "L1",
    "l2": "L2",
    "elastic_net": "Elastic net",
    "dropout": "Dropout",
}
NORMS = ("frobenius", "nuclear", "spectral", "minus_p2", "p1", "minus_p1", "inf", "minus_inf", "entrywise")


def design() -> dict[str, Forms]:
    """Each table's forms of the mlp. The first has no regulariser."""
    tables = {}
    for preset, (penalty, strengths) in PENALTIES.items():
        net, name = {**COMMON, "preset": preset}, REGULARISERS[penalty]
        forms: Forms = {label: {"regulariser": kind} for kind, label in REGULARISERS.items()}
        for strength in strengths:
            forms[f"{name}, lambda {strength:g}"] = {"regulariser": penalty, "lambda": strength}
        forms[f"{name}, uniform gradient"] = {"regulariser": penalty, "penalty_gradient": "uniform"}
        norms: Forms = {REGULARISERS["none"]: {"regulariser": "none"}}
        norms |= {f"{name}, {norm}": {"regulariser": penalty, f"{penalty}_norm": norm} for norm in NORMS}
        tables[f"The article's {preset}"] = {label: net | form for label, form in forms.items()}
        tables[f"The article's {preset}, by norm"] = {label: net | form for label, form in norms.items()}
        tables[f"A larger {preset}"] = {label: net | LARGE | form for label, form in forms.items()}
    return tables


def study(setup: StudySetup) -> Study:
    periods, tables = {"year": setup.last_years(1), "long": setup.long_test}, design()
    columns = {
        f"Profit from {periods['year'].first}": quartiles("year", "net_profit", "z,.0f"),
        f"Profit from {periods['long'].first}": quartiles("long", "net_profit", "z,.0f"),
        "Pooled Sharpe, 95%": pooled_sharpe("long", setup),
        "Hit %": median("long", "hit_percent", ".1f"),
        "Loss against none, %": change_from_first("long", "loss"),
        "Weight norm": median("long", "weight_norm", ".1f"),
    }
    with progress("Regularisation", sum(map(len, tables.values())) * len(setup.seeds)) as advance:

        def measured(label: str, settings: dict[str, Any]) -> StudyRow:
            runs: dict[str, list[Any]] = {name: [] for name in periods}
            for scored in ScoredSignals.each_seed(setup, {"mlp": settings}):
                for name, period in periods.items():
                    runs[name].append(scored.trade(period, stop_level=0))
                advance(1)
            return StudyRow(label, runs)

        comparisons = [
            Comparison(f"{title}, {setup.long_test}", columns, [measured(*form) for form in forms.items()])
            for title, forms in tables.items()
        ]
    return Study(setup, comparisons)
