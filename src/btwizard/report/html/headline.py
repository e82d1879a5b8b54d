"""The top of a backtest's page: its main figures beside those of buy and hold."""

import math
from collections.abc import Mapping

import numpy as np

from btwizard.analysis.buy_and_hold import BuyAndHold
from btwizard.analysis.luck import sharpe_interval
from btwizard.analysis.measures import costs_paid
from btwizard.analysis.result import Result
from btwizard.market.bars import Bars
from btwizard.report.html.parts import Interval, Tile
from btwizard.report.result_text import symbols_text
from btwizard.trading.pricing import bars_per_year
from btwizard.trading.statistics import Statistics
from btwizard.wording import figure


def subtitle_of(result: Result) -> str:
    data, account = result.data, result.spec.account
    period = f"{data['from']} to {data['to']}".replace("T", " ")
    deposit = f"deposit {account.deposit:,.0f} {account.currency}"
    return f"{symbols_text(result)} {data['timeframe']} · {period} · {deposit}"


def tiles(stats: Statistics, currency: str, other: Statistics | None = None, name: str = "") -> list[Tile]:
    """`other`, called `name`, stands beside each figure."""
    won = f"{stats.win_percent:.1f}% won" if stats.trades else ""
    described = [
        ("net_profit", "Net profit", "+,.2f", "", f"{currency}, {stats.return_percent:+,.1f}%"),
        ("sharpe", "Sharpe ratio", ".2f", "", "annual, net"),
        ("equity_drawdown_percent", "Deepest drawdown", ".2f", "%", "of equity"),
        ("profit_factor", "Profit factor", ",.2f", "", "gains over losses"),
        ("trades", "Trades", ",.0f", "", won),
    ]
    # One trade has no profit factor worth the name.
    compared = described if other and other.trades > 1 else described[:3] if other else []
    beside = {key: f"{name} {figure(getattr(other, key), form, unit)}" for key, _, form, unit, _ in compared}
    shown = []
    for key, label, form, unit, remark in described:
        value, sign = figure(getattr(stats, key), form, unit), stats.net_profit if key == "net_profit" else 0
        shown.append(Tile(key, label, value, remark, beside.get(key, ""), sign))
    other_costs = f"{name} {costs_paid(other):,.2f}" if other else ""
    return [*shown, Tile("costs", "Costs paid", f"{costs_paid(stats):,.2f}", currency, other_costs)]


def intervals(accounts: Mapping[str, Result | BuyAndHold], bars: Bars) -> list[Interval]:
    """`bars` tell how many make a year."""
    found, a_year = [], bars_per_year(bars.time, bars.period)
    for label, account in accounts.items():
        known = account.luck.sharpe_interval if isinstance(account, Result) else None
        ends = known or sharpe_interval(np.asarray(account.returns), a_year)
        if ends and math.isfinite(account.statistics.sharpe):
            found.append(Interval(label, ends[0], account.statistics.sharpe, ends[1]))
    return found
