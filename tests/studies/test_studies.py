"""The studies, with made-up scores in the learners' place: compiling their fifty forms takes minutes."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import btwizard as bw
from benchmarks.planted_news import plant_surprises
from btwizard import WizardError
from btwizard.market.bars import Bars
from btwizard.report.study_text import _comparison
from btwizard.signal.composition import Composition
from btwizard.signal.contract import Scores
from btwizard.signal.vote import Votes
from btwizard.spec.markets import MarketData
from btwizard.studies import finagent, regularisation, tables
from btwizard.studies.runs import ScoredSignals, SeedResult
from btwizard.studies.setup import StudySetup
from btwizard.studies.tables import Comparison, StudyRow
from tests.markets import fine_walk, trade_market


def market(first, last, step="D"):
    times = np.arange(first, last, dtype=f"datetime64[{step}]")
    times = times[np.is_busday(times.astype("datetime64[D]"))]
    walk = fine_walk(len(times), 8, 0, daily=0.006 if step == "D" else 0.001)
    return Bars.of("EURUSD", times, walk[:, -1], walk[:, 0], walk.max(1), walk.min(1))


@pytest.fixture
def scored(monkeypatch):
    """Every call for scores. They are noise, or for a signal named `seer` the next change itself."""
    calls = []

    def prepare(ensembles, bars, *, first_row, freeze):
        for ensemble in ensembles:
            composition, context = ensemble.composition, ensemble.context
            calls.append((bars.labels()[0], bars.labels()[first_row] if freeze else None, bars.labels()[-1]))
            noise = np.random.default_rng(context.seed).uniform(-100, 100, len(bars))
            ahead = 100 * np.sign(np.diff(bars.close, append=0))
            nets = {voter.name: ahead if voter.name == "seer" else noise for voter in composition.active}
            scores = {name: Scores(net.clip(0), (-net).clip(0)) for name, net in nets.items()}
            ensemble.votes = Votes(composition, bars.time, scores).votes

    monkeypatch.setattr("btwizard.signal.ensemble.Ensemble.prepare_side_by_side", staticmethod(prepare))
    return calls


@pytest.mark.parametrize(
    ("first", "last", "to", "learns_from", "test", "training"),
    [
        ("2004-01-01", "2024-03-20", None, "2010-01-01", "2014-01-01 to 2023-12-31", 3),
        ("2019-01-02", "2026-05-27", None, "2019-01-02", "2020-01-01 to 2023-12-31", 1),
        ("2021-01-01", "2023-03-30", None, "2021-01-01", "2022-03-30 to 2023-03-29", 1),
        ("2023-01-02", "2026-01-31", None, "2023-01-02", "2024-01-31 to 2026-01-30", 1),
        ("2004-01-01", "2024-03-20", "2015", "2004-01-01", "2006-01-01 to 2015-12-31", 2),
    ],
)
def test_the_years_are_the_articles_or_else_what_the_data_holds(first, last, to, learns_from, test, training):
    setup = StudySetup.of("EURUSD", market(first, last), {"to": to}, 1, 10)
    assert (setup.bars.labels()[0], str(setup.long_test), setup.training_years) == (
        learns_from,
        test,
        training,
    )


def test_finer_bars_become_daily():
    setup = StudySetup.of("EURUSD", market("2021-01-01", "2023-02-01", "h"), {}, 1, 10)
    assert setup.bars.period == np.timedelta64(1, "D")


def test_too_short_a_history_is_refused():
    with pytest.raises(WizardError, match="needs two years of bars"):
        StudySetup.of("EURUSD", market("2022-03-01", "2024-01-01"), {}, 1, 10)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "orders.stop_level=3"], "design is fixed"),
        (["--data", "a.csv", "--data", "b.csv"], "a --symbol for each --data"),
        (["--seeds", "0"], "--seeds"),
        (["--out", "nowhere/runs.csv"], "does not exist"),
    ],
)
def test_a_mistake_is_refused_before_any_scoring(cli, scored, words, message):
    outcome = cli("study", "transformer", *words)
    assert (outcome.code, scored) == (2, [])
    assert message in outcome.err


def test_a_run_has_the_numbers_of_a_backtest(scored):
    setup = StudySetup.of("EURUSD", market("2021-01-01", "2024-01-01"), {"account.commission": 3}, 1, 10)
    scored, period = (
        next(ScoredSignals.each_seed(replace(setup, seeds=range(4, 5)), {"ma": {}})),
        setup.last_years(1),
    )
    run = scored.trade(period, stop_level=0)
    spec = setup.strategy({"ma": {}}, 4, period, stop_level=0)
    result = trade_market(
        spec, MarketData(setup.bars, period.rows(setup.bars).start), scored.votes, doubts=False
    )
    assert run.figures["net_profit"] == pytest.approx(result.statistics.net_profit)
    assert run.figures["before_costs"] > run.figures["net_profit"] + 0.6 * run.figures["trades"] > -10_000
    assert run.returns == pytest.approx(result.returns)


def test_a_planted_edge_shows_in_the_walk_forward_and_noise_does_not(scored):
    setup = StudySetup.of("EURUSD", market("2020-01-01", "2024-01-01"), {}, 2, 2)
    seer, noise = (
        StudyRow(
            name,
            {
                "long": [
                    scored.walk_forward() for scored in ScoredSignals.each_seed(setup, {name: {"kind": "ma"}})
                ]
            },
        )
        for name in ("seer", "noise")
    )
    pooled = tables.pooled_sharpe("long", setup)
    assert float(pooled(seer, seer).split()[0]) > 0 > float(pooled(noise, seer).split()[0])
    assert seer.values("long", "hit_percent").tolist() == [100, 100]
    assert len(seer.runs["long"][0].returns) == np.busday_count(date(2022, 1, 1), date(2024, 1, 1))


def test_a_cell_is_the_median_and_quartiles_and_a_change_is_paired_by_seed():
    def form(label, losses):
        return StudyRow(
            label, {"p": [SeedResult({"net_profit": loss - 3, "loss": loss}, np.zeros(1)) for loss in losses]}
        )

    columns = {
        "Profit": tables.quartiles("p", "net_profit", ".0f"),
        "Up": tables.in_profit("p"),
        "Loss": tables.change_from_first("p", "loss"),
    }
    table = Comparison("Title", columns, [form("a", [1, 2, 4, 5, 100]), form("b", [2, 4, 8, 10, 50])])
    assert _comparison(table).splitlines()[2:] == [
        "|   |      Profit |     Up |    Loss |",
        "| - | ----------: | -----: | ------: |",
        "| a | 1 (-1 to 2) | 3 of 5 |   +0.00 |",
        "| b |  5 (1 to 7) | 4 of 5 | +100.00 |",
    ]


def test_the_forms_of_a_table_are_valid_and_all_differ():
    tables = [
        [{"mlp": settings} for settings in forms.values()] for forms in regularisation.design().values()
    ]
    for forms in [*tables, finagent.FORMS.values()]:
        assert len({str(Composition.from_table(signals).to_table()) for signals in forms}) == len(forms)


def test_every_module_of_finagent_is_ablated():
    declared = Composition.from_table({"finagent": {}}).voters[0].signal_class().Settings.declarations()
    assert {*finagent.MODULES, "patterns"} == {
        setting.name for setting in declared if setting.default is True
    }


def test_the_transformer_study_keeps_the_articles_dates(cli, scored):
    outcome = cli("study", "transformer", "--seeds", "1", "--years", "1")
    assert outcome.out.startswith("USDJPY: European Central Bank")
    assert re.findall(r"^\w.* (\S+ to \S+)\n\n\|", outcome.out, re.MULTILINE) == [
        "2023-01-01 to 2023-05-31",
        "2023-06-01 to 2023-08-01",
        "2023-01-01 to 2023-12-31",
    ]
    assert scored[:2] == [("2020-01-02", None, "2023-08-01"), ("2020-01-02", "2023-06-01", "2023-08-01")]


def test_the_finagent_study_trades_both_pairs_and_writes_every_run(cli, scored, monkeypatch, tmp_path):
    monkeypatch.setattr(finagent, "FORMS", {"All three voting": finagent.FORMS["All three voting"]})
    assert cli("study", "finagent", "--seeds", "2", "--years", "1", "--out", tmp_path / "runs.csv").code == 0
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert runs.groupby(["symbol", "form"]).size().to_dict() == {
        (symbol, form): count
        for symbol in ("EURUSD", "USDJPY")
        for form, count in (("All three voting", 2), ("Buy and hold", 1))
    }


def test_the_regularisation_study_trains_real_nets_on_a_users_file(cli, monkeypatch, tmp_path):
    title, forms = next(iter(regularisation.design().items()))
    monkeypatch.setattr(
        regularisation, "design", lambda: {title: {key: forms[key] for key in ("No regulariser", "L2")}}
    )
    market("2021-01-01", "2024-01-01").to_frame().to_csv(tmp_path / "prices.csv")
    options = "--data", tmp_path / "prices.csv", "--seeds", "2", "--out", tmp_path / "runs.csv"
    assert cli("study", "regularisation", *options).code == 0
    norms = (
        pd.read_csv(tmp_path / "runs.csv")
        .query("period == 'long'")
        .set_index(["form", "seed"])["weight_norm"]
    )
    assert (norms["L2"] < norms["No regulariser"]).all()


def test_the_basket_study_reports_what_a_backtest_gives(cli, tmp_path):
    outcome = cli(
        "study", "baskets", "--symbol", "AUDUSD,USDJPY", "--to", "2003", "--out", tmp_path / "runs.csv"
    )
    runs = pd.read_csv(tmp_path / "runs.csv", index_col="form")
    carry = bw.backtest("carry-g10", symbols="AUDUSD,USDJPY", start="2000", end="2003", doubts=False)
    assert runs["net_profit"]["Carry"] == pytest.approx(carry.stats["net_profit"])
    assert (runs["sharpe_before_costs"] > runs["sharpe"]).all()
    assert f"{carry.stats['sharpe']:.2f}" in outcome.out


def test_the_study_of_news_has_the_forms_that_its_files_allow(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("btwizard.studies.news.LEARNERS", {"MLP": "mlp"})
    plant_surprises(0, 1_000).news.to_csv(tmp_path / "calendar.csv", index=False)
    words = "study", "news", "--symbol", "EURUSD", "--to", "2002", "--years", 1, "--seeds", 1
    outcome = cli(*words, "--news", tmp_path / "calendar.csv", "--out", tmp_path / "runs.csv")
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert (outcome.code, runs["form"].tolist()) == (0, ["Plain", "Calendar"])
    assert runs["net_profit"].nunique() == 2
    assert "needs --news" in cli(*words).err
