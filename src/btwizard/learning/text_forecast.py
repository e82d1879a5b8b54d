"""What a bar's texts say of the price, by a ridge regression on their vectors that is fitted on earlier bars.

Nearness in an embedding shows the topic, and not the direction. So the direction must be learned.
"""

from collections.abc import Iterator

import numpy as np

from btwizard.arrays import Bools, Floats, Ints
from btwizard.learning.embedding import LENGTH, Embedder
from btwizard.market.instrument import Instrument
from btwizard.market.mentions import side_of, without_mentions
from btwizard.market.news import News
from btwizard.signal.contract import State

RIDGE = 3.0
"""Tuned on planted headlines."""
_USUAL_TEXTS = 4
_TRUSTED_T = (1, 3)
"""By the t statistic of its past forecasts, a regression counts for nothing below these, and fully above."""
_PARTS = ("weights", "covariance", "waiting", "expected", "record")


class TextForecast:
    """Texts about the two currencies, which pull opposite ways, share a regression. The rest have one too."""

    def __init__(self, embedder: Embedder, instrument: Instrument, horizon: int, state: State) -> None:
        """What it remembers is put in `state`."""
        self._embedder, self._instrument = embedder, instrument
        width = embedder.vectors(["news"]).shape[1]
        covariance = np.eye(width) / RIDGE
        fresh = np.zeros(width), covariance, np.zeros((horizon, width)), np.zeros(horizon), np.zeros(2)
        state |= {
            f"text.{name}": np.stack([values, values]) for name, values in zip(_PARTS, fresh, strict=True)
        }

    def read(
        self, state: State, texts: News, bounds: Ints, outcomes: Floats, frozen: Bools
    ) -> Iterator[tuple[float, Floats]]:
        """For each bar, whose texts lie within its `bounds`: the forecast, and what each text alone says."""
        offset = int(bounds.min(initial=len(texts)))
        texts = texts.select(slice(offset, bounds.max(initial=0)))
        sides = np.array(
            [side_of(*item, self._instrument) for item in zip(texts.text, texts.subject, strict=True)], int
        )
        plain = [
            without_mentions(text) if side else text for text, side in zip(texts.text, sides, strict=True)
        ]
        vectors = self._embedder.vectors(plain)
        weights, covariance, waiting, expected, record = (state[f"text.{name}"] for name in _PARTS)
        for (first, stop), outcome, is_frozen in zip(
            (bounds - offset).tolist(), outcomes, frozen, strict=True
        ):
            for group in np.flatnonzero(waiting[:, 0].any(axis=1) & ~is_frozen):
                _learn(weights[group], covariance[group], waiting[group, 0], outcome)
                record[group] += (expected[group, 0] * outcome) ** np.array([1, 2])
            waiting[:, :-1], expected[:, :-1] = waiting[:, 1:], expected[:, 1:]
            waiting[:, -1] = expected[:, -1] = 0
            if stop == first:
                yield 0.0, np.zeros(0)
                continue
            own = sides[first:stop]
            shares = np.array([own, own == 0], float)
            # A busy bar weighs little more than a usual one.
            shares /= LENGTH * np.sqrt(
                np.maximum(np.abs(shares).sum(axis=1, keepdims=True) / _USUAL_TEXTS, 1)
            )
            parts = shares * (weights @ vectors[first:stop].T)
            waiting[:, -1], expected[:, -1] = shares @ vectors[first:stop], parts.sum(axis=1)
            # Overlapping labels hold less news each.
            t = record[:, 0] / np.sqrt(np.maximum(record[:, 1] * waiting.shape[1], 1e-12))
            trust = np.interp(t, _TRUSTED_T, (0, 1))
            # Rounding hides the last bits, which differ between processors.
            yield round(float(trust @ expected[:, -1]), 4), trust @ parts


def _learn(weights: Floats, covariance: Floats, vector: Floats, outcome: float) -> None:
    """One step of recursive least squares, in place."""
    pull = covariance @ vector
    share = 1 / (1 + vector @ pull)
    weights += pull * share * (outcome - vector @ weights)
    pull *= np.sqrt(share)
    covariance -= np.outer(pull, pull)
