"""Do features, training on other pairs and the evidence scale help after costs?"""

from typing import Any

from btwizard.progress import progress
from btwizard.studies.runs import ScoredSignals
from btwizard.studies.setup import StudySetup
from btwizard.studies.tables import Comparison, Study, StudyRow, gain_over_first, usual_columns

SYMBOLS = ("EURUSD", "USDJPY")
LEARNERS = {"MLP": "mlp", "Transformer": "transformer", "FinAgent": "finagent"}
MAJORS = ("EURUSD", "USDJPY", "GBPUSD", "AUDUSD", "USDCAD", "USDCHF", "NZDUSD")


def design(symbol: str) -> dict[str, dict[str, Any]]:
    """Each form's settings. The first has the defaults."""
    other = next(major for major in MAJORS if major != symbol)
    forms: dict[str, dict[str, Any]] = {
        "Features": {"features": ["change", "range", "rsi:14", "volatility:20", f"{other}.change"]},
        "Pooled": {"train_on": MAJORS},
        "Evidence": {"scale": "evidence"},
    }
    together = {key: value for settings in forms.values() for key, value in settings.items()}
    return {"Plain": {}, **forms, "All three": together}


def study(setup: StudySetup) -> Study:
    return compare_forms(setup, LEARNERS, design(setup.spec.symbol))


def compare_forms(setup: StudySetup, learners: dict[str, str], forms: dict[str, dict[str, Any]]) -> Study:
    """Each learner in each form, against the first."""
    test, comparisons = setup.long_test, []
    columns = usual_columns("long", setup) | {"Sharpe of the gain, 95%": gain_over_first("long", setup)}
    del columns["Sharpe"]
    with progress("Forms", len(learners) * len(forms) * len(setup.seeds)) as advance:
        for title, kind in learners.items():
            rows = []
            for label, settings in forms.items():
                runs = [scored.trade(test) for scored in ScoredSignals.each_seed(setup, {kind: settings})]
                rows.append(StudyRow(label, {"long": runs}))
                advance(len(runs))
            comparisons.append(Comparison(f"{title}, {test}", columns, rows))
    return Study(setup, comparisons)
