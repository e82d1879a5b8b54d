import jax
import numpy as np
import pytest
from scipy.special import softmax

from btwizard.errors import WizardError
from btwizard.learning.planted import plant
from btwizard.signal.contract import History
from btwizard.signals.transformer import Transformer
from btwizard.signals.transformer.attention import attend, position_code
from tests.learning.learning_helpers import mean_share, scores_on

DEEP = {"stacks": 2, "heads": 2, "width": 6, "hidden": 5, "window": 5}


def random_net(**settings):
    net, random = Transformer(**settings).model(), np.random.default_rng(0)
    weights = {name: 0.5 * random.standard_normal(shape, np.float32) for name, shape in net.shapes().items()}
    return net, weights, random.standard_normal((3, net.schedule.layout.window, 1), np.float32)


@jax.jit
def decode_all(net, weights, windows):
    return net.decode(weights, windows, newest_only=False)


def reference_attention(queries, keys, values, heads):
    """One example, a head and a token at a time."""
    weights, mixed = np.zeros((heads, len(keys), len(keys))), np.zeros_like(values)
    for head, columns in enumerate(np.split(np.arange(keys.shape[1]), heads)):
        for token in range(len(keys)):
            scores = keys[: token + 1, columns] @ queries[token, columns] / np.sqrt(len(columns))
            weights[head, token, : token + 1] = softmax(scores)
            mixed[token, columns] = weights[head, token] @ values[:, columns]
    return mixed, weights


def standardised(tokens):
    return (tokens - tokens.mean(1, keepdims=True)) / np.sqrt(tokens.var(1, keepdims=True) + 1e-5)


def test_attention_equals_a_numpy_reference():
    parts = np.random.default_rng(0).standard_normal((3, 1, 5, 6), np.float32)
    for found, expected in zip(
        attend(*parts, 2, pooled=False), reference_attention(*parts[:, 0], 2), strict=True
    ):
        np.testing.assert_allclose(found[0], expected, atol=1e-6)


def test_the_whole_decoder_equals_a_numpy_reference():
    net, weights, windows = random_net(**DEEP)
    forecasts, attentions = decode_all(net, weights, windows)
    tokens = np.outer(windows[0], weights["embedding"]) + position_code(5, 6)
    for stack in range(2):
        parts = (standardised(tokens) @ weights[f"{stack}.{name}"] for name in ("query", "key", "value"))
        mixed, attention = reference_attention(*parts, 2)
        np.testing.assert_allclose(attentions[stack][0], attention, atol=1e-5)
        tokens = tokens + mixed @ weights[f"{stack}.mix"]
        hidden = standardised(tokens) @ weights[f"{stack}.widen"] + weights[f"{stack}.widen_bias"]
        tokens = tokens + np.maximum(hidden, 0) @ weights[f"{stack}.narrow"]
    np.testing.assert_allclose(forecasts[0], tokens @ weights["head"] + weights["head_bias"], atol=1e-4)


@pytest.mark.parametrize("position", range(5))
def test_a_token_reaches_every_later_forecast_and_no_earlier_one(position):
    net, weights, windows = random_net(**DEEP)
    altered = windows + (np.arange(5) == position)[:, None]
    moved = decode_all(net, weights, windows)[0] != decode_all(net, weights, altered)[0]
    assert (moved[..., 0] == (np.arange(5) >= position)).all()


def test_working_out_only_the_newest_forecast_changes_nothing():
    net, weights, windows = random_net(**DEEP)
    newest, _ = jax.jit(net.forward)(weights, windows)
    np.testing.assert_allclose(newest, decode_all(net, weights, windows)[0][:, -1], atol=1e-5)


def test_gradients_reach_every_weight_of_every_stack():
    net, weights, windows = random_net(**DEEP | {"stacks": 3, "form": "pooled"})
    gradients = jax.jit(jax.grad(lambda weights: net.forward(weights, windows)[0].sum()))(weights)
    assert [name for name, gradient in gradients.items() if not gradient.any()] == []


def test_the_articles_form_has_one_softmax_over_the_ten_causal_pairs():
    net, weights, windows = random_net(preset="article")
    forecasts, (attention,) = decode_all(net, weights, windows)
    tokens = np.outer(windows[0], weights["embedding"]) + position_code(4, 4)
    queries, keys, values = (tokens @ weights[f"0.{name}"] for name in ("query", "key", "value"))
    askers, asked = np.tril_indices(4)
    shares = softmax((queries[askers] * keys[asked]).sum(1) / np.sqrt(4))
    assert np.count_nonzero(attention[0]) == len(shares) == 10
    np.testing.assert_allclose(attention[0, 0, askers, asked], shares, atol=1e-6)
    hidden = np.maximum(shares @ values[asked] @ weights["0.widen"] + weights["0.widen_bias"], 0)
    np.testing.assert_allclose(forecasts[0, 0], hidden @ weights["head"] + weights["head_bias"], atol=1e-5)


def test_the_articles_form_learns_a_linear_edge():
    assert mean_share(Transformer, "linear", {"preset": "article"}) > 0.85


def test_the_position_code_tells_every_position_of_the_default_window_apart():
    code = position_code(8, 16)
    np.testing.assert_allclose(code @ code.T, 8 * np.eye(8), atol=1e-5)


@pytest.mark.parametrize("lag", [3, 7])
def test_attention_points_at_the_planted_lag(lag):
    attention = scores_on(Transformer, plant("lag", 2000, lag=lag)).diagnostics["attention"]
    np.testing.assert_allclose(attention.sum(1), 1, atol=1e-5)
    assert attention[-2_000:].mean(0).argmax() + 1 == lag


def test_the_full_attention_can_be_read_out():
    signal = Transformer(members=2)
    signal.score_history(History(plant("lag", count=200).bars))
    attention = signal.attention()
    assert attention.shape == (2, 1, 4, 8, 8)
    assert not np.triu(attention, 1).any()
    np.testing.assert_allclose(
        attention[..., -1, ::-1].mean((0, 1, 2)), signal.diagnostics()["attention"], atol=1e-5
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"heads": 3}, "width, 16, must be a multiple of heads, 3"),
        ({"width": 1_024, "stacks": 24}, "weights are more"),
        ({"window": 512, "heads": 64, "width": 64, "stacks": 2}, "operations a bar are more"),
    ],
)
def test_an_impossible_net_is_refused(settings, message):
    with pytest.raises(WizardError, match=message):
        Transformer(**settings)
