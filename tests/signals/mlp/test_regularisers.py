import jax
import jax.numpy as jnp
import numpy as np
import pytest

from btwizard.learning.optimiser import Training
from btwizard.learning.planted import plant
from btwizard.learning.replay import ReplayBuffer
from btwizard.signal.contract import History
from btwizard.signals.mlp import Mlp
from btwizard.signals.mlp.early_stopping import split_ages, stop_early
from tests.learning.learning_helpers import mean_share, scores_on

NOISE, LINEAR = plant("noise", 2000), plant("linear", 2000)


def late(name, series, strength=0.0, **settings):
    """A diagnostic's mean over the last 2,000 bars."""
    return scores_on(Mlp, series, **{"lambda": strength}, **settings).diagnostics[name][-2_000:].mean()


def needless_error(strength=0.0, **settings):
    """On noise the best forecast is zero, which an untrained net gives. This is the error above its."""
    untrained = Mlp()
    untrained.frozen = True
    least = untrained.score_history(History(NOISE.bars)).diagnostics["loss"][-2_000:].mean()
    return late("loss", NOISE, strength, **settings) - least


@pytest.mark.parametrize(
    "settings",
    [
        {"regulariser": "l2"},
        {"regulariser": "l1"},
        {"regulariser": "l1", "l1_norm": "nuclear"},
        {"regulariser": "elastic_net", "l1_norm": "p1", "l2_norm": "spectral"},
        {"preset": "regressor"},
        {"preset": "classifier"},
    ],
    ids=str,
)
def test_weights_shrink_as_lambda_grows(settings):
    norms = [late("weight_norm", LINEAR, strength, **settings) for strength in (0, 1e-3, 1e-2, 1e-1)]
    assert (np.diff(norms) < 0).all()
    assert norms[-1] < norms[0] / 3


def test_only_the_entrywise_l1_gives_exact_zeros():
    assert late("sparsity", LINEAR, 0.005, regulariser="l1") > 0.5
    assert late("sparsity", LINEAR, 0.005, regulariser="l1", l1_norm="nuclear") < 0.01
    assert late("sparsity", LINEAR, 0, regulariser="l1") == 0


@pytest.mark.parametrize(("regulariser", "strength"), [("l2", 0.0005), ("l1", 0.005)])
def test_one_lambda_lowers_the_error_on_noise_and_keeps_a_planted_edge(regulariser, strength):
    assert needless_error(strength, regulariser=regulariser) < needless_error(regulariser="none") / 2
    assert mean_share(Mlp, "linear", {"regulariser": regulariser, "lambda": strength}) > 0.9


def test_a_lambda_of_zero_is_no_regulariser():
    assert late("weight_norm", LINEAR, 0) == pytest.approx(
        late("weight_norm", LINEAR, regulariser="none"), rel=0.02
    )


def test_the_articles_uniform_gradient_does_not_shrink_the_weights():
    exact, uniform = (
        late("weight_norm", LINEAR, 0.01, preset="regressor", penalty_gradient=kind)
        for kind in ("exact", "uniform")
    )
    assert uniform > 2 * exact


def test_the_uniform_gradient_adds_the_error_and_the_penalty_to_the_outputs():
    given = {"window": 1, "layers": [], "regulariser": "l1", "penalty_gradient": "uniform", "lambda": 0.1}
    # The weight is 2, the bias -2 and the input 1, so the output is 0, where the soft-sign's slope is 1.
    gradient = jax.grad(Mlp(**given).model().objective)(
        jnp.array([2.0, -2]), jnp.ones((1, 1)), jnp.array([3.0]), None
    )
    assert gradient.tolist() == pytest.approx([2 * -3 + (3**2 + 0.1 * 2)] * 2)


def test_dropout_is_inverted_and_acts_in_training_only():
    net = Mlp(regulariser="dropout", dropout=0.75, window=1, layers=[1]).model()
    weights = {name: np.full(shape, len(shape) - 1.0) for name, shape in net.shapes().items()}
    windows = np.ones((4_000, 1))
    trained = np.array(net.forward(weights, windows, np.uint32(1))[0])
    assert set(trained.flat) == {0, 4}
    assert trained.mean() == pytest.approx(1, abs=0.1)
    assert (net.forward(weights, windows)[0] == 1).all()


def test_dropout_lowers_the_error_on_noise():
    assert needless_error(regulariser="dropout", dropout=0.5) < 0.8 * needless_error(regulariser="none")


def test_early_stopping_lowers_the_error_on_noise_and_keeps_a_planted_edge():
    stopped = {"regulariser": "early_stopping", "epochs": 5}
    assert needless_error(**stopped) < 0.8 * needless_error(regulariser="none", epochs=5)
    assert mean_share(Mlp, "linear", stopped) > 0.7


@pytest.mark.parametrize(("epochs", "patience", "kept"), [(9, 1, 1), (9, 2, 3), (9, 3, 6), (2, 9, 1)])
def test_early_stopping_keeps_the_best_epoch_before_patience_runs_out(epochs, patience, kept):
    errors = jnp.array([5.0, 4, 6, 3, 7, 7, 1, 8, 8, 8])
    best = stop_early(
        Training.of(np.zeros(1, np.float32)),
        lambda training: training._replace(steps=training.steps + 1),
        lambda training: errors[training.steps.astype(int)],
        epochs,
        patience,
    )
    assert best.steps == kept


def test_held_out_examples_are_never_trained_on():
    schedule, trained, judged = Mlp(window=2, replay=20).model().schedule, set(), set()
    buffer, split = ReplayBuffer.blank(schedule.layout, 20), jax.jit(split_ages)
    for bar in range(1, 80):
        buffer = buffer.including(jnp.float32([bar]))
        if bar > 6:
            for seen, ages in zip((trained, judged), split(buffer, np.uint32(bar), schedule), strict=True):
                windows, labels = buffer.examples(ages, schedule.layout)
                assert (np.array(windows)[..., 0] == np.array(labels)[:, None] + [-2, -1]).all()
                seen.update(labels.tolist())
    assert len(judged) > 15
    assert len(trained) > 50
    assert not trained & judged
