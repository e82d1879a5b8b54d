"""The `finagent` signal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from btwizard import Bar, Learner, Needs, Scores, State, WizardError

from .explanation import Explanation
from .features import FeatureExtractor
from .settings import FinAgentSettings

if TYPE_CHECKING:
    from .agent import Agent


class FinAgent(Learner):
    """An agent that analyses the market, remembers, reflects on it and on its account, and uses tools."""

    Settings = FinAgentSettings
    cacheable = True

    def start(self) -> None:
        super().start()
        spread = self.settings.spread * self.context.instrument.pip
        self._extractor = FeatureExtractor([series.name for series in self.settings.series], spread)

    def needs(self) -> Needs:
        return Needs(series=self.settings.series, account=self.settings.account == "strategy")

    def model(self) -> "Agent":
        from .agent import Agent

        return Agent.of(self.settings)

    def inputs(self, bar: Bar) -> Mapping[str, Any]:
        return self._extractor.read(bar)

    def input_state(self) -> State:
        return self._extractor.state()

    def restore_inputs(self, state: State) -> None:
        self._extractor.restore(state)

    @staticmethod
    def explain(scores: Scores, row: int) -> Explanation:
        """The decision at the close of bar `row` of this signal's scores. `str` of it is plain text."""
        if "modules" not in scores.diagnostics:
            raise WizardError("Only the scores of a finagent signal can be explained.")
        if not -len(scores.long) <= row < len(scores.long):
            raise WizardError(f"There is no row {row} to explain: the scores have {len(scores.long):,}.")
        diagnostics = {name: values[row] for name, values in scores.diagnostics.items()}
        return Explanation.of(float(scores.long[row]), float(scores.short[row]), diagnostics)
