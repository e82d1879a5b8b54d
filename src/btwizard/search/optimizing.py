"""`btwizard optimize`, from Python."""

from datetime import date
from statistics import fmean
from typing import Any, Unpack

from btwizard.analysis.result import Result
from btwizard.assembly import Strategy
from btwizard.errors import WizardError
from btwizard.search.batching import traded_rows
from btwizard.search.dates import DateRange, hold_back
from btwizard.search.outcomes import FORWARD_PASSES, Optimization, ranked
from btwizard.search.searcher import Searcher, Tried
from btwizard.search.session import SearchOptions, Session, spec_of
from btwizard.search.significance import assess_luck
from btwizard.search.space import Ranges, Space, usual_ranges


def optimize(
    strategy: Strategy = None,
    ranges: Ranges = None,
    *,
    forward: str | date | None = None,
    **options: Unpack[SearchOptions],
) -> Optimization:
    """Find the best settings, and say whether they are more than luck.

    `forward` holds back the last half, third or quarter of the period, or all from a date, as a test.
    """
    space = space_of(strategy, ranges, options)
    if options.get("freeze") and forward is None:
        raise WizardError("Freezing stops the learners where the forward test starts, so give --forward too.")
    with Session(options) as session:
        searcher = Searcher(session, space)
        choosing, testing = (searcher.whole, None) if forward is None else hold_back(searcher.whole, forward)
        searcher.freeze_from(testing)
        if testing:
            traded_rows(searcher.market, testing)
        with session.showing("Searching", searcher.method.passes):
            tried = searcher.search(choosing)
        if tried.best is None:
            raise WizardError(tried.why_none())
        best = searcher.winner(tried, tried.best, other_paths=True)
        tested = _test_forward(searcher, tried, testing) if testing else {}
        result = Optimization(
            space=space,
            method=searcher.method.name,
            **session.header(*_path_notes(best.result)),
            best=best,
            luck=assess_luck(best.result, tried.passes.blocks, session.jobs),
            min_trades=tried.min_trades,
            points=tried.passes.points,
            statistics=tried.passes.statistics,
            fitness=tried.fitness,
            **tested,
        )
        del tried
        session.deliver(result)
    return result


def space_of(strategy: Strategy, ranges: Ranges, options: SearchOptions) -> Space:
    spec = spec_of(strategy, options)
    return Space.of(spec, ranges or usual_ranges(strategy, options.get("modules"), options.get("settings")))


def _path_notes(winner: Result) -> list[str]:
    if not (profits := winner.luck.path_profits):
        return []
    return [
        f"A search also picks what suits this run's random paths inside bars. On {len(profits) - 1} other"
        f" path seeds, the winner's profit averages {fmean(profits[1:]):+,.2f}, against {profits[0]:+,.2f}."
    ]


def _test_forward(searcher: Searcher, tried: Tried, period: DateRange) -> dict[str, Any]:
    rows = ranked(tried.fitness)[:FORWARD_PASSES]
    points = tried.passes.points[rows]
    with searcher.session.showing("Testing forward", len(rows)):
        statistics = searcher.retry(points, period)
    result = searcher.trade(points[0].tolist(), period, statistics[0], doubts=True)
    return {"forward": result, "forward_rows": rows, "forward_statistics": statistics}
