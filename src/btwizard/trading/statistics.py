"""Every statistic of a run, worked out once for both engines. NaN is undefined."""

import math
from collections.abc import MutableSequence, Sequence
from typing import NamedTuple

import numpy as np

from btwizard.arrays import Floats
from btwizard.trading.records import Counts, Position
from btwizard.trading.rule import rule

BLOCKS = 16


class Statistics(NamedTuple):
    """Money is in the account's currency. Losses are negative; drawdowns and costs paid are positive."""

    net_profit: float
    final_balance: float
    return_percent: float
    gross_profit: float
    gross_loss: float
    profit_factor: float
    expected_payoff: float
    recovery_factor: float
    sharpe: float
    sortino: float
    calmar: float
    annual_return_percent: float
    volatility_percent: float
    equity_drawdown: float
    equity_drawdown_percent: float
    equity_drawdown_absolute: float
    balance_drawdown: float
    balance_drawdown_percent: float
    balance_drawdown_absolute: float
    ahpr: float
    ghpr: float
    lr_correlation: float
    lr_standard_error: float
    z_score: float
    trades: float
    wins: float
    losses: float
    long_trades: float
    short_trades: float
    win_percent: float
    long_win_percent: float
    short_win_percent: float
    largest_win: float
    largest_loss: float
    mean_win: float
    mean_loss: float
    most_wins_in_a_row: float
    most_losses_in_a_row: float
    mean_bars_held: float
    most_bars_held: float
    mean_mfe: float
    mean_mae: float
    exposure_percent: float
    lowest_margin_level_percent: float
    spread_paid: float
    commission_paid: float
    swap_paid: float
    slippage_paid: float
    orders_placed: float
    orders_filled: float
    orders_expired: float
    orders_cancelled: float
    orders_refused_margin: float
    orders_refused_size: float
    path_dependent_trades: float
    bars: float


COUNTED = frozenset(
    name
    for name in Statistics._fields
    if name.startswith(("orders_", "most_")) or name.endswith(("trades", "wins", "losses", "bars"))
)


class Curves(NamedTuple):
    """A value a bar."""

    equity: Sequence[float]
    trough: Sequence[float]
    margin: Sequence[float]


def as_table(statistics: Sequence[float]) -> dict[str, float | int | None]:
    """The statistics by name, with counts as whole numbers and None where undefined."""
    return {
        name: None
        if not math.isfinite(value)
        else int(value)
        if name in COUNTED
        else round(float(value), 10) + 0.0
        for name, value in zip(Statistics._fields, statistics, strict=True)
    }


def bar_returns(deposit: float, equities: Sequence[float]) -> Floats:
    return np.array(list(map(bar_return, [deposit, *equities[:-1]], equities)))


