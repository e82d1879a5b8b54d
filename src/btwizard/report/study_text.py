"""A study for the terminal."""

from btwizard.analysis.findings import cost_terms
from btwizard.studies.tables import Comparison, Study
from btwizard.wording import counted


def study_text(study: Study) -> str:
    spec, bars = study.setup.spec, study.setup.bars
    charged = cost_terms(spec, bars, spec.venue().price(bars).swap_a_night)
    costs = "; ".join(f"{kind} {terms}" for kind, terms in charged.items())
    lots, seeds = spec.money.settings["lots"], counted(len(study.setup.seeds), "seed")
    heading = [
        f"{spec.symbol}: {bars.source}, {bars.trading_day[0]} to {bars.trading_day[-1]}",
        f"{lots:g} lots on {spec.account.deposit:,.0f} {spec.account.currency}; {costs}.",
        f"Each cell is the median of {seeds}, with the quartiles in brackets.",
        "All seeds share one history, so only the pooled interval allows for its luck.",
    ]
    return "\n\n".join(["\n".join(heading), *map(_markdown, study.comparisons)])


def _markdown(table: Comparison) -> str:
    """Lined up for the terminal."""
    rows = [["", *table.columns]]
    rows += [
        [form.label, *(cell(form, table.forms[0]) for cell in table.columns.values())] for form in table.forms
    ]
    first, *others = (max(map(len, cells)) for cells in zip(*rows, strict=True))
    rows.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    lines = (" | ".join([label.ljust(first), *map(str.rjust, cells, others)]) for label, *cells in rows)
    return "\n".join([table.title, "", *(f"| {line} |" for line in lines)])
