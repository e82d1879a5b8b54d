"""The tools: four classic trading rules, whose opinions the decision consults."""

from math import sqrt

from .indicators import PERIOD, Indicators

# Bollinger's bands lie two population deviations out, and the z-score counts sample deviations.
BAND = 2 * sqrt((PERIOD - 1) / PERIOD)


def macd(before: Indicators, now: Indicators) -> int:
    return _crossing(before.macd - before.macd_signal, now.macd - now.macd_signal)


def kdj_with_rsi(before: Indicators, now: Indicators) -> int:
    # J = 3K - 2D, so J crosses D when K does.
    crossing = _crossing(before.k - before.d, now.k - now.d)
    return (crossing > 0 and now.rsi < 40) - (crossing < 0 and now.rsi > 60)


def stochastic_with_bollinger(before: Indicators, now: Indicators) -> int:
    return (now.z_score < -BAND and now.stochastic < 20) - (now.z_score > BAND and now.stochastic > 80)


def z_score(before: Indicators, now: Indicators) -> int:
    return (now.z_score < -1) - (now.z_score > 1)


TOOLS = {
    "MACD": macd,
    "KDJ + RSI": kdj_with_rsi,
    "Stochastic + Bollinger": stochastic_with_bollinger,
    "Z-score": z_score,
}


def opinions(before: Indicators, now: Indicators) -> list[int]:
    """Each tool's opinion: 1 to buy, -1 to sell, 0 for none."""
    return [tool(before, now) for tool in TOOLS.values()]


def _crossing(lead_before: float, lead_now: float) -> int:
    return (lead_before <= 0 < lead_now) - (lead_before >= 0 > lead_now)
