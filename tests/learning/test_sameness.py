"""The same scores on any processor, and in any company."""

import os
import platform
import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import given, strategies as st

import btwizard as bw
from btwizard.learning.rounding import COARSE, FINE, rounded
from btwizard.signals.mlp import Mlp
from btwizard.signals.transformer import Transformer
from tests.learning.learning_helpers import assert_same_scores

SCORE = """
import sys, numpy, btwizard as bw
votes = bw.score(signals=["mlp", "transformer", "finagent"])
numpy.savez(sys.argv[1], **{name: scores.long - scores.short for name, scores in votes.scores.items()})
"""


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="The flag is for x86")
def test_an_old_processor_gives_the_same_scores_on_all_of_the_ecbs_history(tmp_path):
    old = {"XLA_FLAGS": "--xla_cpu_max_isa=SSE4_2"}
    subprocess.run([sys.executable, "-c", SCORE, tmp_path / "old.npz"], env=os.environ | old, check=True)
    with np.load(tmp_path / "old.npz") as theirs:
        for name, scores in bw.score(signals=["mlp", "transformer", "finagent"]).scores.items():
            np.testing.assert_allclose(scores.long - scores.short, theirs[name], atol=0.01)


@given(st.floats(1e-30, 1e30), st.sampled_from([-1, 1]), st.sampled_from([COARSE, FINE]))
def test_a_rounded_value_is_near_stays_put_and_fits_a_checkpoint(size, sign, bits):
    with jax.enable_x64(True):
        once = rounded(np.float64(sign * size), bits)
        assert float(rounded(once, bits)) == float(once) == float(np.float32(once))
    assert float(once) == pytest.approx(sign * size, rel=2.0**-bits)


def test_a_last_bit_decides_no_tie():
    tie = 1 + 2.0 ** -(FINE + 1)
    with jax.enable_x64(True):
        assert len(set(rounded(np.array([np.nextafter(tie, 0), tie, np.nextafter(tie, 2)])).tolist())) == 1


@pytest.mark.parametrize("kind", [Mlp, Transformer])
def test_seeds_and_rates_side_by_side_score_as_they_do_alone(kind, monkeypatch):
    monkeypatch.setattr("btwizard.learning.runtime.usable_cores", lambda: 2)
    histories = [bw.History(bw.plant("linear", seed, count=700).bars) for seed in (0, 0, 0, 0, 0, 1)]

    def signals():
        return [kind(bw.Context(seed=seed), learning_rate=0.001 * (1 + seed % 2)) for seed in range(6)]

    together = signals()
    halves = [
        kind.score_side_by_side(together, [h.select(rows) for h in histories]) for rows in np.s_[:300, 300:]
    ]
    for alone, company, history, *pieces in zip(signals(), together, histories, *halves, strict=True):
        assert_same_scores(alone.score_history(history), bw.Scores.join(pieces))
        np.testing.assert_equal(alone.state(), company.state())


def test_a_search_over_rates_gives_each_its_own_backtest():
    options = {"signals": "mlp", "start": "2001", "end": "2002"}
    passes = bw.optimize(ranges={"signals.mlp.learning_rate": (0.001, 0.01, 0.001)}, **options).passes
    for _, row in passes.iloc[::3].iterrows():
        rate = {"signals.mlp.learning_rate": row["signals.mlp.learning_rate"]}
        assert bw.backtest(settings=rate, doubts=False, **options).stats["net_profit"] == pytest.approx(
            row.net_profit
        )
