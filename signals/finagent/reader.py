"""One pair's bars as the agent's inputs."""

from typing import Any

import numpy as np

from btwizard import AccountView, Bar, Instrument, State
from btwizard.learning.features import Columns, series_key
from btwizard.learning.readers import ExampleReader
from btwizard.signal.contract import BAR_FIELDS

from .constants import BAR_FEATURES
from .features import FeatureExtractor
from .settings import FinAgentSettings


class BarReader:
    def __init__(self, settings: FinAgentSettings, instrument: Instrument, spread: float) -> None:
        self._series, self._added = settings.followed_series(), settings.added_features()
        self._extractor, self._width = FeatureExtractor(self._series, spread), settings.size().features
        self._has_label = not settings.has_plain_target()
        self._examples = ExampleReader(settings, instrument) if self._added or self._has_label else None

    def read(self, columns: Columns) -> dict[str, Any]:
        rows = [self._extractor.read(bar) for bar in self._bars(columns)]
        inputs = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        examples = self._examples.read(columns) if self._examples else {}
        if self._added:
            features = np.zeros((len(rows), self._width))
            given = np.hstack(
                [inputs["features"][:, : len(BAR_FEATURES)], examples["features"][:, self._added]]
            )
            features[:, : given.shape[1]] = given
            inputs["features"] = features
        return inputs | {"label": examples["label"] if self._has_label else inputs["returns"][:, 0]}

    def news_items(self) -> list[str] | None:
        """For each of the bars just read."""
        return self._examples.news.items if self._examples and self._examples.news else None

    def _bars(self, columns: Columns) -> list[Bar]:
        times = columns["time"].astype(np.int64).astype("datetime64[s]").tolist()
        prices = zip(times, *(columns[field].tolist() for field in BAR_FIELDS), strict=True)
        series = {name: columns[series_key(name)].tolist() for name in self._series}
        account = [columns[key].tolist() for key in columns if key.startswith("account/")]
        return [
            Bar._make((*values, None, {name: v[row] for name, v in series.items()}, _account(account, row)))
            for row, values in enumerate(prices)
        ]

    def state(self) -> State:
        return self._extractor.state() | (self._examples.state() if self._examples else {})

    def restore(self, state: State) -> None:
        self._extractor.restore(state)
        if self._examples:
            self._examples.restore(state)


def _account(fields: list[list[Any]], row: int) -> AccountView | None:
    return AccountView(*(values[row] for values in fields)) if fields else None
