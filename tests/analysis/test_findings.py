import pytest

import btwizard as bw


@pytest.mark.parametrize(
    ("settings", "finding"),
    [
        ({"orders.add_step": 10}, "add_step does nothing"),
        ({"exits.partial.at": 20, "money.lots": 0.01}, "below the smallest order"),
        ({"exits.partial.at": 50}, "the target, orders.take_level, comes first"),
        ({"orders.range_bars": 50_000}, "too few bars for orders.range_bars"),
    ],
)
def test_a_setting_that_did_nothing_is_named(settings, finding):
    def summary(given):
        return str(bw.backtest(signals="ma", start="2023", end="2023", settings=given, doubts=False))

    assert finding in " ".join(summary(settings).split())
    assert finding not in " ".join(summary({"exits.partial.at": 20}).split())
