"""How to know the tables and pages that earlier runs wrote."""

import re
from pathlib import Path

from btwizard.storage import OutputKind, first_line


def _table(noun: str, header: str) -> OutputKind:
    return OutputKind(noun, lambda path: bool(re.fullmatch(header, first_line(path))))


def _is_report(path: Path) -> bool:
    return first_line(path) == "<!doctype html>" and b"<footer>Made by btwizard " in path.read_bytes()


REPORT = OutputKind("an earlier report", _is_report)
TRADES = _table("an earlier list of trades", "side,lots,entry_time,entry_price,.*,path_dependent(,symbol)?")
SEARCH_TABLE = _table(
    "the table of an earlier search",
    r".*,path_dependent_trades,bars(,criterion(,forward_\w+)*)?|train_from,.*,deflated_sharpe,pbo",
)
STUDY_TABLE = _table("the table of an earlier study", "symbol,table,form,period,seed,.*")
