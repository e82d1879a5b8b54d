"""What a learner reads, what it forecasts, and on which pairs it trains."""

import math
import re
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from btwizard.learning.features import KINDS, LEVEL, NEWS_KINDS, Feature
from btwizard.learning.learning_signal import LearnerSettings
from btwizard.market.instrument import is_known, plain_symbol
from btwizard.settings import setting
from btwizard.signal.contract import Needs, SideSeries
from btwizard.signal.news_settings import NewsSettings

MAX_FEATURES = 64
MAX_PAIRS = 32
BARRIER_HORIZON = 10
CHANGE = Feature("", "change")
USUAL_NEWS_FEATURES = ("base.surprise", "quote.surprise", "scheduled", "text")


class FeatureSettings(NewsSettings, LearnerSettings):
    features: tuple[str, ...] | None = setting(
        None,
        "What to read: range, rsi:14, USDJPY.change, a series, a column; unset: change, series and news",
        min_length=1,
        max_length=MAX_FEATURES,
    )
    series: tuple[SideSeries, ...] = setting(
        (), "Dated series and other symbols' files, each read from its publication", max_length=MAX_FEATURES
    )
    target: Literal["change", "barrier"] = setting(
        "change", "Forecast the change of the close, or whether a stop or a target comes first"
    )
    horizon: int | None = setting(
        None, f"The bars ahead to forecast; unset: 1, or {BARRIER_HORIZON} for a barrier", ge=1, le=500
    )
    barrier_stop: float = setting(1.5, "For a barrier: the distance of the stop, in ATRs", gt=0, le=100)
    barrier_take: float = setting(1.5, "For a barrier: the distance of the target, in ATRs", gt=0, le=100)
    train_on: tuple[str, ...] = setting(
        (), "Other symbols whose closed bars train the same weights", max_length=MAX_PAIRS
    )

    @field_validator("features", "train_on", mode="before")
    @classmethod
    def _split_list(cls, given: Any) -> Any:
        """A shell takes the quotes off ["change","range"]."""
        if isinstance(given, tuple) and len(given) == 1 and isinstance(given[0], str):
            given = given[0]
        if isinstance(given, str):
            return [
                name.strip() for name in re.sub(r"^\s*\[(.*)\]\s*$", r"\1", given).split(",") if name.strip()
            ]
        return given

    @model_validator(mode="after")
    def _refuse_unreadable(self) -> Self:
        features = self.parsed_features()
        for names, noun in ((features, "features"), ([*map(plain_symbol, self.train_on)], "train_on")):
            if len(set(names)) < len(names):
                raise ValueError(f"{noun} names the same thing twice")
        for source, kind, _ in features:
            if source and not self.symbol_named(source) and kind not in (LEVEL, "change", *NEWS_KINDS):
                raise ValueError(
                    f"The feature '{source}.{kind}' needs prices, and '{source}' is no symbol. A series has"
                    f" '{source}' and '{source}.change'"
                )
        if self.news and not self.news_features():
            raise ValueError(f"news is given, so features must name one of {', '.join(NEWS_KINDS)}")
        for name in self.train_on:
            if not self.symbol_named(name):
                raise ValueError(f"train_on has '{name}', which is no symbol, and no series with a symbol")
        return self

    def bars_ahead(self) -> int:
        return self.horizon or (BARRIER_HORIZON if self.target == "barrier" else 1)

    def has_plain_target(self) -> bool:
        return self.target == "change" and self.bars_ahead() == 1

    def reads_change_alone(self) -> bool:
        return self.has_plain_target() and self.parsed_features() == (CHANGE,)

    def pairs(self) -> int:
        return 1 + len(self.train_on)

    def without_pair(self, traded: str) -> Self:
        """So that one `train_on` serves whichever of its symbols is traded."""
        symbols = {
            name: plain_symbol(found.symbol or "")
            for name in self.train_on
            if (found := self.symbol_named(name))
        }
        dropped = [name.upper() for name, symbol in symbols.items() if symbol == plain_symbol(traded)]
        kept = [series for series in self.series if self.features or series.name.upper() not in dropped]
        others = [name for name in self.train_on if name.upper() not in dropped]
        return self.model_copy(update={"train_on": tuple(others), "series": tuple(kept)})

    def side_series(self) -> tuple[SideSeries, ...]:
        """Those of `series` that are not there for `train_on`."""
        trained = [name.upper() for name in self.train_on]
        return tuple(series for series in self.series if series.name.upper() not in trained)

    def parsed_features(self) -> tuple[Feature, ...]:
        names, texts = [series.name for series in self.series], self.features or USUAL_NEWS_FEATURES
        parsed = tuple(Feature.parse(text.strip(), names, has_news=bool(self.news)) for text in texts)
        if self.features:
            return parsed
        return (
            CHANGE,
            *(Feature(series.name, LEVEL) for series in self.side_series()),
            *parsed * bool(self.news),
        )

    def news_features(self) -> list[Feature]:
        return [feature for feature in self.parsed_features() if feature.kind in NEWS_KINDS]

    def symbol_named(self, name: str) -> SideSeries | None:
        """Where the bars are that a feature or `train_on` calls by this name, if it is a symbol."""
        for series in self.series:
            if series.name.upper() == name.upper():
                is_symbol = series.symbol or (series.column is None and is_known(name))
                update = {"name": name, "symbol": series.symbol or name}
                return series.model_copy(update=update) if is_symbol else None
        return SideSeries(name=name, symbol=name, source="") if is_known(name) else None

    def needs(self) -> Needs:
        given = {series.name: series for series in self.series}
        series, symbols = dict[str, SideSeries](), dict[str, SideSeries]()
        for source, kind, _ in self.parsed_features():
            if kind in NEWS_KINDS:
                continue
            if source and kind != LEVEL and (symbol := self.symbol_named(source)):
                symbols[source] = symbol
            elif source:
                series[source] = given.get(source) or self.symbol_named(source) or SideSeries(name=source)
        trained = tuple(filter(None, map(self.symbol_named, self.train_on)))
        # A vendor's `change` and `volume` are what ours are.
        bare = {text.strip().lower() for text in self.features or () if text.strip() not in given}
        ambiguous = tuple(bare & set(KINDS) - {"change", "volume"})
        return Needs(
            series=tuple(series.values()),
            symbols=tuple(symbols.values()),
            train_on=trained,
            not_columns=ambiguous,
            close_times=bool(self.news),
        )


class NetSettings(FeatureSettings):
    patterns: bool = setting(
        True, "Add what followed each pair of up or down bars that has shown a clear edge"
    )

    def dilution(self) -> float:
        """What divides the rate and multiplies the averaging, so that noise doesn't pile up.

        Each pair takes a step of its own, and labels that overlap repeat their noise.
        """
        return self.pairs() * math.sqrt(self.bars_ahead())
