"""A result for the terminal."""

import textwrap
from collections.abc import Iterable

from btwizard.analysis.findings import cost_terms, findings, verdict
from btwizard.analysis.result import Result
from btwizard.wording import counted, figure

WIDTH = 100
_LABEL = 17


def result_text(result: Result) -> str:
    return paragraphs(
        [heading(result.spec.title, result), verdict(result)],
        aligned(_outcome(result).items()),
        aligned(_costs(result)),
        aligned(_data(result)),
        bullets(findings(result)),
    )


def paragraphs(*sections: list[str]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def bullets(notes: Iterable[str]) -> list[str]:
    return [textwrap.fill(note, WIDTH, initial_indent="- ", subsequent_indent="  ") for note in notes]


def aligned(rows: Iterable[tuple[str, str]]) -> list[str]:
    return [
        textwrap.fill(
            text,
            WIDTH,
            initial_indent=f"{label:<{_LABEL - 1}} ",
            subsequent_indent=" " * _LABEL,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for label, text in rows
    ]


def heading(title: str, result: Result) -> str:
    return f"{title}: {result.spec.symbol} {result.data['timeframe']}, {dates_text(result)}"


def dates_text(result: Result) -> str:
    return f"{result.data['from']} to {result.data['to']}"


def sharpe_text(result: Result) -> str:
    ends = result.luck.sharpe_interval
    interval = f" (95% interval {ends[0]:z.2f} to {ends[1]:z.2f})" if ends else ""
    return figure(result.statistics.sharpe) + interval


def _outcome(result: Result) -> dict[str, str]:
    stats, account = result.statistics, result.spec.account
    trades = f"{stats.trades:,.0f}"
    if stats.trades:
        trades += (
            f" ({stats.long_trades:,.0f} long, {stats.short_trades:,.0f} short), {stats.win_percent:.1f}% won"
        )
    fall = stats.equity_drawdown_percent
    gain = f"{stats.return_percent:+.2f}% on {account.deposit:,.0f}"
    fates = {
        "filled": stats.orders_filled,
        "expired": stats.orders_expired,
        "cancelled": stats.orders_cancelled,
        "refused": stats.orders_refused_margin,
    }
    orders = [
        f"{stats.orders_placed:,.0f} placed",
        *(f"{count:,.0f} {fate}" for fate, count in fates.items() if count),
    ]
    return {
        "Net profit": f"{stats.net_profit:+,.2f} {account.currency} ({gain})",
        "Sharpe ratio": sharpe_text(result),
        "Drawdown": f"{stats.equity_drawdown:,.2f} {account.currency}, {fall:.2f}% of equity",
        "Profit factor": figure(stats.profit_factor),
        "Trades": trades,
        "Orders": ", ".join(orders),
    }


def _costs(result: Result) -> list[tuple[str, str]]:
    currency = result.spec.account.currency
    return [
        (f"{kind.title()} paid", f"{getattr(result.statistics, f'{kind}_paid'):,.2f} {currency} ({terms})")
        for kind, terms in cost_terms(result.spec, result.bars, result.swap_a_night).items()
    ]


def _data(result: Result) -> list[tuple[str, str]]:
    bars = result.bars
    earlier = f", after {result.warm_up_bars:,} for warming up" if result.warm_up_bars else ""
    repairs = [("Repaired", repair) for repair in bars.repairs or ["nothing"]]
    return [("Data", f"{bars.source}: {counted(len(bars), 'bar')}{earlier}"), *repairs]
