"""What a signal says: about one bar, and about many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from btwizard.arrays import Bools, Floats
from btwizard.errors import WizardError
from btwizard.wording import counted

Side = Literal["long", "short"]
SIDES: tuple[Side, Side] = ("long", "short")


class Proposal(NamedTuple):
    """A signal's own levels and size for an entry. NaN leaves one to the strategy."""

    stop: float = np.nan
    """The distance from the entry, as a price."""
    take: float = np.nan
    size: float = np.nan
    """The share, 0..1, of the money rule's lots."""


class Answer(NamedTuple):
    """All that a signal says about one bar. The default is silence."""

    long: float = 0.0
    short: float = 0.0
    veto: bool = False
    proposals: tuple[Proposal | None, Proposal | None] = (None, None)
    diagnostics: Mapping[str, Any] = {}
    pause: bool = False

    def checked(self) -> "Answer":
        for side, score, proposal in zip(SIDES, (self.long, self.short), self.proposals, strict=True):
            if not (hasattr(score, "__float__") and 0 <= score <= 100):
                raise WizardError(f"its {side} score is {score}, and must be a number from 0 to 100.")
            if proposal is not None:
                _check_proposal(side, proposal)
        return self._replace(long=float(self.long), short=float(self.short))


def _check_proposal(side: Side, proposal: Proposal) -> None:
    if not isinstance(proposal, Proposal):
        raise WizardError(f"its {side} proposal is {proposal!r}, and must be a Proposal or None.")
    for name, value in proposal._asdict().items():
        if value < 0 or value == np.inf or (name == "size" and value > 1):
            allowed = "a share from 0 to 1" if name == "size" else "a distance of 0 or more"
            raise WizardError(f"its proposed {side} {name} is {value}, and must be {allowed}.")


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """A signal's answers, a row a bar."""

    long: Floats
    short: Floats
    veto: Bools | None = None
    proposals: Floats | None = None
    """Shaped (bar, side, field): long then short, and the fields of `Proposal`."""
    diagnostics: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Anything else worth showing, such as a learner's loss. The first axis is the bar."""
    pause: Bools | None = None

    def __repr__(self) -> str:
        return f"<Scores: {counted(len(self.long), 'bar')}>"

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Scores":
        if not answers:
            return cls.silent(0)
        long, short, veto, pairs, diagnostics, pause = zip(*answers, strict=True)
        if any(row.keys() != diagnostics[0].keys() for row in diagnostics):
            raise WizardError("its diagnostics must have the same keys on every bar.")
        proposals = None
        if any(pair != (None, None) for pair in pairs):
            proposals = np.array([[proposal or Proposal() for proposal in pair] for pair in pairs], float)
        return cls(
            np.array(long, float),
            np.array(short, float),
            np.array(veto, bool) if any(veto) else None,
            proposals,
            {name: _column([row[name] for row in diagnostics]) for name in diagnostics[0]},
            np.array(pause, bool) if any(pause) else None,
        )

    @classmethod
    def silent(cls, rows: int) -> "Scores":
        return cls(np.zeros(rows), np.zeros(rows))

    @classmethod
    def join(cls, pieces: Sequence["Scores"]) -> "Scores":
        """The pieces end to end. Where only some have proposals or a diagnostic, the rest get NaN or ""."""
        pieces = [piece for piece in pieces if len(piece.long)] or [cls.silent(0)]
        if len(pieces) == 1:
            return pieces[0]

        def column(parts: list[Any], filler: Any) -> Any:
            if (sample := next((part for part in parts if part is not None), None)) is None:
                return None
            filler = np.array("", object) if is_text(sample) else filler
            sizes = ((len(piece.long), *sample.shape[1:]) for piece in pieces)
            filled = zip(parts, sizes, strict=True)
            return np.concatenate([np.full(size, filler) if part is None else part for part, size in filled])

        names = dict.fromkeys(name for piece in pieces for name in piece.diagnostics)
        return cls(
            np.concatenate([piece.long for piece in pieces]),
            np.concatenate([piece.short for piece in pieces]),
            column([piece.veto for piece in pieces], False),
            column([piece.proposals for piece in pieces], np.nan),
            {name: column([piece.diagnostics.get(name) for piece in pieces], np.nan) for name in names},
            column([piece.pause for piece in pieces], False),
        )

    def answer(self, row: int) -> Answer:
        """One bar's row, without its diagnostics."""
        veto, pause = (flags is not None and bool(flags[row]) for flags in (self.veto, self.pause))
        long = short = None
        if self.proposals is not None:
            long, short = map(Proposal._make, self.proposals[row].tolist())
        return Answer(float(self.long[row]), float(self.short[row]), veto, (long, short), pause=pause)

    def select(self, rows: Any) -> "Scores":
        optional = self.veto, self.proposals, self.pause
        veto, proposals, pause = (None if values is None else values[rows] for values in optional)
        diagnostics = {name: values[rows] for name, values in self.diagnostics.items()}
        return Scores(self.long[rows], self.short[rows], veto, proposals, diagnostics, pause)


def is_text(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "OU"


def _column(values: list[Any]) -> NDArray[Any]:
    """Texts are kept as objects, or each would take the room of the longest."""
    return np.array(values, object if isinstance(values[0], str) else None)
