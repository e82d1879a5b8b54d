"""Tables on their way out: CSV that a spreadsheet reads as data, and strict JSON."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from btwizard.storage import replacing
from btwizard.wording import harmless

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def defused(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A copy in which no text, in a cell or a header, can be taken for a formula."""
    frame = frame.rename(columns=_as_text)
    texts = frame.select_dtypes(exclude=["number", "bool", "datetime"]).columns
    return frame.assign(**{name: frame[name].map(_as_text) for name in texts})


def csv_text(frame: "pd.DataFrame") -> str:
    return harmless(defused(frame).to_csv(index=False, lineterminator="\n"))


def write_csv(path: Path, frame: "pd.DataFrame") -> None:
    with replacing(path) as scratch:
        defused(frame).to_csv(scratch, index=False, lineterminator="\n", encoding="utf-8")


def json_text(value: Any) -> str:
    return json.dumps(value, indent=2, allow_nan=False)
