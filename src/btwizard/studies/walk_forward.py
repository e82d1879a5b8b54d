"""Several strategies through the same walk-forward test, beside buy and hold."""

from collections.abc import Callable, Mapping

from btwizard.studies.runs import ScoredSignals, Signals, run_buy_and_hold
from btwizard.studies.setup import StudySetup
from btwizard.studies.tables import Comparison, StudyRow, usual_columns


def compare_walk_forward(
    setup: StudySetup, forms: Mapping[str, tuple[Signals, bool]], advance: Callable[[int], None]
) -> Comparison:
    """Each form has its signals, and whether they stop learning when the test begins."""
    test, rows = setup.long_test, []
    for label, (signals, frozen) in forms.items():
        runs = []
        for scored in ScoredSignals.each_seed(setup, signals, test if frozen else None):
            runs.append(scored.walk_forward())
            advance(1)
        rows.append(StudyRow(label, {"long": runs}))
    rows.append(StudyRow("Buy and hold", {"long": [run_buy_and_hold(setup, test)]}))
    return Comparison(f"Walk-forward, {test}", usual_columns("long", setup), rows)
