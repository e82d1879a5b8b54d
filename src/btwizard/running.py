"""From a strategy to its bars, its votes and its result."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from btwizard.engines.backtrader.feed import BarsFeed
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.market.loading import load_bars
from btwizard.results.result import Result
from btwizard.signal.panel import Panel
from btwizard.signal.scoring import score_bars
from btwizard.signal.vote import Votes
from btwizard.storage import check_writable
from btwizard.strategy.assembly import Options, Strategy, assemble
from btwizard.strategy.spec import StrategySpec


class Market(NamedTuple):
    bars: Bars
    """All of them up to the period's end."""
    first_row: int
    """Where trading starts."""


def load_market(spec: StrategySpec, fewest: int = 2) -> Market:
    bars = load_bars(spec.data, spec.instrument, spec.read, since=spec.start, until=spec.end)
    rows = bars.rows_between(spec.start, spec.end)
    period = f"from {spec.start or 'the start'} to {spec.end or 'the end'}"
    if rows.start == rows.stop:
        last = (
            f"the last one before that in {bars.source} is {bars.labels()[-1]}"
            if len(bars)
            else "there are none"
        )
        raise WizardError(f"The period is empty: there are no bars {period}; {last}.")
    if rows.stop - rows.start < fewest:
        raise WizardError(
            f"Too few bars: {rows.stop - rows.start} {period}, and at least {fewest} are needed."
        )
    return Market(bars, rows.start)


def score_market(
    spec: StrategySpec,
    market: Market,
    *,
    freeze: bool = False,
    load: Path | None = None,
    save: Path | None = None,
) -> Votes:
    """A row for each of the market's bars, those before the period too."""
    return score_bars(
        spec.signals,
        market.bars,
        spec.context,
        data=spec.data,
        reading=spec.read,
        first_row=market.first_row,
        freeze=freeze,
        load=load,
        save=save,
    )


def trade_market(
    spec: StrategySpec, market: Market, signals: Votes | Panel, *, doubts: bool = True
) -> Result:
    """One backtest on backtrader, on ready votes or a prepared panel."""
    strategy = run_strategy(spec, *market, signals)
    votes = signals if isinstance(signals, Votes) else signals.votes()
    result = Result.of(spec, strategy, votes)
    if not doubts:
        return result
    # It imports numba, which takes longer than a short backtest does.
    from btwizard.results.doubts import examine

    return replace(result, doubts=examine(result, market.bars, votes, strategy.lane.tape))


def backtest(
    strategy: Strategy = None,
    *,
    save: Path | str | None = None,
    load: Path | str | None = None,
    freeze: bool = False,
    doubts: bool = True,
    **options: Unpack[Options],
) -> Result:
    """What `btwizard run` does. `doubts=False` leaves out the other path seeds and the tests of luck."""
    spec = assemble(strategy, **options)
    if save is not None:
        check_writable(Path(save))
    market = load_market(spec)
    panel = spec.panel()
    panel.prepare(market.bars, first_row=market.first_row, freeze=freeze, load=Path(load) if load else None)
    result = trade_market(spec, market, panel, doubts=doubts)
    if save is not None:
        panel.save(save)
    return replace(result, frozen=freeze, loaded=str(load) if load else None)


def score(
    strategy: Strategy = None,
    *,
    save: Path | str | None = None,
    load: Path | str | None = None,
    freeze: bool = False,
    **options: Unpack[Options],
) -> Votes:
    """What `btwizard scores` does. Give the votes to `WizardStrategy`, or to `scores_frame` for a table."""
    spec = assemble(strategy, **options)
    market = load_market(spec, fewest=1)
    paths = {key: Path(path) for key, path in (("save", save), ("load", load)) if path}
    return score_market(spec, market, freeze=freeze, **paths).select(slice(market.first_row, None))


def feed(
    symbol: str = "EURUSD",
    data: Any = "ecb",
    start: date | str | None = None,
    end: date | str | None = None,
    settings: Mapping[str, Any] | None = None,
) -> BarsFeed:
    """A checked and repaired backtrader feed. It begins at `start`, and signals warm up on the bars before.

    `settings` takes the keys of `[read]` and `[instrument]`, such as `{"read.timeframe": "D1"}`.
    """
    if not isinstance(symbol, str):
        raise WizardError('Give the symbol first and the prices second, as in feed("EURUSD", frame).')
    spec = assemble(symbol=symbol, data=data, start=start, end=end, settings=settings)
    bars, first_row = load_market(spec)
    return BarsFeed(bars, spec.instrument, first_row, spec.data)
