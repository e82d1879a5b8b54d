"""Searches over baskets, exits and the new entries. Each winner is confirmed on backtrader as it runs."""

from pathlib import Path

import numpy as np
import pytest

import btwizard as bw
from tests.markets import bars_of, fine_walk

BARS = {
    "EURUSD": bars_of(fine_walk(300, 30, 1)),
    "GBPUSD": bars_of(fine_walk(300, 30, 2), "GBPUSD").select(np.arange(300) % 9 != 4),
    "USDJPY": bars_of(fine_walk(300, 30, 3, 120, digits=3), "USDJPY").select(slice(170, None)),
}
TABLE = {
    "symbols": [*BARS],
    "signals": {"ma": {}},
    "exits": {"partial": {"at": 20}, "time": {"bars": 3}},
    "overrides": {"GBPUSD": {"orders": {"stop_level": 70}, "money": {"kind": "fixed_risk"}}},
}
RANGES = {
    "orders.stop_level": [30, 60],
    "orders.range_bars": [0, 3],
    "orders.straddle": [False, True],
    "orders.sides": ["both", "short"],
    "exits.time.bars": [1, 4],
    "overrides.usdjpy.exits.partial.at": [10, 30],
}


def test_every_pass_equals_its_own_backtest_and_an_override_holds():
    found = bw.optimize(TABLE, RANGES, data=BARS, forward="third", jobs=1)
    assert (found.engine, found.pass_count) == ("compiled", 48)
    assert "A straddle needs pending orders" in found.notes[0]
    for row in found.passes.iloc[::7].to_dict("records"):
        spec = found.spec.with_settings(
            {key: row[key] for key in found.keys} | {"to": found.best.result.data["to"]}
        )
        assert spec.members[1].orders.stop_level == 70
        assert bw.backtest(spec, doubts=False).stats["net_profit"] == pytest.approx(row["net_profit"])
    assert list(found.forward.parts) == [*BARS]


def test_both_engines_give_the_same_passes():
    ranges = {"exits.time.bars": [1, 4], "signals.ma.period": [5, 20], "limits.max_positions": [0, 1]}
    ours, theirs = (
        bw.optimize(TABLE, ranges, data=BARS, engine=engine, jobs=1) for engine in ("compiled", "backtrader")
    )
    np.testing.assert_allclose(ours.statistics, theirs.statistics, rtol=1e-6, atol=1e-4)


def test_a_walk_forward_with_one_choice_is_one_backtest_also_when_a_symbol_begins_late(tmp_path):
    walk = bw.walkforward(TABLE, {"exits.time.bars": [2]}, data=BARS, train=80, test=50, jobs=1)
    start = walk.windows[0].test.first
    whole = bw.backtest(TABLE, data=BARS, start=start, settings={"exits.time.bars": 2}, doubts=False)
    assert walk.result.trade_rows == whole.trade_rows
    bw.write_report(walk, tmp_path / "walk.html")


def test_a_scout_tries_a_baskets_symbols_one_by_one():
    found = bw.scout(TABLE, data=BARS, jobs=1)
    assert sorted(candidate.spec.symbol for candidate in found.candidates) == [*BARS]


def test_a_key_that_every_symbol_overrides_is_refused():
    with pytest.raises(bw.WizardError, match="reaches no symbol"):
        bw.optimize(TABLE, {"overrides.AUDUSD.orders.adds": [1]}, data=BARS)


def test_the_london_breakout_is_optimised_on_the_compiled_engine(market_dir):
    strategy = Path(__file__).parents[2] / "examples/london_breakout.toml"
    ranges = {
        "exits.break_even.after": (10, 30, 10),
        "orders.range_bars": [6, 8],
        "exits.session.hour": [18, 21],
    }
    found = bw.optimize(strategy, ranges, data=market_dir / "hourly/GBPUSD_H1.csv", start="2021", jobs=1)
    trades = found.best.result.trades
    assert (found.engine, found.pass_count) == ("compiled", 12)
    assert {"partial", "session"} <= set(trades["exit_reason"]) and set(trades["side"]) == {"long", "short"}
    assert trades["entry_time"].dt.hour.between(10, 13).all() and trades["exit_time"].dt.hour.max() < 21
