import subprocess
import sys
from dataclasses import replace

import jax
import numpy as np
import pytest

from btwizard.errors import WizardError
from btwizard.learning.planted import plant
from btwizard.signal.contract import AccountView, Context, History, Scores, ask
from btwizard.signals.finagent import FinAgent
from btwizard.signals.finagent.agent import Agent
from btwizard.signals.finagent.constants import HORIZONS, MODULES
from btwizard.signals.finagent.network import Network
from tests.learning.learning_helpers import assert_same_scores, history_of, net, scores_on

# Every test but the full-size one keeps the default shapes, so one compiled program serves them all.
SHORT = History(plant("linear", 2000, count=300).bars)
NETWORK = Network(np.random.default_rng(0), FinAgent.Settings().size())
WEIGHTS = {jax.tree_util.keystr(path): leaf.size for path, leaf in jax.tree.leaves_with_path(NETWORK)}

BLOCKS = {
    "market_analysis": (".market_analysis",),
    "memory": (".memory",),
    "store": (".embed_neighbours", ".attend_to_store"),
    "low_level_reflection": (".reflect_on_", ".join_reflections", ".attend_to_reflection"),
    "high_level_reflection": (".high_level_reflection",),
    "tools": (".embed_tools", ".attend_to_tools"),
}


@pytest.fixture(scope="module")
def usual():
    return FinAgent().score_history(SHORT)


@pytest.fixture(scope="module")
def on_noise():
    series = plant("noise", 2000, count=3_000)
    return series, scores_on(FinAgent, series)


def never_trained(agent):
    """The names of the weights that no gradient has reached."""
    squares = agent.state()["member0.training.squares"]
    parts = np.split(squares, np.cumsum(list(WEIGHTS.values()))[:-1])
    return {name for name, part in zip(WEIGHTS, parts, strict=True) if not part.any()}


def bar_by_bar(agent, bars):
    answers = []
    for bar in bars:
        agent.update(bar)
        answers.append(ask(agent))
    return Scores.of(answers)


@pytest.mark.parametrize(
    ("kind", "recipe", "target"),
    [
        ("linear", {"price": 150, "strength": -0.3}, 0.85),
        ("lag", {}, 0.80),
        ("product", {}, 0.60),
        ("flip", {}, 0.85),
    ],
)
def test_it_captures_a_planted_edge(kind, recipe, target):
    series = plant(kind, 2000, **recipe)
    assert series.captured(scores_on(FinAgent, series)) >= target


def test_on_noise_it_is_right_half_of_the_time(on_noise):
    series, scores = on_noise
    assert series.hit_rate(scores) == pytest.approx(0.5, abs=3 * 0.5 / 2_000**0.5)


def test_targets_are_reached_half_of_the_time_and_stops_one_time_in_five(on_noise):
    series, scores = on_noise
    closes = np.lib.stride_tricks.sliding_window_view(series.bars.close, 8)[1_000:]
    rise, fall = closes.max(1) - closes[:, 0], closes[:, 0] - closes.min(1)
    (buy_stop, buy_take, _), (sell_stop, sell_take, _) = scores.proposals[1_000:-7].transpose(1, 2, 0)
    assert np.mean([rise >= buy_take, fall >= sell_take], 1) == pytest.approx([0.5, 0.5], abs=0.07)
    assert np.mean([fall >= buy_stop, rise >= sell_stop], 1) == pytest.approx([0.2, 0.2], abs=0.07)


def test_the_volumes_are_the_scores_and_the_proposed_sizes(usual):
    warm = usual.select(slice(100, None))
    action = warm.diagnostics["action"]
    assert action.min() >= 0 and action.max() <= 1
    np.testing.assert_allclose(100 * action[:, :, 0].T, [warm.long, warm.short], atol=1e-4)
    np.testing.assert_array_equal(warm.proposals[:, :, 2], action[:, :, 0])
    assert warm.long.max() > 60 and warm.short.max() > 60
    assert np.corrcoef(net(warm), warm.diagnostics["forecast"])[0, 1] > 0.9


def test_it_is_silent_until_warm(usual):
    assert not net(usual)[:100].any() and net(usual)[100:].all()
    assert np.isnan(usual.proposals[:100]).all()


def test_gradients_reach_every_weight_matrix_of_every_block():
    agent = FinAgent()
    agent.score_history(SHORT.select(slice(60)))
    assert never_trained(agent) == set()


@pytest.mark.parametrize("module", MODULES)
def test_a_module_that_is_switched_off_takes_no_part_and_the_rest_go_on(usual, module):
    agent = FinAgent(**{module: False})
    assert (net(agent.score_history(SHORT)) != net(usual))[100:].all()
    in_module = {name for name in WEIGHTS if name.startswith(BLOCKS[module])}
    assert in_module and in_module <= never_trained(agent)
    # With no high-level reflection, the decision's attention has blank queries.
    assert all(name.startswith(".decision.attend") for name in never_trained(agent) - in_module)


def test_bar_by_bar_gives_exactly_the_scores_of_one_call(usual):
    assert_same_scores(bar_by_bar(FinAgent(), SHORT), usual)


def test_later_bars_never_change_an_earlier_answer(usual):
    closes = SHORT.bars.close.copy()
    closes[200:] *= 1.01
    altered = FinAgent().score_history(history_of(closes))
    assert_same_scores(altered.select(slice(200)), usual.select(slice(200)))
    assert net(altered)[200] != net(usual)[200]


