"""`btwizard scout`, from Python."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from btwizard.analysis.findings import path_finding
from btwizard.assembly import Strategy
from btwizard.errors import WizardError
from btwizard.market.instrument import find_instrument
from btwizard.market.loading import names_a_source
from btwizard.search.dates import DateRange, hold_back
from btwizard.search.outcomes import Candidate, Scouting
from btwizard.search.searcher import Searcher
from btwizard.search.session import SearchOptions, Session, spec_of
from btwizard.search.significance import Luck, distinct_trials, overfitting, with_interval
from btwizard.search.space import Ranges, Space
from btwizard.search.tasks import block_sums
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.statistics import as_table

MAJORS = ("EURUSD", "USDJPY", "GBPUSD", "USDCHF", "AUDUSD", "USDCAD", "NZDUSD")
MAX_CANDIDATES = 1000
_SLOT = "{symbol}"


def scout(
    strategy: Strategy = None,
    ranges: Ranges = None,
    *,
    symbols: Sequence[str] | str | None = None,
    seeds: Sequence[int] | int = 1,
    forward: str | date = "half",
    **options: Unpack[SearchOptions],
) -> Scouting:
    """Try one strategy on many symbols and seeds, and rank them on the `forward` part of the period.

    With `ranges`, each has its settings chosen on the part before. A number of `seeds` counts up from the
    strategy's own. `data` is a source, or a file's name with `{symbol}` in it.
    """
    if options.get("votes"):
        raise WizardError("Ready votes belong to one symbol and seed, so a scout can't use them.")
    space = Space.of(spec_of(strategy, options), ranges)
    for key in {"symbol", "seed", "data"} & {axis.key for axis in space.axes}:
        raise WizardError(f"A scout can't search '{key}'. Give --symbols and --seeds.")
    specs = candidate_specs(space.spec, symbols, seeds)
    with Session(options) as session:
        searchers = _searchers(session, space, specs)
        shared = DateRange(
            max(own.whole.first for own in searchers), min(own.whole.last for own in searchers)
        )
        if shared.first >= shared.last:
            raise WizardError("The symbols' prices have no period in common.")
        test, method = hold_back(shared, forward)[1], searchers[0].method
        with session.showing("Scouting", len(searchers) * method.passes):
            # Each is let go when it is done, and its scores with it.
            found = [_try(searchers.pop(0), test) for _ in specs]
        candidates, luck = _rank(session, [own for own in found if isinstance(own, Candidate)], found)
        cautions = [path_finding(own.result) for own in candidates if own.result.bars.close_only]
        header = session.header(*(own for own in found if isinstance(own, str)), *cautions[:1])
        result = Scouting(
            space=space, method=method.name, **header, candidates=candidates, test=test, luck=luck
        )
        session.deliver(result)
    return result


def candidate_specs(
    spec: StrategySpec, symbols: Sequence[str] | str | None, seeds: Sequence[int] | int
) -> list[StrategySpec]:
    """The strategy on each symbol and seed."""
    data = str(spec.data) if isinstance(spec.data, str | Path) else ""
    has_many = _SLOT in data or (bool(data) and names_a_source(data))
    if symbols is None:
        symbols = MAJORS if has_many and not spec.given.get("instrument") else [spec.symbol]
    named = symbols.replace(",", " ").split() if isinstance(symbols, str) else symbols
    names = list(dict.fromkeys(find_instrument(name, spec.given.get("instrument")).symbol for name in named))
    if len(names) > 1 and not has_many:
        raise WizardError(
            f"Those prices are one symbol's. Name a file for each, as in --data 'bars/{_SLOT}.csv'."
        )
    seeds = range(spec.seed, spec.seed + seeds) if isinstance(seeds, int) else list(dict.fromkeys(seeds))
    if not 1 <= len(names) * len(seeds) <= MAX_CANDIDATES:
        raise WizardError(
            f"A scout takes 1 to {MAX_CANDIDATES:,} symbols and seeds, not {len(names) * len(seeds):,}."
        )
    return [
        spec.with_settings(
            {"symbol": name, "seed": seed, "data": data.replace(_SLOT, name) if _SLOT in data else spec.data}
        )
        for name in names
        for seed in seeds
    ]


def _searchers(session: Session, space: Space, specs: Sequence[StrategySpec]) -> list[Searcher]:
    """Each symbol's bars are read once, and all of them before any slow work."""
    searchers: list[Searcher] = []
    for spec in specs:
        same = searchers and searchers[-1].space.spec.symbol == spec.symbol
        searchers.append(Searcher(session, replace(space, spec=spec), searchers[-1].market if same else None))
    return searchers


def _try(searcher: Searcher, test: DateRange) -> Candidate | str:
    """Or why there is none."""
    spec = searcher.space.spec
    searcher.freeze_from(test)
    tried = searcher.search(hold_back(searcher.whole, test.first)[0])
    row = tried.best if searcher.space.axes else 0
    if row is None:
        return f"{spec.symbol} with seed {spec.seed} is left out. {tried.why_none()}"
    winner = searcher.winner(tried, row)
    result = searcher.trade(tried.passes.points[row].tolist(), test)
    return Candidate(winner.spec, winner.settings, as_table(winner.result.statistics), result, None)


def _rank(
    session: Session, candidates: list[Candidate], found: Sequence[Any]
) -> tuple[list[Candidate], Luck]:
    """Every candidate counts as an independent trial, which errs on the side of doubt."""
    if not candidates:
        raise WizardError(f"No candidate has a winner. {found[-1]}")
    results, criterion = [own.result for own in candidates], session.criterion
    statistics = np.array([result.statistics for result in results], float)
    fitness = criterion.fitness(
        statistics, criterion.fewest_trades(max(own.statistics.trades for own in results))
    )
    blocks = np.array([block_sums(own.spec.account.deposit, own.ledger.equities) for own in results])
    trials = distinct_trials(blocks)
    pbo = overfitting(blocks, trials)
    lucks = [Luck.of(result, len(trials), len(trials), pbo) for result in results]
    order = np.argsort(-fitness, kind="stable").tolist()
    ranked = [
        replace(
            candidates[row], result=with_interval(results[row]), deflated_sharpe=lucks[row].deflated_sharpe
        )
        for row in order
    ]
    return ranked, lucks[order[0]]
