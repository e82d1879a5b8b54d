"""What a learner reads of the news: surprises, the schedule, and what texts have meant for the price."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from btwizard.arrays import Floats
from btwizard.cache import cache_folder
from btwizard.errors import WizardError
from btwizard.learning.embedding import Embedder
from btwizard.learning.feature_settings import FeatureSettings
from btwizard.learning.features import FROZEN, Columns, Feature, series_key
from btwizard.learning.running import Running, divided
from btwizard.learning.text_forecast import TextForecast
from btwizard.market.instrument import Instrument
from btwizard.market.news import Texts
from btwizard.shelf import Shelf
from btwizard.signal.contract import CLOSE_TIME, NEXT_CLOSE_TIME

WEIGHTS = np.array([0, 0.25, 0.5, 1])
"""Of a release, by its impact."""
NAMED_ITEMS, _NAME_LENGTH = 5, 160
_SPAN, _LARGEST_LABEL = 250, 3
Named = list[tuple[float, str]]


class NewsFeatures:
    """For one symbol. What it remembers lies in `running`."""

    def __init__(self, settings: FeatureSettings, instrument: Instrument, running: Running) -> None:
        self._instrument, self._running, self._wanted = instrument, running, settings.news_features()
        news, kinds = settings.read_news(), {feature.kind for feature in self._wanted}
        needs = {
            "text": ("texts", ~news.is_release),
            "scheduled": ("a calendar", news.is_release),
            "surprise": ("a calendar with actual and forecast figures", ~np.isnan(news.surprise)),
        }
        for kind, (needed, given) in needs.items():
            if settings.features and kind in kinds and not given.any():
                raise WizardError(f"the feature '{kind}' needs {needed} in `news`.")
        read = np.any([self._sides(feature.source, news.subject) for feature in self._wanted], axis=0)
        self._releases = news.select(news.is_release & read)
        self._texts, self._text = news.select(~news.is_release).about(instrument), None
        if "text" in kinds and not news.is_release.all():
            embedder = Embedder(settings.embedding_model, _cached_vectors())
            self._text = TextForecast(embedder, instrument, settings.bars_ahead(), running.state)
        self._weights = {
            feature: WEIGHTS[self._releases.impact] * self._sides(feature.source, self._releases.subject)
            for feature in self._wanted
        }
        self.items: list[str] = []
        """For each of the bars just read, the items that counted most."""

    def read(self, columns: Columns, label: Floats) -> dict[Feature, Floats]:
        """`label` is the one that each bar completes."""
        now, following = (columns[series_key(name)] for name in (CLOSE_TIME, NEXT_CLOSE_TIME))
        before = self._running.delayed("news.close_time", now)
        # The first bar reads nothing, or it would read all that came before it.
        spans = np.stack([np.where(np.isnan(before), now, before), now], axis=1)
        releases, values = self._releases, {}
        first, stop = releases.known_before(spans).T
        named = [list(self._named_releases(*rows)) for rows in zip(first, stop, strict=True)]
        for feature, weights in self._weights.items():
            if feature.kind == "surprise":
                # In whole numbers, so that a sum doesn't depend on where the file begins.
                totals = np.append(0, np.rint(1000 * weights * np.nan_to_num(releases.surprise)).cumsum())
                values[feature] = (totals[stop] - totals[first]) / 1000
            elif feature.kind == "scheduled":
                due = releases.weight_within(np.abs(weights), now, following)
                values[feature] = (
                    due - self._running.mean(f"news.due.{feature.source}", due, 1 / _SPAN)
                ).round(6)
            else:
                values[feature] = self._read_texts(spans, label, columns[FROZEN], named)
        self.items = ["\n".join(line for _, line in sorted(own, reverse=True)[:NAMED_ITEMS]) for own in named]
        return values

    def _sides(self, source: str, subjects: Texts) -> Floats:
        """1 for each release of that currency. With none named, the base's are 1 and the quote's -1."""
        base, quote = self._instrument.base, self._instrument.quote
        if source:
            return np.asarray(subjects == {"BASE": base, "QUOTE": quote}.get(source, source), float)
        return np.asarray(1.0 * (subjects == base) - (subjects == quote), float)

    def _named_releases(self, first: int, stop: int) -> Iterator[tuple[float, str]]:
        releases = self._releases
        for item in range(first, stop) if any(feature.kind == "surprise" for feature in self._wanted) else ():
            surprise, name = releases.surprise[item], releases.text[item][:_NAME_LENGTH]
            if (size := WEIGHTS[releases.impact[item]] * abs(surprise)) > 0:
                yield size, f"{releases.subject[item]} {name} (surprise {surprise:+.1f})"

    def _read_texts(self, spans: Floats, label: Floats, frozen: Floats, named: list[Named]) -> Floats:
        forecasts, texts = np.zeros(len(label)), self._texts
        if self._text is None:
            return forecasts
        size = np.sqrt(self._running.mean("news.label", label**2, 1 / _SPAN))
        outcomes, bounds = (
            np.clip(divided(label, size), -_LARGEST_LABEL, _LARGEST_LABEL),
            texts.known_before(spans),
        )
        read = self._text.read(self._running.state, texts, bounds, outcomes, frozen > 0)
        for row, (forecast, parts) in enumerate(read):
            forecasts[row] = forecast
            for item in np.argsort(-np.abs(parts), kind="stable")[:NAMED_ITEMS]:
                line = f"{texts.text[bounds[row, 0] + item][:_NAME_LENGTH]} (reads as {parts[item]:+z.2f})"
                named[row].append((abs(parts[item]), line))
        return forecasts


def _cached_vectors() -> Shelf | None:
    """A run goes on without its cache."""
    with suppress(OSError, WizardError):
        shelf = Shelf(cache_folder("embeddings") / "vectors.sqlite")
        shelf.put({})
        return shelf
    return None
