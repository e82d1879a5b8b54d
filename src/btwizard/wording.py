"""Numbers in sentences."""

import math


def figure(value: float | None, form: str = "z,.2f", unit: str = "") -> str:
    return "undefined" if value is None or not math.isfinite(value) else f"{value:{form}}{unit}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
