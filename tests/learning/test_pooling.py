import numpy as np
import pytest

import btwizard as bw
from tests.learning.learning_helpers import net

OTHERS = ["GBPUSD", "AUDUSD", "NZDUSD", "USDCAD", "USDCHF", "EURGBP", "EURCHF"]


def scores(traded, others, **settings):
    series = [{"name": name, "path": frame, "tz": "UTC"} for name, frame in others.items()]
    signal = {"kind": "mlp", "train_on": list(others), "series": series, **settings}
    return bw.score(signals=[signal], data=traded, settings={"read.tz": "UTC"}).scores["mlp"]


def planted(seed, count=600, strength=0.3):
    return bw.plant("linear", seed, count=count, strength=strength)


def test_a_faint_edge_that_eight_pairs_share_is_found():
    traded, *others = (planted(2000 + seed, 5_000, 0.08) for seed in range(8))
    pooled = scores(traded.frame(), {name: other.frame() for name, other in zip(OTHERS, others, strict=True)})
    assert traded.captured(pooled) > 0.8


def test_another_pairs_bar_counts_once_it_has_closed_and_no_sooner():
    traded, other = planted(1).frame(), planted(2).frame()
    altered = other.copy()
    altered.iloc[400:] *= 1.01
    one, two = (net(scores(traded, {"GBPUSD": frame})) for frame in (other, altered))
    assert np.flatnonzero(one != two)[0] == 400


@pytest.mark.parametrize(
    "rows", [slice(300, None), slice(200), slice(None, None, 1)], ids=["late", "early", "holes"]
)
def test_a_pair_with_other_dates_takes_each_of_its_bars_once(rows):
    traded, other = planted(1), planted(2).frame()[rows]
    other = other.drop(other.index[5::17])
    signal = {"kind": "mlp", "train_on": "GBPUSD", "series": [{"name": "GBPUSD", "path": other, "tz": "UTC"}]}
    ensemble = bw.assemble(signals=[signal], settings={"read.tz": "UTC"}).ensemble()
    ensemble.score(bw.load_bars(traded.frame(), bw.find_instrument("EURUSD"), bw.ReadOptions(tz="UTC")))
    assert ensemble.runners[0].state()["member0.pairs.tape.bars"].tolist() == [len(other), 600]


def test_the_traded_pair_in_the_list_is_not_learned_twice():
    one, two = (
        bw.score(signals=[{"kind": "mlp", "train_on": names}], end="2001").vote
        for names in (["GBPUSD"], ["eurusd", "GBPUSD"])
    )
    np.testing.assert_array_equal(one, two)


def test_each_pair_reads_its_own_files_column():
    traded, other = (bw.plant("side", seed, strength=strength) for seed, strength in ((1, 0.02), (2, 0.5)))
    assert traded.captured(scores(traded.frame(), {"GBPUSD": other.frame()}, features=["x"])) > 0.8
