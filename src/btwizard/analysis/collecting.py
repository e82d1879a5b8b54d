"""From a finished `WizardStrategy` to its result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from btwizard.analysis.basket_result import BasketResult
from btwizard.analysis.result import Halt, Result
from btwizard.engines.backtrader.symbol_feed import SymbolFeed
from btwizard.signal.vote import Votes
from btwizard.spec.markets import MarketData, clock_of
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.ledger import Ledger, SymbolLedger
from btwizard.trading.records import EXIT_REASONS
from btwizard.trading.statistics import Statistics, measure
from btwizard.trading.totals import add_up


def result_of(spec: StrategySpec, strategy: Any, votes: Sequence[Votes]) -> Result:
    """Each member's votes end with the rows of its bars."""
    machine, statistics = strategy.broker.machine, strategy.broker.statistics()
    feeds = {trader.feed.instrument.symbol: trader.feed for trader in strategy.symbol_traders}
    if spec.basket:
        members = zip(spec.basket, votes, strict=True)
        parts = {
            m.symbol: _part(m, feeds[m.symbol], own, len(feeds) == 1 and machine.ledger)
            for m, own in members
            if m.symbol in feeds
        }
        result = _basket(spec, parts, statistics, machine.ledger)
    else:
        result = _symbol(spec, strategy.symbol_feed, votes[0], statistics, machine.ledger)
    if not machine.account.halted:
        return result
    halt = Halt(EXIT_REASONS[machine.account.halted], result.bars.labels()[machine.account.halted_row])
    return replace(result, halt=halt)


def _symbol(
    spec: StrategySpec, feed: SymbolFeed, votes: Votes, statistics: Statistics, ledger: Ledger
) -> Result:
    bars, priced = feed.bars.select(slice(feed.first_row, None)), feed.priced
    levels = np.array(feed.levels) / 10**spec.instrument.digits
    levels[~np.isfinite(levels) | (levels <= 0)] = np.nan
    entries, exits = ([getattr(trade, row) for trade in ledger.trades] for row in ("entry_row", "exit_row"))
    nights = np.cumsum([priced.nights, priced.nights * ~priced.interest_known], axis=1)
    return Result(
        spec,
        bars,
        votes.select(slice(len(votes.time) - len(bars), None)),
        statistics,
        ledger,
        [*feed.book.ledger.entries.values()],
        levels,
        feed.first_row,
        priced.fine_bars,
        priced.terms.bridged,
        priced.swap_a_night,
        *(nights[:, exits] - nights[:, entries]).sum(axis=1).tolist(),
    )


def _part(spec: StrategySpec, feed: SymbolFeed, votes: Votes, whole: Any) -> Result:
    """`whole` is the account's ledger, if no other symbol had bars."""
    deposit = spec.account.deposit
    ledger = whole or _own_ledger(feed.book.ledger, deposit, len(feed.priced))
    statistics = measure(*add_up(ledger, deposit), feed.book.counts, feed.priced.bars_per_year)
    return _symbol(spec, feed, votes, statistics, ledger)


def _own_ledger(own: SymbolLedger, deposit: float, rows: int) -> Ledger:
    closed, played = np.zeros(rows), np.zeros((rows, 3))
    np.add.at(closed, [trade.exit_row for trade in own.trades], [trade.profit for trade in own.trades])
    played[[*own.parts]] = np.reshape([*own.parts.values()], (-1, 3))
    profits, falls, margins = played.T
    equities = deposit + closed.cumsum() + profits
    troughs = np.minimum(np.append(deposit, equities[:-1]) - falls, equities)
    return Ledger(own.trades, equities.tolist(), troughs.tolist(), margins.tolist())


def _basket(spec: StrategySpec, parts: dict[str, Result], statistics: Statistics, ledger: Ledger) -> Result:
    each = [*parts.values()]
    clock, trades = clock_of([MarketData(part.bars, 0) for part in each]).bars, []
    for part in each:
        rows = clock.time.searchsorted(part.bars.time).tolist()
        trades += [
            replace(t, entry_row=rows[t.entry_row], exit_row=rows[t.exit_row]) for t in part.ledger.trades
        ]
    return BasketResult(
        spec,
        clock,
        Votes(spec.signals, clock.time, {}),
        statistics,
        replace(ledger, trades=sorted(trades, key=lambda trade: trade.exit_row)),
        entries=[],
        levels=np.full((len(clock), 2), np.nan),
        warm_up_bars=min(part.warm_up_bars for part in each),
        fine_bars=max(part.fine_bars for part in each),
        bridged=any(part.bridged for part in each),
        nights_held=sum(part.nights_held for part in each),
        nights_without_interest=sum(part.nights_without_interest for part in each),
        parts=parts,
    )
