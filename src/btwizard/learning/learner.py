"""The base class of the learning signals. JAX is loaded with the first bar or state, not before."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from btwizard.arrays import Floats
from btwizard.errors import WizardError
from btwizard.learning.learning_signal import LearnerSettings as LearnerSettings, LearningSignal
from btwizard.plugins import overrides_past
from btwizard.signal.array_file import under
from btwizard.signal.contract import Bar, History, Scores, State

if TYPE_CHECKING:
    from btwizard.learning.member import Member
    from btwizard.learning.model import Model

# Labels are scaled to about 1, so only a runaway model has a loss like this.
DIVERGED_LOSS = 1e6
_BARS_AT_ONCE = 8_192


class Learner(LearningSignal):
    """A signal driven by a `Model`. Write `model` and `inputs`; a `start` of your own calls this one."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if overrides_past(cls, "history_inputs", ["inputs"]):
            cls.history_inputs = Learner.history_inputs  # type: ignore[method-assign]

    @abstractmethod
    def model(self) -> "Model":
        """The pure model for these settings. Import its module here, to keep JAX out of light commands."""

    @abstractmethod
    def inputs(self, bar: Bar) -> Mapping[str, Any]:
        """What the model reads on this bar: numbers or arrays, of the same names and shapes on every bar."""

    def history_inputs(self, history: History) -> Mapping[str, Any]:
        """`inputs` for many bars, a row a bar. Override it only to be faster."""
        rows = [self.inputs(bar) for bar in history]
        return {name: [row[name] for row in rows] for name in rows[0]}

    def input_state(self) -> State:
        """Whatever `inputs` remembers between bars, as arrays whose shapes never change."""
        return {}

    def restore_inputs(self, state: State) -> None:
        """Take back what `input_state` gave."""

    def divergence_remedy(self) -> str:
        return f"Lower its learning_rate, now {self.settings.learning_rate:g}."

    def update(self, bar: Bar) -> None:
        inputs = {name: [value] for name, value in self.inputs(bar).items()}
        _advance([self], [inputs], [np.array([bar.close], float)])

    def score_history(self, history: History) -> Scores:
        return _score([self], [history])[0]

    @classmethod
    def score_side_by_side(cls, signals: Sequence[Self], histories: Sequence[History]) -> list[Scores]:
        if cls.score_history is not Learner.score_history:
            return super().score_side_by_side(signals, histories)
        return _score(signals, histories)

    def state(self) -> State:
        groups = {f"member{number}": member.state() for number, member in enumerate(self.members)}
        groups |= {"inputs": self.input_state(), "latest": self.latest}
        groups |= {"evidence": self._evidence.state} if self._evidence else {}
        arrays = {f"{group}.{name}": np.array(v) for group in groups for name, v in groups[group].items()}
        return {"bars_seen": np.array(self.bars_seen, np.int64), **arrays}

    def restore(self, state: State) -> None:
        fresh = self.state()
        # Version 1 kept no tally, and an empty one has no effect.
        state = {name: values for name, values in fresh.items() if ".tally." in name} | state
        given, expected = _layout(state), _layout(fresh)
        if misfits := sorted(name for name in given | expected if given.get(name) != expected.get(name)):
            raise WizardError(
                f"The saved state does not fit this {type(self).__name__}: '{misfits[0]}' differs."
            )
        for number, member in enumerate(self.members):
            member.restore(under(f"member{number}", state, "."))
        self.restore_inputs(under("inputs", state, "."))
        if self._evidence:
            self._evidence.state = under("evidence", state, ".")
        self.bars_seen, self.latest = int(state["bars_seen"]), under("latest", state, ".")

    @cached_property
    def members(self) -> "list[Member]":
        """The ensemble, built when it is first needed."""
        from btwizard.learning.member import Member

        model, seed = self._whole_model(), self.context.seed % 2**64
        return [Member(model, np.random.default_rng([seed, n])) for n in range(self.settings.members)]

    def _whole_model(self) -> "Model":
        return self.model()

    def _refuse_divergence(self, answers: State) -> None:
        sound = np.isfinite(answers["long"] + answers["short"]) & (answers.get("loss", 0) < DIVERGED_LOSS)
        if not sound.all():
            bar = self.bars_seen + int(sound.argmin()) + 1
            raise WizardError(
                f"The training of {type(self).__name__} diverged on bar {bar:,}. {self.divergence_remedy()}"
            )


def _score(learners: Sequence[Learner], histories: Sequence[History]) -> list[Scores]:
    pieces = []
    for first in range(0, len(histories[0]), _BARS_AT_ONCE):
        parts = [history.select(slice(first, first + _BARS_AT_ONCE)) for history in histories]
        inputs = [learner.history_inputs(part) for learner, part in zip(learners, parts, strict=True)]
        pieces.append(_advance(learners, inputs, [part.bars.close for part in parts]))
    return [Scores.join([piece[number] for piece in pieces]) for number in range(len(learners))]


def _advance(
    learners: Sequence[Learner], inputs: Sequence[Mapping[str, Any]], closes: Sequence[Floats]
) -> list[Scores]:
    from btwizard.learning.runtime import Job, advance

    jobs = []
    for learner, given in zip(learners, inputs, strict=True):
        arrays = {name: np.asarray(rows) for name, rows in given.items()}
        jobs += [Job(member, arrays, not learner.frozen) for member in learner.members]
    by_member, scores = iter(advance(jobs, len(closes[0]))), []
    for learner, prices in zip(learners, closes, strict=True):
        members = [next(by_member) for _ in learner.members]
        answers = {name: _mean([member[name] for member in members]) for name in members[0]}
        learner._refuse_divergence(answers)
        scores.append(learner._scores_of(answers, prices))
    return scores


def _mean(by_member: list[Any]) -> Any:
    """Whole numbers and flags have none, so the first member's stand."""
    first, *others = by_member
    if first.dtype.kind != "f":
        return first
    return sum(others, first.astype(float)) / len(by_member) if others else first.astype(float)


def _layout(state: State) -> dict[str, Any]:
    """Axes of length 1 don't count: version 1 had none for the features or the horizon."""
    return {name: (v.squeeze().shape, v.dtype) for name, v in state.items() if not name.startswith("latest.")}
