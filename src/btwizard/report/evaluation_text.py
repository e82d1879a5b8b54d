"""A track record for the terminal."""

from collections.abc import Iterable, Sequence

from btwizard.analysis.evaluation import Evaluation
from btwizard.learning.skill import Skill, skill_finding
from btwizard.market.timeframes import timeframe_name
from btwizard.report.result_text import bullets, paragraphs
from btwizard.wording import counted, figure, one_line


def evaluation_text(evaluation: Evaluation) -> str:
    spec, bars = evaluation.spec, evaluation.bars
    labels = bars.labels()
    heading = [
        f"{spec.title}: {spec.symbol} {timeframe_name(bars.period)}, {labels[0]} to {labels[-1]}",
        f"Each score against the closes that came after it, before any costs ({bars.source}).",
    ]
    sections = [part for name in evaluation.main_horizons for part in _signal(evaluation, name)]
    note = "One interval in 20 leaves out 0 by chance alone, so a lone row among many proves little."
    return paragraphs(heading, *sections, bullets([note] * int(evaluation.correlations.low.notna().any())))


def _signal(evaluation: Evaluation, name: str) -> list[list[str]]:
    tables = evaluation.correlations, evaluation.hit_rates, evaluation.turnover, evaluation.years
    by_horizon, bands, (turnover,), years = ([*t[t.signal == name].itertuples()] for t in tables)
    if not turnover.speaking_percent:
        return [[f"{one_line(name)} is silent."]]
    ahead = f"{counted(evaluation.main_horizons[name], 'bar')} ahead"
    pace = (
        f"{one_line(name)} speaks on {turnover.speaking_percent:.0f}% of the bars and changes side on"
        f" {turnover.reversal_percent:.0f}%. Its score moves by {turnover.mean_change:.1f} a bar."
    )
    columns = ["Calls", "Right", "Rank correlation", "95% interval", ""]
    return [
        [pace],
        _table(["Bars ahead", *columns], ([str(row.horizon), *_cells(row)] for row in by_horizon)),
        _table(
            [f"Score, {ahead}", "Calls", "Right"],
            (
                [f"{row.score_from} to {row.score_to}", f"{row.calls:,}", f"{row.hit_percent:.1f}%"]
                for row in bands
            ),
        ),
        _table(
            [f"Year, {ahead}", *columns[:-1]],
            ([str(row.year), *_cells(row)[:-1]] for row in years if row.bars),
        ),
    ]


def _cells(skill: Skill) -> list[str]:
    interval = f"{skill.low:z.3f} to {skill.high:z.3f}" if skill.low <= skill.high else "-"
    right, correlation = figure(skill.hit_percent, ".1f", "%"), figure(skill.rank_correlation, "z.3f")
    return [f"{skill.calls:,}", right, correlation, interval, skill_finding(skill)]


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    lines = [header, *rows]
    first, *others = (max(map(len, cells)) for cells in zip(*lines, strict=True))
    return [
        "  ".join(["", label.ljust(first), *map(str.rjust, cells, others)]).rstrip()
        for label, *cells in lines
    ]
