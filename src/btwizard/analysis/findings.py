"""A result in sentences, for the summary and the report alike."""

import math
from collections.abc import Iterator
from datetime import date

import numpy as np

from btwizard.analysis.result import FEWEST_BARS, LuckTests, Result, has_few_trades
from btwizard.learning.skill import record_line
from btwizard.market.bars import Bars
from btwizard.market.inspection import long_gaps
from btwizard.market.instrument import ROLLOVER_SPREADS
from btwizard.market.policy_rates import policy_rate
from btwizard.spec.strategy import StrategySpec
from btwizard.spec.venue import interest_source
from btwizard.trading.levels import LEVELS
from btwizard.trading.pricing import MISSED_RANGE
from btwizard.trading.records import PARTIAL, STOP_OUT
from btwizard.trading.statistics import Statistics
from btwizard.trading.trader import partials_of
from btwizard.wording import counted, one_line

SUSPICIOUS_SHARPE = 1.0
_LISTED_GAPS = 3
_INTEREST = {"files": " and the interest rates", "policy": " and the policy rates where known", None: ""}


def memory_verdict(cutoff: date) -> str:
    return (
        f"This can't be judged: a model may remember the bars up to {cutoff}. Begin after that, with --from."
    )


def verdict(result: Result) -> str:
    if later := result.after_cutoff:
        profit = f"{later.statistics.net_profit:+,.2f} {result.spec.account.currency}"
        return (
            f"{verdict(later)} That rests on the {counted(len(later.bars), 'bar')} after the model's"
            f" knowledge cut-off, which made {profit}. The figures include bars that it may remember."
        )
    if cutoff := result.remembered_until:
        return memory_verdict(cutoff)
    if seeds := result.seeds:
        basis = f"That is the median of {len(seeds.profits)} seeds; the figures are seed {seeds.seeds[0]}'s."
        return f"{_verdict(result, seeds.median, seeds.luck)} {basis}"
    return _verdict(result, result.statistics, result.luck)


def _verdict(result: Result, statistics: Statistics, luck: LuckTests) -> str:
    interval = luck.sharpe_interval
    if not statistics.trades:
        return "No trades."
    outcome = (
        "A profit" if statistics.net_profit > 0 else "A loss" if statistics.net_profit < 0 else "No profit"
    )
    if result.lacks_interest:
        return f"{outcome} before interest, which is unknown here, so it can't be judged."
    outcome += " with some nights' interest unknown" if result.nights_without_interest else " after costs"
    if statistics.bars < FEWEST_BARS:
        return f"{outcome}, over too few bars to judge."
    if has_few_trades(statistics):
        return f"{outcome}, from too few trades to tell from chance."
    if interval is None:
        return f"{outcome}."
    if interval[1] < 0:
        return f"{outcome}, and more than bad luck explains."
    if interval[0] <= 0 or (luck.shifted_p_value or 0) > 0.05:
        return f"{outcome}, which can't be told from chance."
    return f"{outcome}, and more than luck explains, unless the settings were picked on these bars."


def cost_terms(spec: StrategySpec, bars: Bars, swap_a_night: tuple[float, float]) -> dict[str, str]:
    """What was charged, by kind."""
    account, instrument = spec.account, spec.instrument
    spread = f"{instrument.spread if account.spread is None else account.spread:g} pips"
    rollover = instrument.rollover_spread and f"{instrument.rollover_spread:g}"
    if account.spread is None and instrument.spread_percent is not None:
        spread = f"{instrument.spread_percent:g}% of the price"
        rollover = f"{rollover} pips" if rollover else f"{ROLLOVER_SPREADS} times that"
    if account.spread_from_data:
        spread = f"the data's own, or else {spread}"
    if account.spread is None and rollover and not bars.close_only:
        spread += f", {rollover} at a day's open"
    swap = f"{account.swap_markup:g}% a year{_INTEREST[interest_source(instrument, account)]}"
    if account.swap_long is not None:
        swap = f"{account.swap_long:g} points long, {account.swap_short:g} short"
    long, short = (f"{'earns' if paid < 0 else 'pays'} {abs(paid):,.2f}" for paid in swap_a_night)
    swap += f"; a lot and night, a long {long} {account.currency} and a short {short}, on average"
    fees = [f"{account.commission:g} a lot"] * bool(account.commission)
    fees += [f"{account.commission_percent:g}%"] * bool(account.commission_percent)
    slips = [f"{account.slippage:g} pips"] * bool(account.slippage)
    slips += [
        f"{MISSED_RANGE:.0%} of the day's range on stops, for what Yahoo's bars miss"
    ] * bars.short_ranges
    return {
        "spread": spread,
        "swap": swap,
        "commission": f"{' and '.join(fees)}, each side" if fees else "none set",
        "slippage": " and ".join(slips) or "none set",
    }