def test_a_restored_agent_goes_on_exactly_as_an_unbroken_one(usual):
    first, second = FinAgent(), FinAgent(Context(seed=9))
    first.score_history(SHORT.select(slice(150)))
    second.restore(first.state())
    assert_same_scores(second.score_history(SHORT.select(slice(150, None))), usual.select(slice(150, None)))


def test_freezing_stops_the_weights_and_the_store_but_not_the_recurrent_state():
    agent = FinAgent()
    agent.score_history(SHORT.select(slice(150)))
    before, agent.frozen = agent.state(), True
    assert net(agent.score_history(SHORT.select(slice(150, None)))).all()
    moved = {
        name.split(".")[1] for name, v in agent.state().items() if "." in name and (v != before[name]).any()
    }
    assert "situation" in moved and not moved & {"training", "averaged", "store"}


def test_a_changed_account_history_changes_the_action():
    def action(first_result, **settings):
        # The two accounts differ on one bar alone, three bars before the decision.
        bars = list(SHORT.select(slice(120)))
        equities = [10_000 + 10 * (row % 3) for row in range(len(bars))]
        equities[-4] += first_result
        views = (AccountView(10_000, equity, 0.1, 1.1, equity - 10_000, 1) for equity in equities)
        agent = FinAgent(**settings)
        agent.frozen = True
        scores = bar_by_bar(
            agent, (bar._replace(account=view) for bar, view in zip(bars, views, strict=True))
        )
        return scores.diagnostics["action"][-1].tolist()

    assert action(50, account="strategy") != action(-50, account="strategy")
    assert action(50) == action(-50)
    unreflective = {"account": "strategy", "high_level_reflection": False}
    assert action(50, **unreflective) == action(-50, **unreflective)


def test_only_the_strategy_setting_asks_for_the_real_account():
    assert FinAgent(account="strategy").needs().account and not FinAgent().needs().account


def test_the_paper_account_holds_the_last_net_volume_and_pays_its_own_spread(usual):
    free = FinAgent(spread=0).score_history(SHORT)
    position, result = free.diagnostics["record"][101:, -1].T
    np.testing.assert_allclose(position, net(free)[100:-1] / 100, atol=1e-6)
    changes = np.diff(SHORT.bars.close)[100:] / SHORT.bars.close[100:-1]
    np.testing.assert_allclose(result, position * changes, rtol=0.05, atol=1e-7)
    assert (net(free) != net(usual)).any()


def test_the_store_gives_only_states_whose_outcomes_were_known_and_those_outcomes_are_true(on_noise):
    series, scores = on_noise
    days, close = series.bars.trading_day.astype(int), series.bars.close
    for ring, horizon in enumerate(HORIZONS):
        now, place = np.nonzero(scores.diagnostics["neighbour_similarities"][:, ring])
        then = np.searchsorted(days, scores.diagnostics["neighbour_times"][now, ring, place, 0])
        # A state is there as soon as its outcome is, and stays for the store's 1,000 bars.
        assert (now - then).min() == horizon and 950 < (now - then).max() < horizon + 1_000
        followed = scores.diagnostics["neighbour_returns"][now, ring, place]
        np.testing.assert_allclose(followed, close[then + horizon] / close[then] - 1, atol=1e-7)


def test_the_store_recalls_the_same_point_of_a_repeating_pattern():
    history = history_of(np.resize(plant("noise", 2000, count=23).bars.close, 500))
    days = FinAgent().score_history(history).diagnostics["neighbour_times"][-1, ..., 0]
    assert ((499 - np.searchsorted(history.bars.trading_day.astype(int), days)) % 23 == 0).all()


def test_flat_prices_and_gaps_give_finite_answers_and_flat_prices_no_score():
    walk = SHORT.bars.close[:150]
    closes = np.concatenate(
        [np.full(120, walk[0]), walk, np.full(50, walk[-1]), 0.85 * walk, 1e4 * walk[:20]]
    )
    scores = FinAgent().score_history(history_of(closes))
    assert all(
        np.isfinite(values).all() for values in (scores.long, scores.short, *scores.diagnostics.values())
    )
    assert not net(scores)[:120].any() and not net(scores)[280:320].any() and net(scores)[320:].all()
    assert (scores.proposals[320:, :, :2] > 0).all()


def test_volume_and_the_shape_of_a_bar_are_read(usual):
    bars = SHORT.bars
    for changed in (replace(bars, volume=np.arange(300.0) % 7), replace(bars, high=bars.high + 0.001)):
        assert (net(FinAgent().score_history(History(changed))) != net(usual)).any()


def test_the_full_size_preset_learns_and_decides(monkeypatch):
    # Unoptimised code runs slowly, but compiles in a fraction of the time.
    quick = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}
    monkeypatch.setattr(Agent, "compiler_options", quick)
    agent = FinAgent(preset="full", warm_up=0)
    scores = agent.score_history(SHORT.select(slice(6)))
    state = agent.state()
    assert 2e6 < state["member0.averaged"].size < 2.5e6
    assert state["member0.training.steps"] > 0 and np.isfinite(net(scores)).all() and net(scores)[-1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window": 10, "segments": 4}, "multiple of segments"),
        ({"window": 256, "segments": 4, "width": 64}, "more segments"),
        ({"preset": "full", "members": 64}, "fewer members"),
        ({"window": 10_000}, "window"),
        ({"account": "real"}, "'paper' or 'strategy'"),
    ],
)
def test_impossible_settings_are_refused_with_the_cause(settings, cause):
    with pytest.raises(WizardError, match=cause):
        FinAgent(**settings)


def test_building_the_signal_does_not_load_jax():
    code = "import sys, btwizard.signals.finagent as f; f.FinAgent().needs(); sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