@rule
def measure(
    deposit: float,
    bars_per_year: float,
    curves: Curves,
    trades: Sequence[Position],
    counts: Counts,
    blocks: MutableSequence[float],
) -> Statistics:
    """`blocks` receives the sums of the bar returns in `BLOCKS` stretches, then the sums of their squares."""
    bars, count = len(curves.equity), float(len(trades))
    mean, deviation, downside = _returns(deposit, curves.equity, blocks)
    fall, fall_share, lowest = _equity_falls(deposit, curves)
    exposed, margin_level = _margin_use(curves)
    wins, losses, longs, long_wins, won, lost, largest_win, largest_loss = _outcomes(trades)
    held, most_held, guessed, mfe, mae, spread, commission, swap, slippage = _holdings(trades)
    win_run, loss_run, runs = _streaks(trades)
    balance_fall, balance_fall_share, lowest_balance, growth = _balance_falls(deposit, trades)
    correlation, standard_error = _balance_line(trades)
    net, root_year = won + lost, math.sqrt(bars_per_year)
    multiple = max(1 + net / deposit, 0.0)
    annual = math.expm1(min(math.log(multiple) * bars_per_year / bars, 700.0)) if multiple > 0 else -1.0
    mean_growth = multiple ** (1 / count) if count > 0 and multiple > 0 else math.nan
    return Statistics(
        net_profit=net,
        final_balance=deposit + net,
        return_percent=100 * net / deposit,
        gross_profit=won,
        gross_loss=lost,
        profit_factor=_ratio(won, -lost),
        expected_payoff=_ratio(net, count),
        recovery_factor=_ratio(net, fall),
        sharpe=_ratio(mean, deviation) * root_year,
        sortino=_ratio(mean, downside) * root_year,
        calmar=_ratio(annual, fall_share),
        annual_return_percent=100 * annual,
        volatility_percent=100 * deviation * root_year,
        equity_drawdown=fall,
        equity_drawdown_percent=100 * fall_share,
        equity_drawdown_absolute=deposit - lowest,
        balance_drawdown=balance_fall,
        balance_drawdown_percent=100 * balance_fall_share,
        balance_drawdown_absolute=deposit - lowest_balance,
        ahpr=_ratio(growth, count),
        ghpr=mean_growth,
        lr_correlation=correlation,
        lr_standard_error=standard_error,
        z_score=_z_score(wins, losses, runs),
        trades=count,
        wins=wins,
        losses=losses,
        long_trades=longs,
        short_trades=count - longs,
        win_percent=100 * _ratio(wins, count),
        long_win_percent=100 * _ratio(long_wins, longs),
        short_win_percent=100 * _ratio(wins - long_wins, count - longs),
        largest_win=_given(largest_win, wins),
        largest_loss=_given(largest_loss, losses),
        mean_win=_ratio(won, wins),
        mean_loss=_ratio(lost, losses),
        most_wins_in_a_row=win_run,
        most_losses_in_a_row=loss_run,
        mean_bars_held=_ratio(held, count),
        most_bars_held=_given(most_held, count),
        mean_mfe=_ratio(mfe, count),
        mean_mae=_ratio(mae, count),
        exposure_percent=100 * exposed / bars,
        lowest_margin_level_percent=100 * margin_level,
        spread_paid=spread,
        commission_paid=commission,
        swap_paid=swap,
        slippage_paid=slippage,
        orders_placed=float(counts.placed),
        orders_filled=float(counts.filled),
        orders_expired=float(counts.expired),
        orders_cancelled=float(counts.cancelled),
        orders_refused_margin=float(counts.refused_margin),
        orders_refused_size=float(counts.refused_size),
        path_dependent_trades=guessed,
        bars=float(bars),
    )


@rule
def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else math.nan


@rule
def _given(value: float, cases: float) -> float:
    return value if cases > 0 else math.nan


@rule
def bar_return(before: float, after: float) -> float:
    """An account can lose no more than everything, and a ruined one has no returns."""
    return max(after / before - 1, -1.0) if before > 0 else 0.0


@rule
def _returns(
    deposit: float, equity: Sequence[float], blocks: MutableSequence[float]
) -> tuple[float, float, float]:
    """The mean, sample deviation and downside deviation of the bar returns."""
    bars = len(equity)
    total = squares = downside = 0.0
    for block in range(BLOCKS):
        start, stop = block * bars // BLOCKS, (block + 1) * bars // BLOCKS
        sums = _sum_returns(equity[start - 1] if start else deposit, equity[start:stop])
        blocks[block], blocks[BLOCKS + block] = sums[0], sums[1]
        total, squares, downside = total + sums[0], squares + sums[1], downside + sums[2]
    if bars < 2:
        return total, math.nan, math.nan
    variance = max(squares - total * total / bars, 0.0) / (bars - 1)
    return total / bars, math.sqrt(variance), math.sqrt(downside / (bars - 1))


@rule
def _sum_returns(before: float, equity: Sequence[float]) -> tuple[float, float, float]:
    """The sums of the returns, of their squares, and of the squares of those below zero."""
    total = bar_return(before, equity[0]) if len(equity) else 0.0
    squares, downside = total * total, min(total, 0.0) * total
    for row in range(len(equity) - 1):
        change = bar_return(equity[row], equity[row + 1])
        total += change
        squares += change * change
        downside += min(change, 0.0) * change
    return total, squares, downside


@rule
def _equity_falls(deposit: float, curves: Curves) -> tuple[float, float, float]:
    """The largest fall in money and as a share, from a close to a later trough, and the lowest trough."""
    peak = lowest = deposit
    fall = share = 0.0
    for row in range(len(curves.equity)):
        trough = curves.trough[row]
        fall, share, lowest = (
            max(fall, peak - trough),
            max(share, (peak - trough) / peak),
            min(lowest, trough),
        )
        peak = max(peak, curves.equity[row])
    return fall, share, lowest


