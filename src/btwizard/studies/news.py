"""Do calendar surprises and dated texts, such as a central bank's statements, help after costs?"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from btwizard.market.reading.news import read_news
from btwizard.studies.features import SYMBOLS as SYMBOLS, compare_forms
from btwizard.studies.setup import StudySetup
from btwizard.studies.tables import Study

LEARNERS = {"MLP": "mlp", "FinAgent": "finagent"}
OF_CALENDAR = ("base.surprise", "quote.surprise", "scheduled")


def design(files: Sequence[Path]) -> dict[str, dict[str, Any]]:
    """Each form's settings, as far as the files allow. The first has the defaults."""
    is_release = read_news(files).is_release
    added: dict[str, Sequence[str]] = {"Calendar": OF_CALENDAR} if is_release.any() else {}
    added |= {} if is_release.all() else {"Texts": ["text"]}
    added |= {"Both": [*OF_CALENDAR, "text"]} if len(added) == 2 else {}
    forms = {label: {"news": files, "features": ["change", *names]} for label, names in added.items()}
    return {"Plain": {}, **forms}


def study(setup: StudySetup, files: Sequence[Path]) -> Study:
    return compare_forms(setup, LEARNERS, design(files))
