"""Every statistic, under a trader's name for it."""

from collections.abc import Iterable, Mapping

from btwizard.report.html.parts import Section, Table
from btwizard.trading.statistics import COUNTED, Statistics
from btwizard.wording import figure

GROUPS = {
    "Profit": {
        "net_profit": "Net profit",
        "gross_profit": "Gross profit",
        "gross_loss": "Gross loss",
        "final_balance": "Final balance",
        "return_percent": "Return",
        "annual_return_percent": "Return a year",
        "profit_factor": "Profit factor",
        "expected_payoff": "Expected payoff",
        "ahpr": "AHPR",
        "ghpr": "GHPR",
    },
    "Return against risk": {
        "sharpe": "Sharpe ratio",
        "sortino": "Sortino ratio",
        "calmar": "Calmar ratio",
        "recovery_factor": "Recovery factor",
        "volatility_percent": "Volatility a year",
        "lr_correlation": "LR correlation",
        "lr_standard_error": "LR standard error",
        "z_score": "Z-score",
        "exposure_percent": "Time in the market",
        "lowest_margin_level_percent": "Lowest margin level",
    },
    "Drawdown and costs": {
        "equity_drawdown": "Equity drawdown, maximal",
        "equity_drawdown_percent": "Equity drawdown, relative",
        "equity_drawdown_absolute": "Equity drawdown, absolute",
        "balance_drawdown": "Balance drawdown, maximal",
        "balance_drawdown_percent": "Balance drawdown, relative",
        "balance_drawdown_absolute": "Balance drawdown, absolute",
        "spread_paid": "Spread paid",
        "swap_paid": "Swap paid",
        "commission_paid": "Commission paid",
        "slippage_paid": "Slippage paid",
    },
    "Trades": {
        "trades": "Trades",
        "wins": "Wins",
        "losses": "Losses",
        "win_percent": "Won",
        "long_trades": "Long trades",
        "long_win_percent": "Long trades won",
        "short_trades": "Short trades",
        "short_win_percent": "Short trades won",
        "mean_bars_held": "Bars held, mean",
        "most_bars_held": "Bars held, most",
    },
    "Wins and losses": {
        "largest_win": "Largest win",
        "largest_loss": "Largest loss",
        "mean_win": "Mean win",
        "mean_loss": "Mean loss",
        "most_wins_in_a_row": "Most wins in a row",
        "most_losses_in_a_row": "Most losses in a row",
        "mean_mfe": "Mean MFE",
        "mean_mae": "Mean MAE",
    },
    "Orders": {
        "orders_placed": "Placed",
        "orders_filled": "Filled",
        "orders_expired": "Expired",
        "orders_cancelled": "Cancelled",
        "orders_refused_margin": "Refused for margin",
        "orders_refused_size": "Below the minimum lot",
        "orders_refused_limit": "Over a cap",
        "orders_capped": "Cut to the maximum lot",
        "path_dependent_trades": "Trades on a guessed path",
        "bars": "Bars",
    },
}
LABELS = {key: label for group in GROUPS.values() for key, label in group.items()}


def decimals_of(key: str) -> int:
    return 0 if key in COUNTED else 4 if key.endswith("hpr") else 2


def statistics_section(columns: Mapping[str, Statistics]) -> Section:
    """The columns are headed by their names when there are several."""
    header, tables = ["", *columns] if len(columns) > 1 else [], []
    for title, group in GROUPS.items():
        rows = [[label, *_figures(key, columns.values())] for key, label in group.items()]
        tables.append(Table(rows, header, title=title, width="third"))
    return Section("Statistics", tables)


def _figures(key: str, columns: Iterable[Statistics]) -> list[str]:
    form, unit = f"z,.{decimals_of(key)}f", "%" * key.endswith("_percent")
    return [figure(getattr(statistics, key), form, unit) for statistics in columns]