@rule
def _margin_use(curves: Curves) -> tuple[float, float]:
    """The bars with a position, and the lowest margin level."""
    exposed, level = 0, math.inf
    for row in range(len(curves.margin)):
        margin = curves.margin[row]
        exposed += margin > 0
        if (curves.trough[row] < level * margin) & (margin > 0):
            level = curves.trough[row] / margin
    return float(exposed), level if exposed > 0 else math.nan


@rule
def _outcomes(trades: Sequence[Position]) -> tuple[float, ...]:
    wins = losses = longs = long_wins = 0
    won = lost = largest_win = largest_loss = 0.0
    for trade in trades:
        wins, losses = wins + (trade.profit > 0), losses + (trade.profit < 0)
        longs, long_wins = longs + (trade.side > 0), long_wins + ((trade.side > 0) & (trade.profit > 0))
        won, lost = won + max(trade.profit, 0.0), lost + min(trade.profit, 0.0)
        largest_win, largest_loss = max(largest_win, trade.profit), min(largest_loss, trade.profit)
    return float(wins), float(losses), float(longs), float(long_wins), won, lost, largest_win, largest_loss


@rule
def _holdings(trades: Sequence[Position]) -> tuple[float, ...]:
    held = most_held = guessed = 0
    mfe = mae = spread = commission = swap = slippage = 0.0
    for trade in trades:
        bars = trade.exit_row - trade.entry_row
        held, most_held, guessed = held + bars, max(most_held, bars), guessed + trade.guessed
        mfe, mae = mfe + trade.mfe, mae + trade.mae
        spread, commission = spread + trade.spread, commission + trade.commission
        swap, slippage = swap + trade.swap, slippage + trade.slippage
    return float(held), float(most_held), float(guessed), mfe, mae, spread, commission, swap, slippage


@rule
def _streaks(trades: Sequence[Position]) -> tuple[float, float, float]:
    """The longest runs of wins and of losses, and the number of runs. Even trades are passed over."""
    wins = losses = most_wins = most_losses = runs = 0
    for trade in trades:
        won, lost = int(trade.profit > 0), int(trade.profit < 0)
        runs += won * (wins == 0) + lost * (losses == 0)
        wins, losses = (wins + won) * (1 - lost), (losses + lost) * (1 - won)
        most_wins, most_losses = max(most_wins, wins), max(most_losses, losses)
    return float(most_wins), float(most_losses), float(runs)


@rule
def _z_score(wins: float, losses: float, runs: float) -> float:
    count, pairs = wins + losses, 2 * wins * losses
    if pairs <= count:
        return math.nan
    return (count * (runs - 0.5) - pairs) / math.sqrt(pairs * (pairs - count) / (count - 1))


@rule
def _balance_falls(deposit: float, trades: Sequence[Position]) -> tuple[float, float, float, float]:
    """As `_equity_falls`, and the sum of each balance over the one before."""
    balance = peak = lowest = deposit
    fall = share = growth = 0.0
    for trade in trades:
        growth += _ratio(balance + trade.profit, balance)
        balance += trade.profit
        peak, lowest = max(peak, balance), min(lowest, balance)
        fall, share = max(fall, peak - balance), max(share, (peak - balance) / peak)
    return fall, share, lowest, growth


@rule
def _balance_line(trades: Sequence[Position]) -> tuple[float, float]:
    """The correlation of the balance with the trade's number, and the standard error about that line."""
    count = len(trades)
    number = gain = total = squares = products = 0.0
    for trade in trades:
        number += 1
        gain += trade.profit
        total += gain
        squares += gain * gain
        products += gain * number
    spread_x = count * (count + 1.0) * (count + 2.0) / 12
    spread_y = max(squares - total * total / (count + 1), 0.0)
    together = products - total * count / 2
    if count < 2:
        return _ratio(together, math.sqrt(spread_x * spread_y)), math.nan
    unexplained = max(spread_y - together * together / spread_x, 0.0)
    return _ratio(together, math.sqrt(spread_x * spread_y)), math.sqrt(unexplained / (count - 1))
