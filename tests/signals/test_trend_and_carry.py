import numpy as np
import pandas as pd
import pytest

import btwizard as bw


def nets(signal, **options):
    frame = bw.scores_frame(bw.score(signals=[signal], **options))
    return frame["vote"]


@pytest.mark.parametrize("signal", ["momentum:period=20", "carry", "always"])
def test_they_pass_the_check(signal, cli):
    assert cli("check", "--signal", signal, "--symbol", "AUDJPY").code == 0


def test_momentum_is_the_sign_of_the_return():
    closes = bw.load_bars("ecb", bw.find_instrument("USDJPY")).to_frame()["close"]
    np.testing.assert_array_equal(
        nets("momentum:period=63", symbol="USDJPY"), 100 * np.sign(closes.diff(63)).fillna(0)
    )


def test_carry_changes_only_after_the_month_in_which_a_rate_did():
    """The Fed went from 0.12 to 0.38 in March 2022, and Japan stood at -0.1."""
    votes = nets("carry:full_at=1", symbol="USDJPY", start="2022-03-01", end="2022-04-30")
    assert (votes["2022-03"].unique().tolist(), votes["2022-04"].unique().tolist()) == ([22], [48])


def test_carry_never_runs_ahead_of_the_published_rates(market_dir):
    rates = pd.read_csv(market_dir / "published/policy_rates_monthly.csv", index_col=0, parse_dates=True)
    votes = nets("carry:full_at=100", symbol="AUDUSD", start="1999-02-01", end="2023")
    known = (rates["AUD"] - rates["USD"]).shift(freq="D").reindex(votes.index, method="ffill")
    np.testing.assert_allclose(votes, known, atol=0.011)


def test_carry_reads_rates_of_your_own():
    days = pd.date_range("2019-01-01", "2021-12-31")
    rates = {
        "base_rates": pd.Series(1.0, days),
        "quote_rates": pd.Series(np.where(days.year < 2021, 0, 5), days),
    }
    votes = nets({"kind": "carry", **rates}, start="2020-06-01", end="2021-06-01")
    assert (votes[:"2020-12-31"] == 50).all() and (votes["2021-01-05":] == -100).all()


def test_carry_is_refused_where_no_rate_is_known():
    with pytest.raises(bw.WizardError, match="No interest rate is built in for SGD"):
        nets("carry", symbol="USDSGD")


def test_a_years_momentum_follows_the_published_factor(market_dir):
    equity = bw.backtest("momentum-g10", start="2000", end="2024-06-30", doubts=False).equity["equity"]
    ours = equity.resample("ME").last().pct_change().dropna().to_period("M")
    factor = pd.read_csv(market_dir / "published/aqr_tsmom_fx.csv", index_col=0, parse_dates=True)["tsmom_fx"]
    assert ours.corr(factor.to_period("M")) >= 0.65
