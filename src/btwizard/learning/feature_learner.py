"""A learner whose inputs follow from its settings: features, a target, and other pairs to train on."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from btwizard.learning.feature_settings import FeatureSettings
from btwizard.learning.learner import Learner
from btwizard.learning.readers import Reader, bar_columns, history_columns, pool_reader
from btwizard.market.instrument import Instrument
from btwizard.signal.contract import Bar, History, Needs, State, TradedPeriod

if TYPE_CHECKING:
    from btwizard.learning.model import Model


class FeatureLearner(Learner):
    def start(self) -> None:
        super().start()
        given = FeatureSettings()
        if isinstance(self.settings, FeatureSettings):
            given = self.settings = self.settings.without_pair(self.context.instrument.symbol)
        self._feature_settings = given
        self._own_reader = self._reader(given, self.context.instrument)
        self._inputs = pool_reader(given, self._own_reader, partial(self._reader, given))

    @abstractmethod
    def _reader(self, settings: FeatureSettings, instrument: Instrument) -> Reader:
        """A fresh one, for one pair."""

    def needs(self) -> Needs:
        return self._feature_settings.needs()

    def expect_period(self, period: TradedPeriod) -> str | None:
        return self._feature_settings.news_note(period, self.context.instrument)

    def inputs(self, bar: Bar) -> Mapping[str, Any]:
        return {name: rows[0] for name, rows in self._inputs.read(bar_columns(bar, self.frozen)).items()}

    def history_inputs(self, history: History) -> Mapping[str, Any]:
        return self._inputs.read(history_columns(history, self.frozen))

    def input_state(self) -> State:
        return self._inputs.state()

    def restore_inputs(self, state: State) -> None:
        self._inputs.restore(state)

    def _whole_model(self) -> "Model":
        from btwizard.learning.pooling import Pooled

        pairs = self._feature_settings.pairs()
        return Pooled(self.model(), pairs) if pairs > 1 else self.model()
