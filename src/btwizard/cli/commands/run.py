"""`btwizard run` and `btwizard scores`."""

from pathlib import Path

from cyclopts import App

from btwizard.cli.options import CheckpointOptions, StrategyArgument, StrategyOptions
from btwizard.cli.outputs import check_outputs, check_report, spare_inputs


def register(app: App) -> None:
    app.command(run, sort_key=0)
    app.command(scores, sort_key=1)


def run(
    strategy: StrategyArgument = None,
    /,
    *,
    options: StrategyOptions | None = None,
    json: bool = False,
    report: Path | None = None,
    trades: Path | None = None,
    checkpoints: CheckpointOptions | None = None,
) -> None:
    """Backtest a strategy.

    Parameters
    ----------
    json
        Print the settings, data, statistics and trades as JSON.
    report
        Write an HTML report that opens with no network.
    trades
        Write the trades as CSV.
    """
    import pandas as pd

    from btwizard.analysis.backtest import backtest
    from btwizard.analysis.result import TRADE_COLUMNS
    from btwizard.report.tables import json_text, write_csv

    spec, checkpoints = (options or StrategyOptions()).spec(strategy), checkpoints or CheckpointOptions()
    check_report(report)
    check_outputs(spec, strategy, report, trades, checkpoints.save)
    spare_inputs([checkpoints.load], report, trades)
    result = backtest(spec, **vars(checkpoints))
    if trades:
        write_csv(trades, pd.DataFrame(result.trade_rows, columns=TRADE_COLUMNS))
    if report:
        from btwizard.report.html import write_report

        write_report(result, report)
    print(json_text(result.to_json()) if json else result)


def scores(
    strategy: StrategyArgument = None,
    /,
    *,
    options: StrategyOptions | None = None,
    checkpoints: CheckpointOptions | None = None,
) -> None:
    """Print the vote and each signal's scores as CSV, a row a bar."""
    from btwizard.analysis.backtest import score_market
    from btwizard.analysis.result import scores_frame
    from btwizard.report.tables import csv_text
    from btwizard.spec.market_data import load_market

    spec, checkpoints = (options or StrategyOptions()).spec(strategy), checkpoints or CheckpointOptions()
    check_outputs(spec, strategy, checkpoints.save)
    market = load_market(spec, fewest=1)
    frame = scores_frame(score_market(spec, market, **vars(checkpoints)))
    frame.insert(0, "time", market.bars.labels())
    print(csv_text(frame.iloc[market.first_row :]), end="")
