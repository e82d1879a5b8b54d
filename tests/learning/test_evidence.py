import numpy as np
import pytest

import btwizard as bw
from btwizard.learning.evidence import Evidence
from btwizard.signals.mlp import Mlp
from tests.learning.learning_helpers import mean_share, net, scores_on


@pytest.mark.parametrize("horizon", [1, 5])
def test_noise_seldom_passes_the_threshold(horizon):
    nets = [
        net(scores_on(Mlp, bw.plant("noise", seed), seed, scale="evidence", horizon=horizon))
        for seed in range(2000, 2020)
    ]
    assert np.mean(np.abs(nets) > 20) < 0.1


@pytest.mark.parametrize("kind", ["linear", "lag", "product", "flip"])
def test_an_edge_is_kept(kind):
    assert mean_share(Mlp, kind, {"scale": "evidence"}) > mean_share(Mlp, kind) - 0.05


def test_trust_follows_the_t_statistic_of_earlier_scores():
    random = np.random.default_rng(0)
    nets, changes = random.normal(0, 50, 800), random.normal(0, 0.005, 800)
    changes[1:] += 1e-5 * nets[:-1]
    closes = np.cumprod((2 + changes) / (2 - changes))
    trust = Evidence(1).trust(nets, closes, frozen=False)
    for row in range(100, 800, 50):
        earned = (nets[:row] * changes[1 : row + 1]) * 0.999 ** np.arange(row)[::-1]
        assert trust[row] == pytest.approx(
            np.clip(earned.sum() / np.linalg.norm(earned) - 1.5, 0, 1), abs=1e-5
        )
    assert ((trust > 0) & (trust < 1)).any()


def test_a_frozen_learner_keeps_the_trust_that_it_had():
    history, signal = bw.History(bw.plant("flip").bars), Mlp(scale="evidence")
    signal.score_history(history.select(slice(2_500)))
    signal.frozen = True
    assert (signal.score_history(history.select(slice(2_500, None))).diagnostics["evidence"] == 1).all()


def test_a_ready_made_strategy_uses_it():
    plain, scaled = (bw.score(name, end="2003").vote for name in ("mlp-eurusd", "evidence-eurusd"))
    assert (np.abs(scaled) <= np.abs(plain)).all()
    assert np.abs(scaled).mean() < np.abs(plain).mean() / 2
