"""`btwizard next`."""

import sys
from pathlib import Path

from cyclopts import App

from btwizard.cli.options import StrategyArgument, StrategyOptions


def register(app: App) -> None:
    app.command(advise, name="next", sort_key=5)


def advise(
    strategy: StrategyArgument = None,
    /,
    *,
    options: StrategyOptions | None = None,
    state: Path | None = None,
    balance: float | None = None,
    position: str | None = None,
    pending: str | None = None,
    freeze: bool = False,
    json: bool = False,
) -> None:
    """Take in the new bars, and print the vote and the orders to send before the next one.

    Parameters
    ----------
    state
        The file kept between runs. By default it is named after the strategy and the symbol.
    balance
        The real balance.
    position
        The real position: flat, or as in long:lots=0.1,entry=1.085,stop=1.08,take=1.095
    pending
        The real pending order: none, or as in buy_limit:lots=0.1,price=1.085,stop=1.08,take=1.095
    freeze
        Learn nothing from the new bars.
    json
        Print JSON.
    """
    from btwizard.engines.paper.daily import next_orders
    from btwizard.report.tables import json_text

    spec = (options or StrategyOptions()).spec(strategy)
    state = state or _usual_state(
        strategy or "+".join(voter.name for voter in spec.signals.voters), spec.symbol
    )
    is_new = not state.exists()
    advice = next_orders(spec, state, balance=balance, position=position, pending=pending, freeze=freeze)
    if is_new:
        print(f"Started {state}. Keep it: the next run goes on from there.", file=sys.stderr)
    print(json_text(advice.to_table()) if json else advice)


def _usual_state(strategy: str, symbol: str) -> Path:
    safe_symbol = "".join(filter(str.isalnum, symbol))
    return Path(strategy).with_name(f"{Path(strategy).stem[:100]}-{safe_symbol}.state")
