"""Does the transformer's tuned result last? The article's two months, then a long walk-forward test."""

from collections.abc import Callable
from datetime import timedelta

from btwizard.progress import progress
from btwizard.search.dates import DateRange
from btwizard.studies.runs import ScoredSignals, SeedResult, Signals, run_buy_and_hold
from btwizard.studies.setup import StudySetup, months_after
from btwizard.studies.tables import Comparison, Study, StudyRow, usual_columns
from btwizard.studies.walk_forward import compare_walk_forward

SYMBOLS = ("USDJPY",)
FORMS: dict[str, Signals] = {
    "Article's form": {"transformer": {"preset": "article"}},
    "Default form": {"transformer": {}},
}
LEARNING_YEARS = 4


def study(setup: StudySetup) -> Study:
    long_forms = {
        f"{label}, {way}": (signals, frozen)
        for label, signals in FORMS.items()
        for way, frozen in (("frozen", True), ("still learning", False))
    }
    with progress("Transformer", 3 * len(FORMS) * len(setup.seeds)) as advance:
        return Study(setup, [*_two_months(setup, advance), compare_walk_forward(setup, long_forms, advance)])


def _two_months(whole: StudySetup, advance: Callable[[int], None]) -> list[Comparison]:
    start = whole.last_years(1).first
    tuning = DateRange(start, months_after(start, 5) - timedelta(days=1))
    test = DateRange(months_after(start, 5), months_after(start, 7))
    setup = whole.within(DateRange(whole.last_years(LEARNING_YEARS).first, test.last))
    tuned, tested = [], []
    for label, signals in FORMS.items():
        runs: dict[str, list[SeedResult]] = {"tuned": [], "frozen": [], "still learning": []}
        both = (ScoredSignals.each_seed(setup, signals, frozen) for frozen in (None, test))
        for scored, frozen in zip(*both, strict=True):
            thresholds = scored.tune(tuning)
            runs["tuned"].append(scored.trade(tuning, **thresholds))
            runs["frozen"].append(frozen.trade(test, **thresholds))
            runs["still learning"].append(scored.trade(test, **thresholds))
            advance(1)
        tuned.append(StudyRow(label, {"tuning": runs.pop("tuned")}))
        tested += [StudyRow(f"{label}, {way}", {"test": seed_runs}) for way, seed_runs in runs.items()]
    tables = (("Thresholds optimised on", "tuning", tuning, tuned), ("Then tested on", "test", test, tested))
    return [
        Comparison(
            f"{title} {period}",
            usual_columns(name, setup),
            [*forms, StudyRow("Buy and hold", {name: [run_buy_and_hold(setup, period)]})],
        )
        for title, name, period, forms in tables
    ]
