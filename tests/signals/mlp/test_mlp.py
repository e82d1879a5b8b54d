from typing import get_args

import numpy as np
import pytest

from btwizard.errors import WizardError
from btwizard.signals.mlp import Mlp
from btwizard.signals.mlp.perceptron import ACTIVATIONS
from btwizard.signals.mlp.signal import Activation
from tests.learning.learning_helpers import mean_share


@pytest.mark.parametrize(
    ("preset", "matrices"), [("regressor", [(4, 7), (7, 1)]), ("Classifier", [(3, 6), (6, 3)])]
)
def test_a_preset_has_the_articles_layers(preset, matrices):
    assert [shape for shape in Mlp(preset=preset).model().shapes().values() if len(shape) > 1] == matrices


def test_a_given_setting_overrides_the_preset_and_survives_a_round_trip():
    settings = Mlp(preset="regressor", window=6, **{"lambda": 0.5}).settings
    assert (settings.window, settings.strength, settings.activation) == (6, 0.5, "softsign")
    assert Mlp(**settings.to_table()).settings == settings


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "regressor"},
        {"preset": "classifier"},
        {"preset": "classifier", "inputs": "classes", "loss": "binary_cross_entropy", "optimiser": "rmsprop"},
        {
            "layers": [8, 8],
            "activation": "tanh",
            "loss": "mae",
            "optimiser": "momentum",
            "learning_rate": 0.02,
            "lambda": 1e-4,
        },
        {"layers": [], "batch": 1, "replay": 1},
    ],
    ids=str,
)
def test_other_forms_learn_a_linear_edge_too(settings):
    assert mean_share(Mlp, "linear", settings) > 0.8


def test_the_net_equals_a_numpy_reference():
    net, random = Mlp(layers=[5, 3], activation="softsign").model(), np.random.default_rng(0)
    weights = {name: random.standard_normal(shape, np.float32) for name, shape in net.shapes().items()}
    values = windows = random.standard_normal((6, 8), np.float32)
    for layer in range(3):
        values = values @ weights[f"matrix{layer}"] + weights[f"bias{layer}"]
        values = values / (1 + np.abs(values)) if layer < 2 else values
    np.testing.assert_allclose(net.forward(weights, windows)[0], values, atol=1e-5)


def test_every_activation_on_offer_exists():
    assert set(get_args(Activation)) == set(ACTIVATIONS)


def test_a_bare_inf_names_the_infinity_norm():
    settings = Mlp(l1_norm=np.inf, l2_norm=-np.inf).settings
    assert (settings.l1_norm, settings.l2_norm) == ("inf", "minus_inf")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": [4_096, 4_096]}, "weights are more than the limit"),
        ({"layers": [0]}, "layers = 0"),
        ({"window": 10**9}, "window = 1000000000"),
        ({"lambda": -1}, "lambda = -1"),
        ({"lamda": 1}, "Did you mean 'lambda'"),
        ({"preset": "regresor"}, "'regressor' or 'classifier'"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(WizardError, match=message):
        Mlp(**settings)
