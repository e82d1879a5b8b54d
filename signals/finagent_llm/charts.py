"""The two charts. They have no axes and no text, so they show no date and no price."""

import io
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from btwizard.arrays import Floats
from btwizard.extras import agent_library

WIDTH, HEIGHT, MARGIN = 512, 320, 16
CANDLES, BAND_BARS = 15, 5
CANDLE_BARS = CANDLES + BAND_BARS - 1


class Shape(NamedTuple):
    kind: Literal["line", "polygon"]
    colour: str
    points: list[tuple[int, int]]


Chart = list[Shape]
"""Answers are stored under the shapes, since the bytes of a picture vary with the library that draws it."""


def candle_chart(bars: Sequence[Sequence[float]]) -> Chart:
    """From the open, high, low and close of the last `CANDLE_BARS`."""
    prices = np.array(bars)
    windows = sliding_window_view(prices[:, 3], BAND_BARS)
    mean, reach, candles = windows.mean(axis=1), 2 * windows.std(axis=1), prices[-len(windows) :]
    height = _scale(np.concatenate([candles.ravel(), mean - reach, mean + reach]), MARGIN, HEIGHT - MARGIN)
    places = _places(len(candles))
    lines = (("grey", mean - reach), ("grey", mean + reach), ("blue", mean))
    chart = [_line(colour, places, height(values)) for colour, values in lines]
    for x, candle in zip(places, candles, strict=True):
        colour, (opened, high, low, close) = "green" if candle[3] >= candle[0] else "red", height(candle)
        body = [(x - 9, opened), (x + 9, opened), (x + 9, close), (x - 9, close)]
        chart += [Shape("line", colour, [(x, high), (x, low)]), Shape("polygon", colour, body)]
    return chart


def trading_chart(closes: Floats, positions: Floats, equities: Floats) -> Chart:
    """At each close: the position that was taken there, and the paper account's equity."""
    places, divide = _places(len(closes)), HEIGHT * 2 // 3
    prices = _scale(closes, MARGIN, divide - MARGIN)(closes)
    heights = _scale(equities, divide, HEIGHT - MARGIN)(equities)
    chart = [_line("black", places, prices), _line("grey", places, heights[:1] * len(places))]
    chart.append(_line("blue", places, heights))
    sides = np.sign(positions).astype(int).tolist()
    for x, y, side, before in zip(places, prices, sides, [0, *sides], strict=False):
        if side and side != before:
            corners = [(x, y), (x - 6, y + 11 * side), (x + 6, y + 11 * side)]
            chart.append(Shape("polygon", "green" if side > 0 else "red", corners))
    return chart


def png(chart: Chart) -> bytes:
    picture, file = agent_library("PIL.Image").new("RGB", (WIDTH, HEIGHT), "white"), io.BytesIO()
    pen = agent_library("PIL.ImageDraw").Draw(picture)
    for kind, colour, points in chart:
        if kind == "line":
            pen.line(points, colour, width=2)
        else:
            pen.polygon(points, colour, colour)
    picture.save(file, "PNG")
    return file.getvalue()


def _places(count: int) -> list[int]:
    return [MARGIN + (2 * number + 1) * (WIDTH - 2 * MARGIN) // (2 * count) for number in range(count)]


def _scale(values: Floats, top: int, bottom: int) -> Callable[[Floats], list[int]]:
    low, span = values.min(), np.ptp(values)

    def heights(given: Floats) -> list[int]:
        shares = (given - low) / span if span > 1e-9 * abs(low) else np.full(len(given), 0.5)
        # Rounded twice, so that a half doesn't fall either way by its last bits.
        return [round(round(bottom - share * (bottom - top), 6)) for share in shares.tolist()]

    return heights


def _line(colour: str, places: list[int], heights: list[int]) -> Shape:
    return Shape("line", colour, list(zip(places, heights, strict=True)))
