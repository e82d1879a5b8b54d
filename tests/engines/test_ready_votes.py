"""Votes and feeds belong to their symbol and their prices."""

from dataclasses import replace

import backtrader as bt
import pytest

import btwizard as bw
from tests.markets import bars_of, fine_walk

BARS = bars_of(fine_walk(300, 24, 0))
OTHER = bars_of(fine_walk(300, 24, 1))
YEN = replace(bars_of(fine_walk(300, 24, 0, price=110, digits=3)), symbol="USDJPY")
RANGES = {"orders.threshold_open": [10, 20]}


def in_cerebro(votes, data=None, **options):
    cerebro = bt.Cerebro(**options)
    cerebro.adddata(bw.feed("EURUSD", BARS) if data is None else data)
    cerebro.broker = bw.FxBroker("EURUSD")
    cerebro.addstrategy(bw.WizardStrategy, signals=votes)
    cerebro.run()
    return cerebro.broker.getvalue()


def in_optimize(votes):
    bw.optimize(None, RANGES, votes=votes, data=BARS)


def in_walkforward(votes):
    bw.walkforward(None, RANGES, votes=votes, data=BARS, train=100, test=100)


@pytest.mark.parametrize("run", [in_cerebro, in_optimize, in_walkforward])
@pytest.mark.parametrize(
    ("bars", "cause"), [(OTHER, "scored on other prices"), (YEN, "USDJPY's, not EURUSD's")]
)
def test_votes_from_other_prices_are_refused(run, bars, cause):
    with pytest.raises(bw.WizardError, match=cause):
        run(bw.score(signals="ma", symbol=bars.symbol, data=bars))


@pytest.mark.parametrize("preload", [True, False])
def test_votes_serve_any_feed_of_the_same_prices_and_it_walks_alike(preload):
    votes = bw.score(signals="ma", data=BARS)
    assert in_cerebro(votes, bt.feeds.PandasData(dataname=BARS.to_frame()), preload=preload) == in_cerebro(
        votes
    )


@pytest.mark.parametrize("preload", [True, False])
@pytest.mark.parametrize(
    ("bars", "name", "cause"),
    [
        (BARS, "gbpusd_D1", "but the feed is GBPUSD"),
        (YEN, "", "doesn't fit EURUSD"),
        (YEN, "EURUSD", "doesn't fit"),
    ],
)
def test_a_feed_that_does_not_fit_the_brokers_symbol_is_refused(bars, name, cause, preload):
    with pytest.raises(bw.WizardError, match=cause):
        in_cerebro("ma", bt.feeds.PandasData(dataname=bars.to_frame(), name=name), preload=preload)


def test_bars_of_another_symbol_are_refused():
    with pytest.raises(bw.WizardError, match="USDJPY's, not EURUSD's"):
        bw.backtest(signals="ma", data=YEN)


def test_backtraders_yahoo_feed_must_not_round(tmp_path):
    frame, path = BARS.to_frame()[:30], tmp_path / "prices.csv"
    frame.insert(4, "Adj Close", frame["close"])
    frame.to_csv(path)
    with pytest.raises(bw.WizardError, match="round=False"):
        in_cerebro("ma", bt.feeds.YahooFinanceCSVData(dataname=str(path)))
    assert in_cerebro("ma", bt.feeds.YahooFinanceCSVData(dataname=str(path), round=False)) != 10_000


@pytest.mark.parametrize("is_flat", [False, True])
def test_a_users_feed_of_closes_is_bridged(is_flat):
    bars = bw.load_bars("ecb", bw.find_instrument("EURUSD")).select(slice(-400, -200))
    frame = bars.to_frame()
    dressed = frame.assign(open=frame["close"], high=frame["close"], low=frame["close"]) if is_flat else frame
    assert in_cerebro("ma", bt.feeds.PandasData(dataname=dressed)) == in_cerebro(
        "ma", bw.feed("EURUSD", frame[["close"]])
    )


def test_yahoos_repaired_prices_alone_still_pay_for_their_short_ranges(market_dir):
    instrument = bw.find_instrument("EURUSD")
    repaired, brokers = (
        bw.load_bars(market_dir / name, instrument).to_frame().iloc[-700:, :4]
        for name in ("yahoo/EURUSD_download.csv", "bars/EURUSD_D1.csv")
    )
    assert [bw.load_bars(frame, instrument).short_ranges for frame in (repaired, brokers)] == [True, False]
    assert in_cerebro("ma", bt.feeds.PandasData(dataname=repaired)) == in_cerebro(
        "ma", bw.feed("EURUSD", repaired)
    )