def costs_charged(result: Result) -> dict[str, str]:
    """`cost_terms`, where a basket's symbols share them."""
    each = [cost_terms(part.spec, part.bars, part.swap_a_night) for part in result.symbols]
    return {
        kind: terms if all(own[kind] == terms for own in each) else "each symbol's own"
        for kind, terms in each[0].items()
    }


def path_finding(result: Result) -> str:
    guessed, rule = result.statistics.path_dependent_trades, result.spec.fills.intrabar
    if not result.bridged and all(part.bars.close_only for part in result.symbols):
        return _jumps_finding(result)
    trades = counted(result.statistics.trades, "trade")
    path = "drawn between two closes" if result.bridged else f"inside a bar ({rule})"
    text = f"{guessed:,.0f} of {trades} depended on the path {path}."
    if profits := result.luck.path_profits:
        low, high = min(profits), max(profits)
        text += f" Over {len(profits)} path seeds, net profit runs from {low:,.2f} to {high:,.2f}."
    elif guessed and rule != "walk":
        text += " A fixed path is biased for such trades; walk is not."
    if result.spec.fills.fine_data:
        text += f" Finer bars were followed in {result.fine_bars:,} of {counted(len(result.bars), 'bar')}."
    return text


def _jumps_finding(result: Result) -> str:
    text = "The price jumps from close to close, so every fill is at a close, and stops see nothing between."
    brief = sum(
        trade.exit_row - trade.entry_row <= 1
        and abs(trade.gross + trade.spread + trade.slippage) < 1e-3 * trade.spread + 1e-9
        for trade in result.ledger.trades
    )
    if not result.spec.orders.at_market and brief > result.statistics.trades / 10:
        text += (
            f" {counted(brief, 'trade')} lost just the costs: the close that filled the order had also passed"
            " its stop or target, or turned the vote."
        )
    return text


def _silence_finding(result: Result) -> str:
    result = max(result.symbols, key=lambda part: np.abs(part.votes.vote * ~part.votes.veto).max())
    vote, veto = result.votes.vote[:-1], result.votes.veto[:-1]
    strongest, threshold = np.abs(vote[~veto]).max(initial=0), result.spec.orders.threshold_open
    if (veto | result.votes.pause[:-1]).all() and not veto.all():
        return "No order was placed: a filter paused the entries on every bar."
    if veto.all():
        return "No order was placed: a signal vetoed every bar."
    if strongest >= threshold and (count := result.spec.orders.range_bars) >= len(result.bars):
        return f"No order was placed: the data has too few bars for orders.range_bars = {count}."
    text = f"No order was placed. The strongest vote was {strongest:.1f}; threshold_open is {threshold:g}."
    text += f" Only {result.spec.orders.sides}s may be entered." * (result.spec.orders.sides != "both")
    return f"{text} A signal vetoed {counted(veto.sum(), 'bar')}." if veto.any() else text


def _interest_finding(result: Result) -> str:
    instrument, days = result.spec.instrument, result.bars.trading_day
    unknown = [code for code in (instrument.base, instrument.quote) if not policy_rate(code, days)[1].all()]
    subject = f"The rate of {' or '.join(unknown)}" if instrument.base else "The cost of carrying it"
    return (
        f"{subject} is unknown on {counted(result.nights_without_interest, 'night')} with a position. Give"
        " account.base_rates and quote_rates, or your broker's account.swap_long and swap_short."
    )


def _outlook_findings(result: Result) -> list[str]:
    found = []
    if result.halt:
        limit = {"daily_loss": "daily loss limit", "drawdown": "drawdown limit"}.get(
            result.halt.reason, "profit target"
        )
        found.append(f"Trading stopped on {result.halt.time}, at the {limit}.")
    if outlook := result.outlook:
        low, middle, high = outlook.drawdown_percent
        ends = {"the profit target": outlook.target_first, "a loss limit": outlook.loss_limit_first}
        chances = [f"{end} first in {share:.0%}" for end, share in ends.items() if share is not None]
        found.append(
            f"With its {outlook.days:,} days drawn again in blocks{' and no limits' * bool(chances)}, the"
            f" deepest drawdown is typically {middle:.1f}%, and {low:.1f} to {high:.1f}% in nine histories"
            " of ten."
        )
        found += [f"The account reaches {', and '.join(chances)} of those histories."] * bool(chances)
    return found


