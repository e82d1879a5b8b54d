"""`btwizard walkforward`, from Python."""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple, Unpack

import numpy as np

from btwizard.analysis.deflation import SharpeEstimate
from btwizard.analysis.result import Result
from btwizard.assembly import Strategy
from btwizard.engines.backtrader.pilot import SettingsWindow
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.errors import WizardError
from btwizard.search.axes import Role
from btwizard.search.dates import DateRange, windows
from btwizard.search.optimizing import space_of
from btwizard.search.outcomes import WalkForward, Window
from btwizard.search.searcher import Searcher
from btwizard.search.session import SearchOptions, Session
from btwizard.search.significance import Luck, assess_luck, with_interval
from btwizard.search.space import Point, Ranges
from btwizard.signal.composition import GROUP, CommonSettings, Composition, Voter
from btwizard.signal.contract import Scores
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.trading.pricing import bars_per_year
from btwizard.trading.statistics import as_table

_CHOSEN = "chosen"


class _Pick(NamedTuple):
    point: Point | None
    in_sample: dict[str, Any] | None = None
    luck: Luck | None = None
    why_none: str = ""


def walkforward(
    strategy: Strategy = None,
    ranges: Ranges = None,
    *,
    train: str | int | None = None,
    test: str | int | None = None,
    anchored: bool = False,
    doubts: bool = True,
    **options: Unpack[SearchOptions],
) -> WalkForward:
    """Choose settings on each training window, and trade the window after it, all on one account.

    `train` and `test` are lengths such as "3y" and "6m", or numbers of bars. Anchored training always starts
    at the first bar. `doubts=False` leaves out each window's luck figures and its rerun on backtrader.
    """
    space = space_of(strategy, ranges, options)
    for axis in space.axes:
        if axis.role == Role.ENVIRONMENT and axis.key != "seed":
            raise WizardError(
                f"A walk-forward trades one account on one market, so it can't search {axis.key}."
            )
    with Session(options) as session:
        searcher = Searcher(session, space)
        trains, tests = zip(
            *windows(searcher.market.bars, searcher.whole, train, test, anchored), strict=True
        )
        with session.showing("Walking forward", len(tests) * searcher.method.passes):
            picks = [_pick(searcher, period, doubts) for period in trains]
        points = [pick.point for pick in picks if pick.point is not None]
        if not points:
            raise WizardError(f"No window has a winner. {picks[-1].why_none}")
        account = _trade(searcher, picks, tests, points[0])
        pbos = [pick.luck.pbo for pick in picks if pick.luck and pick.luck.pbo is not None]
        result = WalkForward(
            space=space,
            method=searcher.method.name,
            **session.header(),
            windows=[
                Window(
                    training,
                    testing,
                    None if pick.point is None else space.settings_at(pick.point),
                    pick.in_sample,
                    _figures(account, testing),
                    pick.luck,
                )
                for training, testing, pick in zip(trains, tests, picks, strict=True)
            ],
            result=with_interval(account) if doubts else account,
            anchored=anchored,
            luck=Luck.of(account, 1, 1, fmean(pbos) if pbos else None),
            latest=space.spec_at(points[-1]),
        )
        session.deliver(result)
    return result


def _pick(searcher: Searcher, period: DateRange, doubts: bool) -> _Pick:
    tried = searcher.search(period)
    if (row := tried.best) is None:
        return _Pick(None, why_none=tried.why_none())
    luck = (
        assess_luck(searcher.winner(tried, row).result, tried.passes.blocks, searcher.session.jobs)
        if doubts
        else None
    )
    return _Pick(tried.passes.points[row].tolist(), as_table(tried.passes.statistics[row].tolist()), luck)


def _trade(searcher: Searcher, picks: Sequence[_Pick], tests: Sequence[DateRange], point: Point) -> Result:
    """A position or an order that outlives its window is managed by the next window's settings."""
    stints, ballots = [], []
    for pick, period in zip(picks, tests, strict=True):
        point = point if pick.point is None else pick.point
        searcher.freeze_from(period)
        (_, first_row), signals = searcher.signals(point, period, to_end=True)
        spec = searcher.space.spec_at(point)
        closed = {"threshold_open": math.inf} if pick.point is None else {}
        stints.append(
            SettingsWindow(
                signals, spec.orders.model_copy(update=closed), spec.money, spec.trailing, first_row
            )
        )
        ballots.append(signals)
    spec = searcher.space.spec.with_settings({"from": tests[0].first, "to": tests[-1].last})
    bars = searcher.market.bars
    strategy = run_strategy(spec, bars, stints[0].first_row, stints)
    edges = [*(stint.first_row for stint in stints), len(bars)]
    pieces = [
        (signals.votes() if isinstance(signals, Ensemble) else signals).select(slice(first, stop))
        for signals, first, stop in zip(ballots, edges, edges[1:], strict=False)
    ]
    return Result.of(spec, strategy, _end_to_end(pieces))


def _end_to_end(pieces: Sequence[Votes]) -> Votes:
    """The votes as they were traded. If the signals' settings changed on the way, they form one group."""
    time, signals = np.concatenate([piece.time for piece in pieces]), pieces[0].composition
    if all(piece.composition == signals for piece in pieces):
        return Votes(
            signals,
            time,
            {name: Scores.join([own.scores[name] for own in pieces]) for name in pieces[0].scores},
        )
    vote, veto = (np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("vote", "veto"))
    scores = {_CHOSEN: Scores(np.maximum(vote, 0), np.maximum(-vote, 0) + 0.0, veto)}
    for name in dict.fromkeys(
        [*(voter.name for voter in signals.signals()), *(key for own in pieces for key in own.scores)]
    ):
        parts = [own.scores.get(name) or Scores.silent(len(own.time)) for own in pieces]
        scores[f"{_CHOSEN}.{name}"] = Scores.join([replace(part, diagnostics={}) for part in parts])
    return Votes(Composition((Voter(_CHOSEN, GROUP, CommonSettings(), {}, signals),)), time, scores)


def _figures(account: Result, period: DateRange) -> dict[str, Any]:
    """By equity, so that a position across two windows gives each its own part."""
    rows, equities = period.rows(account.bars), [account.spec.account.deposit, *account.ledger.equities]
    before, after = equities[rows.start], equities[rows.stop]
    estimate = SharpeEstimate.of(account.returns[rows])
    return {
        "net_profit": round(after - before, 8) + 0.0,
        "return_percent": round(100 * (after / before - 1), 8) if before > 0 else None,
        "sharpe": estimate
        and estimate.sharpe * math.sqrt(bars_per_year(account.bars.time[rows], account.bars.period)),
        "trades": sum(rows.start <= trade.exit_row < rows.stop for trade in account.ledger.trades),
        "bars": rows.stop - rows.start,
    }
