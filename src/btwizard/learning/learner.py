"""The base class of the learning signals. JAX is loaded with the first bar or state, not before."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from pydantic import model_validator

from btwizard import settings as declared
from btwizard.errors import WizardError
from btwizard.plugins import overrides_past
from btwizard.settings import setting
from btwizard.signal.array_file import under
from btwizard.signal.contract import SIDES, Bar, History, Proposal, Scores, Side, Signal, State

if TYPE_CHECKING:
    from btwizard.learning.model import Model
    from btwizard.learning.runtime import Member

# Labels are scaled to about 1, so only a runaway model has a loss like this.
DIVERGED_LOSS = 1e6


class LearnerSettings(declared.Settings):
    """What every learner can be told."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """What each value of a `preset` key stands for. A key that is given overrides the preset's."""

    members: int = setting(1, "Models with different seeds, whose scores are averaged", ge=1, le=64)
    warm_up: int = setting(100, "Bars to learn from before the first score", ge=0, le=1_000_000)

    @model_validator(mode="before")
    @classmethod
    def _fill_in_preset(cls, values: Any) -> Any:
        return {**cls.presets.get(str(values.get("preset")).strip().lower(), {}), **values}

    def refuse_over(self, limit: int, each_member: int, noun: str, remedy: str) -> None:
        if (total := each_member * self.members) > limit:
            raise ValueError(f"About {total:,} {noun} are more than the limit of {limit:,}. {remedy}")


class Learner(Signal):
    """A signal driven by a `Model`. Write `model` and `inputs`; a `start` of your own calls this one."""

    Settings = LearnerSettings
    learns = True

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if overrides_past(cls, "history_inputs", ["inputs"]):
            cls.history_inputs = Learner.history_inputs  # type: ignore[method-assign]

    def start(self) -> None:
        self.bars_seen = 0
        self.latest: State = {}
        """The model's answers on the latest bar, averaged over the members."""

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

    def warm_up(self) -> int:
        return int(self.settings.warm_up)

    def update(self, bar: Bar) -> None:
        self._advance({name: [value] for name, value in self.inputs(bar).items()}, 1)

    def score_history(self, history: History) -> Scores:
        if not len(history):
            return super().score_history(history)
        answers = self._advance(self.history_inputs(history), len(history))
        return Scores(
            answers.pop("long"), answers.pop("short"), None, answers.pop("proposals", None), answers
        )

    def long_condition(self) -> float:
        return float(self.latest.get("long", 0))

    def short_condition(self) -> float:
        return float(self.latest.get("short", 0))

    def proposal(self, side: Side) -> Proposal | None:
        if "proposals" not in self.latest:
            return None
        return Proposal(*self.latest["proposals"][SIDES.index(side)].tolist())

    def diagnostics(self) -> Mapping[str, Any]:
        return {name: value for name, value in self.latest.items() if name not in (*SIDES, "proposals")}

    def state(self) -> State:
        groups = {f"member{number}": member.state() for number, member in enumerate(self.members)}
        groups |= {"inputs": self.input_state(), "latest": self.latest}
        arrays = {f"{group}.{name}": np.array(v) for group in groups for name, v in groups[group].items()}
        return {"bars_seen": np.array(self.bars_seen, np.int64), **arrays}

    def restore(self, state: State) -> None:
        given, expected = _layout(state), _layout(self.state())
        if misfits := sorted(name for name in given | expected if given.get(name) != expected.get(name)):
            raise WizardError(
                f"The saved state does not fit this {type(self).__name__}: '{misfits[0]}' differs."
            )
        for number, member in enumerate(self.members):
            member.restore(under(f"member{number}", state, "."))
        self.restore_inputs(under("inputs", state, "."))
        self.bars_seen, self.latest = int(state["bars_seen"]), under("latest", state, ".")

    @cached_property
    def members(self) -> "list[Member]":
        """The ensemble, built when it is first needed."""
        from btwizard.learning.runtime import Member

        model, seed = self.model(), self.context.seed % 2**64
        return [Member(model, np.random.default_rng([seed, n])) for n in range(self.settings.members)]

    def _advance(self, inputs: Mapping[str, Any], count: int) -> State:
        from btwizard.learning.runtime import CHUNK

        chunks = []
        for first in range(0, count, CHUNK):
            rows = min(CHUNK, count - first)
            padded = {name: _padded(values[first : first + rows], CHUNK) for name, values in inputs.items()}
            by_member = [member.advance(padded, rows, not self.frozen) for member in self.members]
            answers = {name: _pooled([given[name] for given in by_member], rows) for name in by_member[0]}
            self._refuse_divergence(answers)
            self._silence_warm_up(answers)
            self.bars_seen += rows
            chunks.append(answers)
        self.latest = {name: np.array(values[-1]) for name, values in chunks[-1].items()}
        return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}

    def _refuse_divergence(self, answers: State) -> None:
        sound = np.isfinite(answers["long"] + answers["short"]) & (answers.get("loss", 0) < DIVERGED_LOSS)
        if not sound.all():
            bar = self.bars_seen + int(sound.argmin()) + 1
            raise WizardError(
                f"The training of {type(self).__name__} diverged on bar {bar:,}. {self.divergence_remedy()}"
            )

    def _silence_warm_up(self, answers: State) -> None:
        if (silent := self.warm_up() - self.bars_seen) > 0:
            answers["long"][:silent] = answers["short"][:silent] = 0
            if "proposals" in answers:
                answers["proposals"][:silent] = np.nan


def _padded(values: Any, length: int) -> Any:
    values = np.asarray(values)
    kind = {"f": np.float32, "i": np.int32}.get(values.dtype.kind, values.dtype)
    padded = np.zeros((length, *values.shape[1:]), kind)
    padded[: len(values)] = values
    return padded


def _pooled(by_member: list[Any], rows: int) -> Any:
    """The members' mean. Whole numbers and flags have none, so the first member's stand."""
    first, *others = (np.asarray(values)[:rows] for values in by_member)
    return sum(others, first.astype(float)) / len(by_member) if first.dtype.kind == "f" else first


def _layout(state: State) -> dict[str, Any]:
    return {name: (v.shape, v.dtype) for name, v in state.items() if not name.startswith("latest.")}
