"""What the learners read of calendars and texts."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

import btwizard as bw
from benchmarks.planted_news import about_moves, edge_of_telling, plant_headlines, plant_surprises
from btwizard.learning.embedding import Embedder
from btwizard.learning.feature_settings import FeatureSettings
from btwizard.learning.readers import ExampleReader, history_columns
from btwizard.signal.composition import CommonSettings
from btwizard.signal.feed import Feed
from btwizard.signal.traded_market import TradedMarket
from btwizard.signals.finagent import FinAgent

EURUSD = bw.find_instrument("EURUSD")
FIXINGS = bw.load_bars("ecb", EURUSD, until=np.datetime64("2012-12-31").item())


def features(bars, cuts=(), frozen_from=np.inf, **given):
    """A row a bar. At each cut a new reader goes on from the last one's state."""
    parsed, state, pieces = FeatureSettings.parse(given), None, []
    history = Feed(CommonSettings(), parsed.needs(), TradedMarket(EURUSD)).take(bars)[0]
    for first, stop in pairwise([0, *cuts, len(bars)]):
        reader = ExampleReader(parsed, EURUSD)
        if state:
            reader.restore(state)
        pieces.append(reader.read(history_columns(history.select(slice(first, stop)), first >= frozen_from)))
        state = reader.state()
    return np.vstack([piece["features"] for piece in pieces])


def test_a_surprise_counts_at_the_first_close_after_it_and_a_schedule_a_bar_before():
    bars = FIXINGS.select(slice(6))
    times = pd.DatetimeIndex(bars.known_from[[2, 2, 4]] + np.array([-60, 0, -60]), tz="UTC")
    rows = {"currency": ["EUR", "USD", "JPY"], "impact": ["high", "medium", "high"], "event": "GDP"}
    calendar = pd.DataFrame(rows | {"actual": 2, "forecast": 1}, times)
    names = ["surprise", "base.surprise", "USD.surprise", "jpy.surprise", "scheduled"]
    *surprises, scheduled = features(bars, news=calendar, features=names).T.tolist()
    assert surprises == [[0, 0, 1, -0.5, 0, 0], [0, 0, 1, 0, 0, 0], [0, 0, 0, 0.5, 0, 0], [0, 0, 0, 0, 1, 0]]
    assert np.flatnonzero(np.array(scheduled) > 0).tolist() == [1]


@settings(max_examples=8)
@given(st.integers(20, 280), st.integers(1, 4))
def test_neither_later_news_nor_a_checkpoint_changes_a_feature(tiny_model, cut, horizon):
    planted, calendar = plant_surprises(0, 300)
    bars, texts = planted.bars, about_moves(planted.bars, 2)
    given = {"embedding_model": tiny_model, "horizon": horizon}
    whole = features(bars, news=[calendar, texts], **given)
    assert whole.any(axis=0).all()
    np.testing.assert_array_equal(features(bars, [cut], news=[calendar, texts], **given), whole)
    is_later = pd.to_datetime(calendar["time"]).dt.tz_localize(None) >= bars.known_from[cut]
    other = [calendar.assign(actual=calendar["actual"].mask(is_later, "99")), texts[:cut]]
    np.testing.assert_array_equal(features(bars, news=other, **given)[: cut + 1], whole[: cut + 1])


def test_the_text_forecast_learns_nothing_while_frozen(tiny_model):
    bars = FIXINGS.select(slice(600))
    given = {"news": about_moves(bars, 2), "features": "text", "embedding_model": tiny_model}
    frozen, learning = (features(bars, [300], first, **given)[300:] for first in (300, np.inf))
    assert len(np.unique(frozen[frozen != 0])) <= 12 < len(np.unique(learning))


@pytest.mark.parametrize("source", ["fixings", "broker", "broker with its zone"])
def test_headlines_about_their_own_days_move_give_no_edge(tiny_model, request, source):
    bars = FIXINGS
    if source != "fixings":
        reading = bw.ReadOptions(tz="NY+7" if "zone" in source else None)
        bars = bw.load_bars(request.getfixturevalue("market_dir") / "bars/EURUSD_D1.csv", EURUSD, reading)

    own_day, foretelling = (
        edge_of_telling(bars, ahead, "mlp", embedding_model=tiny_model) for ahead in (0, 2)
    )
    assert (abs(own_day) < 2.5, foretelling > 15) == (True, True)


@pytest.fixture(scope="module")
def real_model():
    try:
        Embedder(FeatureSettings().embedding_model, None).vectors(["news"])
    except bw.WizardError:
        pytest.skip("the embedding model can't be downloaded")


@pytest.mark.parametrize("plant", [plant_headlines, plant_surprises])
def test_finagent_captures_planted_news_and_none_of_it_when_shuffled(plant, request):
    if plant is plant_headlines:
        request.getfixturevalue("real_model")
    case = plant(0)
    assert case.captured() >= 0.7
    assert abs(case.shuffled(0).captured()) < 0.1


def test_finagents_explanation_names_the_items_also_from_the_cache(tiny_model):
    planted, calendar = plant_surprises(0, 200)
    texts = about_moves(planted.bars)
    signal = {"kind": "finagent", "news": [calendar, texts], "embedding_model": tiny_model}
    first, cached = (bw.score(signals=[signal], data=planted.bars).scores["finagent"] for _ in range(2))
    day = str(planted.bars.trading_day[150])
    own = calendar[calendar["time"].str.startswith(day) & (calendar["currency"] != "JPY")]
    explained = FinAgent.explain(first, 150)
    names = {item.partition(" (")[0] for item in explained.news}
    assert len(own) and names == {*(own["currency"] + " " + own["event"]), texts.iloc[149]}
    assert str(FinAgent.explain(cached, 150)) == str(explained) and "News: " in str(explained)


def test_a_learner_with_news_and_other_pairs_keeps_the_contract(tiny_model):
    bars = FIXINGS.select(slice(500))
    signal = {
        "kind": "mlp",
        "news": about_moves(bars, 2),
        "embedding_model": tiny_model,
        "train_on": "USDJPY",
    }
    report = bw.check_signal(signal, bars)
    assert report.passed, report


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"features": ["change", "rsi"]}, "features must name one of surprise"),
        ({"features": "surprise"}, "needs a calendar with actual and forecast"),
        ({"embedding_model": "."}, "needs tokenizer.json and model.onnx"),
    ],
)
def test_news_that_would_go_unread_is_refused(given, message):
    with pytest.raises(bw.WizardError, match=message):
        bw.score(signals=[{"kind": "mlp", "news": about_moves(FIXINGS), **given}], end="2000")


def test_a_strategy_file_names_its_news_from_its_own_folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/a.toml").write_text('signals.mlp.news = ["one.csv", "two.csv"]')
    monkeypatch.chdir(tmp_path)
    named = bw.load_strategy("work/a.toml").to_table()["signals"]["mlp"]["news"]
    assert [(tmp_path / name).parent.name for name in named] == ["work", "work"]