def _idle_settings(result: Result) -> Iterator[str]:
    """They aren't refused, since a search may pass through them."""
    spec, trades = result.spec, result.ledger.trades
    if spec.orders.add_step and not spec.orders.adds:
        yield "orders.add_step does nothing while orders.adds is 0."
    largest = max((trade.lots for trade in trades), default=math.inf)
    has_partials = any(trade.reason == PARTIAL for trade in trades)
    for name, rule in spec.exits.items():
        for at, share in partials_of([rule.build(spec.instrument, result.bars.period)]):
            if not has_partials and share * largest < spec.instrument.min_lots * (1 - 1e-9):
                yield f"exits.{name} closed nothing: its share is below the smallest order."
            elif not has_partials and 0 < (spec.orders.take_level or 0) <= at:
                yield f"exits.{name} closed nothing: the target, orders.take_level, comes first."


def _symbol_findings(result: Result) -> list[str]:
    found = list(_idle_settings(result))
    if gaps := [f"{gap['after']} and {gap['before']}" for gap in long_gaps(result.bars)]:
        more = f", and in {counted(len(gaps) - _LISTED_GAPS, 'more place')}" * (len(gaps) > _LISTED_GAPS)
        found.append(f"The data has a gap: no bars between {'; '.join(gaps[:_LISTED_GAPS])}{more}.")
    orders = result.spec.orders
    widest = max(abs(getattr(orders, level) or 0) for level in LEVELS)
    if orders.unit == "atr" and widest >= 20:
        found.append(f"A level of {widest:g} ATRs is all but out of reach. Is it meant in pips?")
    if result.nights_without_interest:
        found.append(_interest_finding(result))
    if paused := int(result.votes.pause.sum()):
        found.append(f"A filter paused the entries on {paused:,} of {counted(len(result.bars), 'bar')}.")
    if capped := result.statistics.orders_capped:
        found.append(
            f"Cut to the maximum of {result.spec.instrument.max_lots:g} lots: {counted(capped, 'order')}."
        )
    return found


def findings(result: Result) -> list[str]:
    """What the user should know beyond the figures."""
    statistics, found = result.statistics, []
    if seeds := result.seeds:
        found.append(
            f"Over {len(seeds.profits)} learner seeds, net profit runs from {min(seeds.profits):,.2f} to"
            f" {max(seeds.profits):,.2f}, and the median is {seeds.median.net_profit:,.2f}."
        )
    found += [record_line(one_line(name), skill) for name, skill in result.track_records.items()]
    if statistics.trades:
        found.append(path_finding(result))
    elif not statistics.orders_placed + statistics.orders_refused_size + statistics.orders_refused_limit:
        found.append(_silence_finding(result))
    if (p_value := result.luck.shifted_p_value) is not None and not result.remembered_until:
        found.append(f"With the votes shifted in time, {p_value:.1%} of runs have a Sharpe ratio as high.")
    found += _outlook_findings(result)
    for part in result.symbols:
        found += [
            f"{part.spec.symbol}: " * bool(result.parts) + finding for finding in _symbol_findings(part)
        ]
    if over := statistics.orders_refused_limit:
        found.append(f"Not placed because of the caps on positions or exposure: {counted(over, 'order')}.")
    if refused := statistics.orders_refused_margin:
        found.append(f"Refused for want of free margin: {counted(refused, 'order')}.")
    if skipped := statistics.orders_refused_size:
        found.append(
            f"Skipped because the money rule gave less than the minimum lot: {counted(skipped, 'order')}."
        )
    if stopped := sum(trade.reason == STOP_OUT for trade in result.ledger.trades):
        found.append(f"The broker stopped out {counted(stopped, 'position')} for want of margin.")
    if statistics.sharpe > SUSPICIOUS_SHARPE and (result.luck.sharpe_interval or (0, 0))[0] > 0:
        found.append(
            "On real FX prices, a Sharpe ratio above 1 is more often a leak than an edge. Look for one."
        )
    return found
