import json
from dataclasses import replace

import numpy as np
import pytest

import btwizard as bw
from btwizard.analysis.verdict import verdict
from tests.search.toys import Drifter

PERIOD = {"start": "2001", "end": "2002"}


class Unseeded(Drifter):
    def start(self):
        self.close, self.drift = None, 0.0


class Wrapper(bw.WizardStrategy):
    pass


@pytest.mark.parametrize("settings", [{}, {"wrapper": Wrapper}], ids=["compiled", "backtrader"])
def test_each_seeds_profit_is_that_of_its_own_run_and_the_verdict_is_the_medians(settings):
    result = bw.backtest(seed=3, settings=settings, **PERIOD)
    alone = [bw.backtest(seed=seed, seeds=1, settings=settings, **PERIOD) for seed in range(3, 8)]
    assert result.seeds.profits == pytest.approx([run.statistics.net_profit for run in alone])
    median = sorted(alone, key=lambda run: run.statistics.net_profit)[2]
    assert result.seeds.luck.sharpe_interval == pytest.approx(median.luck.sharpe_interval)
    assert result.seeds.luck.shifted_p_value == median.luck.shifted_p_value
    assert verdict(result) == f"{verdict(median)} That is the median of 5 seeds; the figures are seed 3's."


def test_a_lucky_seed_earns_no_verdict_of_profit():
    result = bw.backtest(seeds=2, **PERIOD)
    assert result.seeds.median.net_profit == min(result.seeds.profits)
    losing = replace(result.seeds, median=result.seeds.median._replace(net_profit=-1.0))
    lucky = replace(result, statistics=result.statistics._replace(net_profit=1e4), seeds=losing)
    assert verdict(lucky).startswith("A loss")


@pytest.mark.parametrize(
    "options", [{"signals": "ma"}, {"signals": Unseeded}, {"doubts": False}, {"seeds": 1}]
)
def test_other_seeds_are_left_out_where_they_tell_nothing_or_are_not_wanted(options):
    assert bw.backtest(**PERIOD, **options).seeds is None


def test_the_command_shows_the_seeds_and_the_record(cli):
    words = "run", "--from", "2001", "--to", "2002", "--seeds", "3"
    table, text = json.loads(cli(*words, "--json").out), " ".join(cli(*words).out.split())
    median = np.median(table["seeds"]["net_profit_by_seed"])
    assert (table["seeds"]["seeds"], table["seeds"]["median_net_profit"]) == ([0, 1, 2], median)
    assert f"the median is {median:,.2f}" in text
    assert f"mlp called the next bar right {table['track_records']['mlp']['hit_percent']:.1f}%" in text


def test_a_checkpoint_has_one_seed(cli, tmp_path):
    bw.backtest(end="2000", save=(path := tmp_path / "mlp.safetensors"))
    assert bw.backtest(load=path, **PERIOD).seeds is None
    assert (
        "holds the learners of one seed" in cli("run", "--load", path, "--from", "2001", "--seeds", "5").err
    )
    assert "1 to 100, not 0" in cli("run", "--seeds", "0").err
