"""The signal around a `Forecaster`: it feeds the model each change of the close."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from btwizard.learning.learner import Learner, LearnerSettings
from btwizard.settings import setting
from btwizard.signal.contract import Bar, History, State

MAX_WEIGHTS = 5_000_000
# Operations in one bar's forward passes, over all members: about a second's training.
MAX_WORK = 10_000_000_000


class ChangeSettings(LearnerSettings):
    """How a forecaster of the next change trains."""

    window: int = setting(
        8, "Recent changes of the close that the net reads", ge=1, le=512, search=(4, 16, 4)
    )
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
        self.refuse_over(MAX_WORK, work * self.batch * self.epochs, "operations a bar", remedy)
        return self


class ChangeLearner(Learner):
    """A learner whose one input is the change of the close."""

    def start(self) -> None:
        super().start()
        self._close = np.nan

    def inputs(self, bar: Bar) -> Mapping[str, Any]:
        return {"change": self._changes([bar.close])[0]}

    def history_inputs(self, history: History) -> Mapping[str, Any]:
        return {"change": self._changes(history.bars.close)}

    def input_state(self) -> State:
        return {"close": np.array(self._close)}

    def restore_inputs(self, state: State) -> None:
        self._close = float(state["close"])

    def _changes(self, closes: Any) -> Any:
        # The change over the mean price is the log return to third order. Unlike a logarithm, it takes
        # any price, and rounds alike for one bar and for many. With no previous close, there is no change.
        prices = np.concatenate([[self._close], closes])
        self._close = float(prices[-1])
        before, after = prices[:-1], prices[1:]
        level = (np.abs(before) + np.abs(after)) / 2
        return np.divide(after - before, level, out=np.zeros(len(level)), where=level > 0)
