"""The promises that every signal makes, put to the test."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from btwizard.errors import WizardError
from btwizard.job import job
from btwizard.market.bars import Bars
from btwizard.market.instrument import find_instrument
from btwizard.market.loading import load_bars
from btwizard.market.source import ReadOptions
from btwizard.progress import progress
from btwizard.signal.composition import Composition, Voter, as_table, compose
from btwizard.signal.conformance import ConformanceTests
from btwizard.signal.contract import Context
from btwizard.signal.ensemble import Ensemble
from btwizard.wording import harmless, one_line


class Finding(NamedTuple):
    promise: str
    fault: str | None
    """None when the promise held."""


@dataclass(frozen=True)
class CheckReport:
    """What `check_signal` found. It is true when every promise held."""

    name: str
    findings: tuple[Finding, ...]
    silent: bool = False
    """The signal never spoke on these bars, so the check says little about it."""

    @property
    def passed(self) -> bool:
        return not any(finding.fault for finding in self.findings)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        lines = [f"{one_line(self.name)}: {'passed' if self.passed else 'FAILED'}"]
        for promise, fault in self.findings:
            lines.append(f"  FAIL  {promise}\n        {fault}" if fault else f"  ok    {promise}")
        if self.silent:
            lines.append("  It was silent on every bar, so this shows little.")
        return harmless("\n".join(lines))


def check_signal(signal: str | type | Mapping[str, Any], /, bars: Any = None, **settings: Any) -> CheckReport:
    """Test a kind or a class, with any settings, on `bars` or else on a random walk.

    `bars` may be a frame or a file of EURUSD, or of the setting `symbol`, whose further columns it can read.

    >>> check_signal("rsi", period=5).passed
    True
    """
    table = as_table(signal) | settings
    voter = compose(table).voters[0]
    if voter.members is not None:
        raise WizardError("Check a group's signals one by one.")
    if bars is None or isinstance(bars, Bars):
        return check_voter(voter, Context() if bars is None else Context(find_instrument(bars.symbol)), bars)
    context = Context(find_instrument(voter.common.symbol or "EURUSD"))
    return check_voter(voter, context, load_bars(bars, context.instrument), bars)


@job()
def check_voter(
    voter: Voter,
    context: Context,
    bars: Bars | None = None,
    data: Any = "ecb",
    reading: ReadOptions | None = None,
) -> CheckReport:
    """`check_signal` for one signal of a strategy. Of many `bars`, the last few hundred are used."""
    alone = Composition((replace(voter, common=voter.common.model_copy(update={"ignore": False})),))
    tests = ConformanceTests(lambda: Ensemble(alone, context, data, reading), bars)
    promises: dict[str, Callable[[], str | None]] = {
        "scores lie within 0..100": tests.runs,
        "the same seed gives the same scores": tests.repeats,
        "later bars never change an earlier score": tests.never_peeks,
        "bar by bar equals one call": tests.steps_alike,
        "asking for a score changes nothing": tests.answers_again,
        "saving and resuming changes nothing": tests.resumes,
        "flat prices and a 15% gap give sound scores": tests.survives_shocks,
    }
    if tests.learns:
        promises["freezing stops its learning"] = tests.freezes
    findings: list[Finding] = []
    with progress(f"Checking {voter.name}", len(promises)) as advance:
        for promise, test in promises.items():
            try:
                fault = test()
            except WizardError as error:
                fault = str(error)
            findings.append(Finding(promise, fault))
            advance(1)
            # The other tests compare two runs, which means nothing if a run fails or can't be repeated.
            if fault and test in (tests.runs, tests.repeats):
                return CheckReport(voter.name, tuple(findings))
    return CheckReport(voter.name, tuple(findings), tests.silent)
