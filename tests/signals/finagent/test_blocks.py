import itertools

import jax
import numpy as np
import pytest
from scipy.special import expit, softmax

from btwizard.signals.finagent.attention import RelativeCrossAttention
from btwizard.signals.finagent.cells import STATE_SIZE, Lstm, Mamba
from btwizard.signals.finagent.layers import BRANCH_GAIN
from btwizard.signals.finagent.matmul import dot
from btwizard.signals.finagent.settings import NetworkSize


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


@pytest.mark.parametrize(
    ("left", "right"), [((3, 5, 4), (4, 6)), ((3, 5, 4), (3, 4, 6)), ((2, 40), (40, 40))]
)
def test_the_quick_product_and_its_gradients_are_the_ordinary_ones(left, right):
    left, right = normal(*left), normal(*right)
    upstream = normal(*(left @ right).shape, seed=1)

    @jax.jit
    def product_and_gradients(left, right):
        product, pull_back = jax.vjp(dot, left, right)
        return product, *pull_back(upstream)

    for_right = left.mT @ upstream
    expected = (
        left @ right,
        upstream @ right.mT,
        for_right.sum(0) if for_right.ndim > right.ndim else for_right,
    )
    for ours, theirs in zip(product_and_gradients(left, right), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_relative_cross_attention_equals_its_formula_written_out_term_by_term():
    rows, width, heads, k = 3, 5, 2, 4
    block = RelativeCrossAttention(
        np.random.default_rng(0), NetworkSize(0, 0, heads, k, 0, 0, 0), (rows, width), 7
    )
    w = jax.tree.map(lambda weights: weights + 0.3 * normal(*weights.shape), block)
    x, context = normal(rows, width), normal(6, 7)

    y = context @ w.align
    hidden = np.tanh(y @ x.T @ w.bias_hidden)
    q, key, value, key_bias, value_bias = (
        part.reshape(-1, heads, k)
        for part in (
            x @ w.query,
            *np.split(y @ w.key_value, 2, 1),
            hidden[:, :width] @ w.key_bias,
            hidden[:, width:] @ w.value_bias,
        )
    )
    attended = np.zeros((rows, heads, k))
    for i, h in itertools.product(range(rows), range(heads)):
        on_content, on_bias = np.split(w.global_queries[h, i], 2)
        scores = [
            q[i, h] @ content + q[i, h] @ bias + content @ bias + on_content @ content + on_bias @ bias
            for content, bias in zip(key[:, h], key_bias[:, h], strict=True)
        ]
        attended[i, h] = softmax(np.array(scores) / k**0.5) @ (value[:, h] + value_bias[:, h])
    shares = softmax(np.tanh(attended.reshape(rows, -1) @ w.pool_hidden) @ w.pool, axis=1)
    expanded = np.einsum("ih,ihk->ik", shares, attended) @ w.expand
    summed = x + BRANCH_GAIN * np.maximum(expanded, 0.01 * expanded) @ w.contract
    expected = (summed - summed.mean(1, keepdims=True)) / summed.std(1, keepdims=True)

    np.testing.assert_allclose(w(x, context), expected, atol=1e-4)


def test_the_lstm_takes_one_textbook_step_with_a_state_for_each_row():
    lstm = Lstm(np.random.default_rng(0), (3, 4))
    x, output, cell = (normal(3, 4, seed=seed) for seed in range(3))
    i, f, g, o = np.split(x @ lstm.weights[:4] + output @ lstm.weights[4:] + lstm.bias, 4, 1)
    cell_after = expit(f) * cell + expit(i) * np.tanh(g)
    output_after = expit(o) * np.tanh(cell_after)
    answer, state = lstm(x, (output, cell))
    np.testing.assert_allclose([answer, *state], [output_after, output_after, cell_after], atol=1e-5)


def test_how_much_the_state_space_cell_keeps_depends_on_its_input():
    mamba = Mamba(np.random.default_rng(0), (2, 4))
    x, rest = normal(2, 4), mamba.initial_state()
    # The state moves linearly, so a difference of two runs is the share of it that is kept.
    kept = np.asarray(mamba(x, rest + 1)[1]) - np.asarray(mamba(x, rest)[1])
    signal = (x @ mamba.expand * expit(x @ mamba.expand))[:, :8]
    step = expit(signal @ mamba.select[:, :8] + mamba.step_bias)
    np.testing.assert_allclose(
        kept, np.exp(-step[:, None] * np.arange(1, STATE_SIZE + 1)[:, None]), atol=1e-5
    )
    assert abs(kept[0] - kept[1]).max() > 0.02


def test_the_state_space_cells_state_reaches_its_own_rows_output_alone():
    mamba = Mamba(np.random.default_rng(0), (2, 4))
    x, stirred = normal(2, 4), mamba.initial_state()
    stirred[0] = 1
    moved = np.asarray(mamba(x, stirred)[0]) != np.asarray(mamba(x, mamba.initial_state())[0])
    assert moved.any(1).tolist() == [True, False]
