"""A scikit-learn or river model as a signal, on our features and delayed labels."""

import warnings
from collections import deque
from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from btwizard.arrays import Floats
from btwizard.errors import WizardError
from btwizard.learning.feature_settings import FeatureSettings
from btwizard.learning.features import Columns
from btwizard.learning.learning_signal import LearningSignal
from btwizard.learning.outside_models import OutsideModel, adapted
from btwizard.learning.readers import ExampleReader, bar_columns, history_columns, pool_reader
from btwizard.learning.scaling import RunningScale, net_score, scaled_change
from btwizard.settings import setting
from btwizard.signal.contract import Bar, History, Needs, Scores, Signal, TradedPeriod

MAX_VALUES = 100_000_000


class EstimatorSettings(FeatureSettings):
    window: int = setting(8, "Recent bars whose features the model reads", ge=1, le=512, search=(4, 16, 4))
    replay: int = setting(
        900, "For a model with no partial_fit: the bars that it is fitted on", ge=10, le=100_000
    )
    refit: int = setting(60, "For such a model: the bars between two fits", ge=1, le=100_000)


class _Pair:
    """One pair's scales, and the windows that wait for their labels."""

    def __init__(self, settings: EstimatorSettings) -> None:
        self._scale, self.window = (
            RunningScale(0.0, 0.0),
            np.zeros((settings.window, len(settings.parsed_features()))),
        )
        self._waiting = deque[Floats](maxlen=settings.bars_ahead())

    def take(self, features: Floats, label: float) -> tuple[Floats, float] | None:
        """The example that this bar completes, if any."""
        self._scale, row = scaled_change(self._scale, np.append(features, label))
        due = self._waiting[0] if len(self._waiting) == self._waiting.maxlen else None
        self.window = np.vstack([self.window[1:], row[:-1]])
        self._waiting.append(self.window.ravel())
        return (due, float(row[-1])) if due is not None and due.any() else None


class Estimator(LearningSignal):
    """On each bar it learns from the labels that the bar completes, and then forecasts."""

    Settings = EstimatorSettings
    template: ClassVar[tuple[Any]]
    """The user's model, in a tuple so that Python never takes it for a method."""

    def start(self) -> None:
        super().start()
        self._given = given = self.settings.without_pair(self.context.instrument.symbol)
        values = given.replay * given.window * len(given.parsed_features()) * given.pairs()
        if values > MAX_VALUES:
            raise WizardError(f"{values:,} values to fit on are more than the limit of {MAX_VALUES:,}.")
        self._reader = pool_reader(
            given, ExampleReader(given, self.context.instrument), partial(ExampleReader, given)
        )
        self._pairs = [_Pair(given) for _ in range(given.pairs())]
        seeds = np.random.default_rng(self.context.seed).integers(2**31, size=given.members).tolist()
        self.models: list[OutsideModel] = [adapted(self.template[0], seed, given) for seed in seeds]
        self._forecast_size = RunningScale(0.0, 0.0)

    def needs(self) -> Needs:
        needs: Needs = self._given.needs()
        return needs

    def expect_period(self, period: TradedPeriod) -> str | None:
        note: str | None = self._given.news_note(period, self.context.instrument)
        return note

    def update(self, bar: Bar) -> None:
        self._score(bar_columns(bar, self.frozen))

    def score_history(self, history: History) -> Scores:
        return self._score(history_columns(history, self.frozen)) if len(history) else Scores.silent(0)

    def _score(self, columns: Columns) -> Scores:
        inputs, count = self._reader.read(columns), len(columns["close"])
        if len(self._pairs) == 1:
            inputs = {"is_new": np.ones((count, 1), bool)} | {name: v[:, None] for name, v in inputs.items()}
        with warnings.catch_warnings():
            # Noise never converges, and a model would say so at every fit.
            warnings.filterwarnings("ignore", message=".*[Cc]onverge")
            by_model = self._forecasts(inputs, count)
        forecasts, net = np.mean(by_model, axis=0), np.zeros(count)
        if not np.all(np.abs(forecasts) < 1e6):
            raise WizardError(
                "its model forecasts NaN or a huge number. If it has a learning rate, lower that."
            )
        for row, forecast in enumerate(forecasts):
            self._forecast_size, net[row] = net_score(self._forecast_size, forecast)
        answers = {"long": np.maximum(net, 0), "short": np.maximum(-net, 0), "forecast": forecasts}
        return self._scores_of(answers, columns["close"])

    def _forecasts(self, inputs: Mapping[str, Any], count: int) -> list[Floats]:
        for row in range(count):
            taken = (
                pair.take(inputs["features"][row, place], inputs["label"][row, place])
                for place, pair in enumerate(self._pairs)
                if inputs["is_new"][row, place]
            )
            examples = [example for example in taken if example]
            for model in self.models:
                if examples and not self.frozen:
                    model.learn(*map(np.array, zip(*examples, strict=True)))
                model.ask(self._pairs[-1].window.ravel())
        return [model.answers() for model in self.models]


def from_estimator(model: Any, /, **settings: Any) -> type[Signal]:
    """A signal class from a scikit-learn or river regressor or classifier. Each run starts an unfitted copy.

    `settings` become its defaults: `features`, `horizon`, `window` and the other keys of a learner.
    """
    declared = EstimatorSettings.with_defaults(settings)
    adapted(model, 0, declared())

    class Adapter(Estimator):
        Settings, template = declared, (model,)

    Adapter.__name__ = type(model).__name__
    return Adapter
