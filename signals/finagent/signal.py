"""The `finagent` signal."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from btwizard import Needs, Scores, WizardError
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

    def _reader(self, settings: Any) -> BarReader:
        return BarReader(settings, settings.spread * self.context.instrument.pip)

    def needs(self) -> Needs:
        return replace(super().needs(), account=self.settings.account == "strategy")

    def model(self) -> "Agent":
        from .agent import Agent

        return Agent.of(self.settings)

    @staticmethod
    def explain(scores: Scores, row: int) -> Explanation:
        """The decision at the close of bar `row` of this signal's scores. `str` of it is plain text."""
        if "modules" not in scores.diagnostics:
            raise WizardError("Only the scores of a finagent signal can be explained.")
        if not -len(scores.long) <= row < len(scores.long):
            raise WizardError(f"There is no row {row} to explain: the scores have {len(scores.long):,}.")
        diagnostics = {name: values[row] for name, values in scores.diagnostics.items()}
        return Explanation.of(float(scores.long[row]), float(scores.short[row]), diagnostics)
