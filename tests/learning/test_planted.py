import numpy as np
import pytest

from btwizard.errors import WizardError
from btwizard.learning.planted import plant
from btwizard.signal.contract import Scores


def scores_of(net):
    return Scores(np.maximum(net, 0), np.maximum(-net, 0))


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("linear", lambda z, t: 0.3 * z[t - 1]),
        ("lag", lambda z, t: -0.3 * z[t - 7]),
        ("product", lambda z, t: 0.5 * np.sign(z[t - 1] * z[t - 2])),
        ("flip", lambda z, t: np.where(t < 2_500, 0.3, -0.3) * z[t - 1]),
        ("noise", lambda z, t: 0 * t),
    ],
)
def test_a_log_return_is_the_edge_plus_standard_noise(kind, rule):
    series, bars = plant(kind), np.arange(10, 5_000)
    moves = np.diff(np.log(series.bars.close), prepend=np.log(1.1)) / 0.005
    np.testing.assert_allclose(series.edge[bars], rule(moves, bars), atol=1e-9)
    assert np.std(moves - series.edge) == pytest.approx(1, abs=0.04)


def test_knowing_the_next_edge_captures_all_of_it():
    series = plant("lag")
    coming = np.roll(series.edge, -1)
    assert [series.captured(scores_of(sign * coming)) for sign in (1, -1, 0)] == pytest.approx([1, -1, 0])
    assert abs(series.captured(scores_of(series.edge))) < 0.1


def test_the_hit_rate_counts_only_bars_with_a_side():
    series = plant("noise")
    assert series.hit_rate(scores_of(np.roll(series.moves, -1) * (np.arange(5_000) % 2))) == 1


def test_quiet_bars_have_no_edge():
    assert np.flatnonzero(plant("linear", quiet=300).edge)[0] == 300


def test_an_unknown_kind_is_refused():
    with pytest.raises(WizardError, match="Did you mean 'linear'"):
        plant("liner")
