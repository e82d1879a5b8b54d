"""The account through time, and where its money went."""

import calendar

import numpy as np

from btwizard.analysis.buy_and_hold import BuyAndHold
from btwizard.analysis.cost_terms import costs_charged
from btwizard.analysis.measures import COSTS, costs_paid
from btwizard.analysis.result import Result
from btwizard.arrays import Floats
from btwizard.report.html.charts import BLUE, GREEN, GREY, RED, axis, level, line, series_colour
from btwizard.report.html.parts import Block, Chart, Shaded, Table
from btwizard.report.result_text import part_cells
from btwizard.trading.totals import bar_return


def drawdown_percent(result: Result) -> Floats:
    """From the highest earlier close to each bar's worst moment, as the statistics measure it."""
    ledger = result.ledger
    peaks = np.maximum.accumulate([result.spec.account.deposit, *ledger.equities[:-1]])
    return np.asarray(100 * np.minimum(np.array(ledger.troughs) / peaks - 1, 0), float)


def equity_chart(result: Result, held: BuyAndHold) -> Chart:
    curves, account = result.equity, result.spec.account
    filled = {"fill": "tozeroy", "fillcolor": f"{RED}33", "yaxis": "y2", "showlegend": False}
    traces = [
        line("Buy and hold", held.equity, GREY, width=1),
        line("Balance", curves["balance"], GREEN, width=1),
        line("Equity", curves["equity"], BLUE),
        line("Drawdown, %", drawdown_percent(result), RED, width=1) | filled,
    ]
    layout = {
        "yaxis": axis(account.currency, domain=[0.28, 1]),
        "yaxis2": axis("Drawdown", domain=[0, 0.22], ticksuffix="%", rangemode="tozero"),
        "xaxis": {"anchor": "y2"},
        "shapes": [level(account.deposit)],
    }
    return Chart(traces, layout, 380, (0, len(result.bars) - 1), title="Balance, equity and drawdown")


def parts_blocks(result: Result) -> list[Block]:
    """What each symbol of a basket added to the account."""
    traces, deposit = [], result.spec.account.deposit
    for number, (symbol, part) in enumerate(result.parts.items()):
        latest = part.bars.time.searchsorted(result.bars.time, "right")
        gains = np.array([deposit, *part.ledger.equities])[latest] - deposit
        traces.append(line(symbol, gains, series_colour(number), width=1))
    layout = {"yaxis": axis(result.spec.account.currency), "shapes": [level(0)]}
    header, *rows = part_cells(result)
    chart = Chart(traces, layout, 320, (0, len(result.bars) - 1), title="Each symbol's profit")
    return [chart, Table(rows, header, title="Each symbol's part")]


def period_returns(result: Result, unit: str) -> dict[str, float]:
    """The equity's change in percent over each month ("M") or year ("Y"), by its ISO name."""
    periods = result.bars.trading_day.astype(f"datetime64[{unit}]")
    ends = np.flatnonzero(np.append(periods[1:] != periods[:-1], True))
    equities = [result.spec.account.deposit, *(result.ledger.equities[end] for end in ends)]
    return {str(periods[end]): 100 * bar_return(*equities[n : n + 2]) for n, end in enumerate(ends)}


def monthly_table(result: Result) -> Table:
    months, years = period_returns(result, "M"), period_returns(result, "Y")
    by_month, by_year = _shaded(months), _shaded(years)
    rows = [
        [year, by_year[year], *(by_month.get(f"{year}-{month:02}", "") for month in range(1, 13))]
        for year in reversed(years)
    ]
    gained, lost = (sum(way * change > 0 for change in months.values()) for way in (1, -1))
    note = f"Change of equity, in percent. Months up: {gained:,}. Months down: {lost:,}."
    return Table(rows, ["", "Year", *calendar.month_abbr[1:]], title="Monthly returns", note=note)


def _shaded(returns: dict[str, float]) -> dict[str, Shaded]:
    strong = float(np.quantile(np.abs([*returns.values()]), 0.95)) or 1.0
    return {
        period: Shaded(f"{change:+z,.1f}" if change else "0", min(max(change / strong, -1), 1))
        for period, change in returns.items()
    }


def costs_table(result: Result) -> Table:
    statistics, terms = result.statistics, costs_charged(result)
    amounts = {
        "Profit before costs": statistics.net_profit + costs_paid(statistics),
        **{f"{kind.title()}: {terms[kind]}": -getattr(statistics, f"{kind}_paid") for kind in COSTS},
        "Net profit": statistics.net_profit,
    }
    rows = [
        [label, f"{amount:z,.2f}", f"{amount / statistics.trades:z,.2f}"] for label, amount in amounts.items()
    ]
    return Table(rows, ["", result.spec.account.currency, "A trade"], title="Costs", width="half")
