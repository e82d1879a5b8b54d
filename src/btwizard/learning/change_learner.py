"""The signal around a `Forecaster`, and how that trains."""

from abc import abstractmethod
from typing import Literal, Self

from pydantic import model_validator

from btwizard.learning.feature_learner import FeatureLearner
from btwizard.learning.feature_settings import FeatureSettings, NetSettings
from btwizard.learning.readers import ChangeReader, Reader
from btwizard.market.instrument import Instrument
from btwizard.settings import setting

MAX_WEIGHTS = 5_000_000
MAX_REPLAYED = 100_000_000
# Operations in one bar's forward passes, over all members: about a second's training.
MAX_WORK = 10_000_000_000


class ChangeSettings(NetSettings):
    """How a forecaster trains."""

    window: int = setting(8, "Recent bars whose features the net reads", ge=1, le=512, search=(4, 16, 4))
    optimiser: Literal["adam", "rmsprop", "momentum", "sgd"] = setting("adam", "The rule for a gradient step")
    epochs: int = setting(1, "Gradient steps on each bar's batch", ge=1, le=1_000)
    batch: int = setting(16, "Examples in a bar's batch: the newest, and the rest replayed", ge=1, le=4_096)
    replay: int = setting(
        900, "Past examples kept for replay; 1 trains on the newest alone", ge=1, le=1_000_000
    )
    averaging: int = setting(
        70, "Forecast with the mean weights of about this many bars; 1: the latest", ge=1, le=100_000
    )

    @abstractmethod
    def size(self) -> tuple[int, int]:
        """Roughly, the net's weights and the operations that one example takes."""

    @model_validator(mode="after")
    def _refuse_absurd_size(self) -> Self:
        weights, work = self.size()
        self.refuse_over(MAX_WEIGHTS, weights, "weights", "Use a smaller net or fewer members")
        remedy = "Use a smaller net, window or batch, or fewer epochs or members"
        self.refuse_over(MAX_WORK, work * self.batch * self.epochs * self.pairs(), "operations a bar", remedy)
        values = self.replay * len(self.parsed_features()) * self.pairs()
        self.refuse_over(MAX_REPLAYED, values, "values to replay", "Use a smaller replay")
        return self


class ChangeLearner(FeatureLearner):
    """A learner whose input is `change`, with `features` and `label` if its settings ask for more."""

    def _reader(self, settings: FeatureSettings, instrument: Instrument) -> Reader:
        return ChangeReader(settings, instrument)
