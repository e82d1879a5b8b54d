"""The `finagent` signal."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from btwizard import Instrument, Needs, Scores, State, WizardError
from btwizard.arrays import Floats
from btwizard.learning.feature_learner import FeatureLearner

from .explanation import Explanation
from .reader import BarReader
from .settings import FinAgentSettings

if TYPE_CHECKING:
    from .agent import Agent


class FinAgent(FeatureLearner):
    """An agent that analyses the market, remembers, reflects on it and on its account, and uses tools."""

    Settings = FinAgentSettings
    cacheable = True
    score_history = FeatureLearner.score_history
    """Its `diagnostics` are the same either way."""

    def _reader(self, settings: Any, instrument: Instrument) -> BarReader:
        return BarReader(settings, instrument, settings.spread * self.context.instrument.pip)

    def needs(self) -> Needs:
        return replace(super().needs(), account=self.settings.account == "strategy")

    def model(self) -> "Agent":
        from .agent import Agent

        return Agent.of(self.settings)

    def diagnostics(self) -> Mapping[str, Any]:
        items = cast(BarReader, self._own_reader).news_items()
        return {**super().diagnostics(), **({"news": items[-1]} if items else {})}

    def _scores_of(self, answers: State, closes: Floats) -> Scores:
        scores, items = super()._scores_of(answers, closes), cast(BarReader, self._own_reader).news_items()
        news = {"news": np.array(items, object)} if items else {}
        return replace(scores, diagnostics={**scores.diagnostics, **news})

    @staticmethod
    def explain(scores: Scores, row: int) -> Explanation:
        """The decision at the close of bar `row` of this signal's scores. `str` of it is plain text."""
        if "modules" not in scores.diagnostics:
            raise WizardError("Only the scores of a finagent signal can be explained.")
        if not -len(scores.long) <= row < len(scores.long):
            raise WizardError(f"There is no row {row} to explain: the scores have {len(scores.long):,}.")
        diagnostics = {name: values[row] for name, values in scores.diagnostics.items()}
        return Explanation.of(float(scores.long[row]), float(scores.short[row]), diagnostics)
