"""The small pure parts that the models are built from."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from btwizard.learning.losses import Loss
from btwizard.learning.optimiser import Optimiser, Training
from btwizard.learning.random import fold_in, uniform
from btwizard.learning.replay import Layout, ReplayBuffer
from btwizard.learning.scaling import RunningScale, net_score, scaled_change

KEY = np.uint32(7)


def test_random_numbers_are_uniform_and_unrelated_between_branches():
    first, second = (np.array(jax.jit(lambda n: uniform(fold_in(KEY, n), 20_000))(n)) for n in (1, 2))
    assert stats.kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.025
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.025


@pytest.mark.parametrize(
    ("kind", "reference"),
    [
        ("adam", optax.adam(0.1)),
        ("rmsprop", optax.adam(0.1, b1=0)),
        ("momentum", optax.chain(optax.ema(0.9), optax.sgd(0.1))),
        ("sgd", optax.sgd(0.1)),
    ],
)
def test_an_optimiser_steps_as_optax_does(kind, reference):
    weights = np.float32([1, -2, 3])
    training, memory = Training.of(weights), reference.init(weights)
    for gradient in np.random.default_rng(0).standard_normal((10, 3), np.float32):
        training, _ = Optimiser(kind, 0.1).step(training, gradient)
        change, memory = reference.update(gradient, memory)
        weights = weights + change
    np.testing.assert_allclose(training.weights, weights, rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "expected"), [("mse", [0.25, 9]), ("mae", [0.5, 3]), ("huber", [0.125, 2.5])]
)
def test_a_regression_loss_follows_its_formula(kind, expected):
    assert Loss(kind)(jnp.array([[1.0], [-2.0]]), jnp.array([0.5, 1.0])).tolist() == expected


def test_the_cross_entropies_judge_down_flat_and_up():
    changes, chances = jnp.array([-1, 0.2, 1]), np.array([0.2, 0.3, 0.5])
    categorical, logits = Loss("categorical_cross_entropy", 0.25), np.tile(np.log(chances), (3, 1))
    np.testing.assert_allclose(categorical(logits, changes), -np.log(chances), rtol=1e-5)
    assert categorical.forecast(logits)[0] == pytest.approx(0.5 - 0.2)
    binary = Loss("binary_cross_entropy", 0.25)(np.log(chances / (1 - chances)), changes[2])
    assert binary == pytest.approx(-np.log(0.8 * 0.7 * 0.5) / 3)


def test_a_change_is_scaled_by_the_root_mean_square_of_the_moves_so_far():
    size = RunningScale()
    for change in 0.01, 0, 0, -0.01, 0.02:
        size, scaled = scaled_change(size, jnp.float32(change))
    assert scaled == pytest.approx(2 / np.sqrt((1 + 1 + 4) / 3))


def test_a_gap_counts_as_four_typical_changes():
    size, _ = scaled_change(RunningScale(np.float32(1e-4), np.float32(100)), jnp.float32(-0.15))
    assert size.square == pytest.approx(1e-4 * (0.99 + 0.01 * 16))


def test_the_usual_forecast_scores_58_and_a_faint_one_next_to_nothing():
    assert net_score(RunningScale(), jnp.float32(-0.3))[1] == pytest.approx(-100 * np.tanh(1 / 1.5), abs=0.1)
    assert 0 < net_score(RunningScale(), jnp.float32(1e-4))[1] < 1


@jax.jit
def _buffer_of(bars):
    """Bar n's change is n."""
    return jax.lax.fori_loop(
        1, bars + 1, lambda bar, buffer: buffer.including(bar[None] * 1.0), ReplayBuffer.blank(Layout(3), 10)
    )


@given(st.integers(4, 60))
def test_a_batch_holds_the_newest_example_and_only_whole_stored_ones(bars):
    buffer = _buffer_of(bars)
    windows, labels = map(np.array, buffer.examples(buffer.draw(KEY, 3_000, Layout(3)), Layout(3)))
    assert labels[0] == bars
    assert set(labels) == set(range(max(4, bars - 9), bars + 1))
    assert (windows[..., 0] == labels[:, None] + [-3, -2, -1]).all()
    assert buffer.latest(Layout(3))[:, 0].tolist() == [bars - 2, bars - 1, bars]


def test_the_chance_of_replay_falls_evenly_with_age():
    shares = np.bincount(_buffer_of(50).draw(KEY, 3_000, Layout(3))) / 3_000
    np.testing.assert_allclose(shares, np.arange(19, 0, -2) / 100, atol=0.02)


@pytest.mark.parametrize("bars", [7, 12, 40])
def test_an_examples_window_ends_a_horizon_before_its_label(bars):
    layout = Layout(window=2, features=2, horizon=5, has_label=True)
    buffer = ReplayBuffer.blank(layout, 10)
    for bar in range(1, bars + 1):
        buffer = buffer.including(jnp.array([bar, -bar, 1_000 + bar], jnp.float32))
    windows, labels = map(np.array, buffer.examples(buffer.draw(KEY, 500, layout), layout))
    assert (labels[0], labels.min()) == (1_000 + bars, 1_000 + max(7, bars - 9))
    assert (windows == (labels[:, None, None] - 1_000 - [[6], [5]]) * [1, -1]).all()
