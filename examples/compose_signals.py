"""A learner and two standard modules vote on USDJPY, with a time filter that keeps them out on Fridays."""

import btwizard as bw

signals = bw.compose(
    "mlp",
    trend={"kind": "ma", "period": 50, "weight": 0.5},
    contrarian={"kind": "rsi", "invert": True, "weight": 0.5},
    no_fridays={"kind": "itf", "bad_days": [5]},
)
strategy = {
    "orders": {"unit": "atr", "price_level": 0.25, "stop_level": 2, "take_level": 3},
    "money": bw.money("fixed_risk", percent=1),
    "trailing": bw.trailing("atr"),
}
result = bw.backtest(strategy, signals=signals, symbol="USDJPY", start="2020-01-01", end="2023-12-31")

print(result)
print(result.trades.groupby("exit_reason")["profit"].agg(["count", "sum"]))
