from typing import get_args

import jax
import numpy as np
import pytest
from hypothesis import given, strategies as st

from btwizard.signals.mlp import Mlp
from btwizard.signals.mlp.norms import NORMS
from btwizard.signals.mlp.penalty import Penalty
from btwizard.signals.mlp.signal import Norm

MATRIX = np.arange(-4, 5, dtype=np.float32).reshape(3, 3)
NUMPY_ORDERS_AND_VALUES = {
    "frobenius": ("fro", 7.745966692),
    "nuclear": ("nuc", 9.797958971),
    "spectral": (2, 7.348469228),
    "p2": (2, 7.348469228),
    "minus_p2": (-2, 0),
    "inf": (np.inf, 9),
    "minus_inf": (-np.inf, 2),
    "p1": (1, 7),
    "minus_p1": (-1, 6),
}


@jax.jit
def values_and_gradients(matrix):
    return {name: jax.value_and_grad(NORMS[name])(matrix) for name in get_args(Norm)}


def test_each_norm_has_its_known_value():
    expected = {name: value for name, (_, value) in NUMPY_ORDERS_AND_VALUES.items()} | {"entrywise": 20}
    found = {name: float(value) for name, (value, _) in values_and_gradients(MATRIX).items()}
    assert found == pytest.approx(expected, abs=1e-5)


@given(st.lists(st.integers(-9, 9), min_size=8, max_size=8))
def test_each_norm_equals_numpys_and_has_a_finite_gradient(entries):
    matrix = np.float32(entries).reshape(2, 4)
    found = values_and_gradients(matrix)
    for name, (order, _) in NUMPY_ORDERS_AND_VALUES.items():
        assert found[name][0] == pytest.approx(np.linalg.norm(matrix, order), abs=1e-4)
        assert np.isfinite(found[name][1]).all()


def test_no_norm_moves_a_matrix_of_zeros():
    assert not any(gradient.any() for _, gradient in values_and_gradients(0 * MATRIX).values())


def test_gradients_are_finite_at_repeated_singular_values():
    found = values_and_gradients(np.eye(3, dtype=np.float32))
    assert all(np.isfinite(gradient).all() for _, gradient in found.values())
    np.testing.assert_allclose(found["nuclear"][1], np.eye(3), atol=1e-6)


@pytest.mark.parametrize(
    ("regulariser", "expected"),
    [
        ("l1", 0.1 * 21),
        ("l2", 0.1 * 27**2),
        ("elastic_net", 0.25 * 0.1 * 21 + 0.75 * 0.1 * 27**2),
        ("none", 0),
    ],
)
def test_a_penalty_sums_its_own_norm_over_the_matrices(regulariser, expected):
    settings = Mlp(
        regulariser=regulariser, l1_norm="p1", l2_norm="inf", alpha=0.25, **{"lambda": 0.1}
    ).settings
    assert Penalty.of(settings)([MATRIX, 2 * MATRIX]) == pytest.approx(expected)


def test_the_lassos_step_stops_at_zero():
    lasso = Penalty("entrywise", None, 0.5, 0)
    assert lasso.shrink(np.float32([3, -3, 0.5, -0.5]), 2).tolist() == [2, -2, 0, 0]
