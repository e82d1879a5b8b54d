"""What all signals that forecast share: the warm-up, the scale of their scores, and their latest answers."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import model_validator

from btwizard import settings as declared
from btwizard.arrays import Floats
from btwizard.learning.evidence import Evidence
from btwizard.settings import setting
from btwizard.signal.contract import SIDES, Proposal, Scores, Side, Signal, State


class LearnerSettings(declared.Settings):
    """What every learner can be told."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """What each value of a `preset` key stands for. A key that is given overrides the preset's."""

    members: int = setting(1, "Models with different seeds, whose scores are averaged", ge=1, le=64)
    warm_up: int = setting(100, "Bars to learn from before the first score", ge=0, le=1_000_000)
    scale: Literal["rank", "evidence"] = setting(
        "rank", "Score by a forecast's size among recent ones, or also by the skill that those have shown"
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_in_preset(cls, values: Any) -> Any:
        return {**cls.presets.get(str(values.get("preset")).strip().lower(), {}), **values}

    def bars_ahead(self) -> int:
        return 1

    def refuse_over(self, limit: int, each_member: int, noun: str, remedy: str) -> None:
        if (total := each_member * self.members) > limit:
            raise ValueError(f"About {total:,} {noun} are more than the limit of {limit:,}. {remedy}")


class LearningSignal(Signal):
    Settings = LearnerSettings
    learns = True

    def start(self) -> None:
        self.bars_seen = 0
        self.latest: State = {}
        """The answers on the latest bar, averaged over the members."""
        by_evidence = isinstance(self.settings, LearnerSettings) and self.settings.scale == "evidence"
        self._evidence = Evidence(self.settings.bars_ahead()) if by_evidence else None

    def warm_up(self) -> int:
        return int(self.settings.warm_up)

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

    def _scores_of(self, answers: State, closes: Floats) -> Scores:
        """Turn the members' mean answers on these bars into the signal's own."""
        if (silent := self.warm_up() - self.bars_seen) > 0:
            answers["long"][:silent] = answers["short"][:silent] = 0
            if "proposals" in answers:
                answers["proposals"][:silent] = np.nan
        if self._evidence:
            trust = self._evidence.trust(answers["long"] - answers["short"], closes, frozen=self.frozen)
            answers |= {side: answers[side] * trust for side in SIDES} | {"evidence": trust}
            if "proposals" in answers:
                answers["proposals"][..., Proposal._fields.index("size")] *= trust[:, None]
        self.bars_seen += len(closes)
        self.latest = {name: np.array(values[-1]) for name, values in answers.items()}
        return Scores(
            answers.pop("long"), answers.pop("short"), None, answers.pop("proposals", None), answers
        )
