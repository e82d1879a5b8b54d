"""The HTML reports. Each is one file that opens with no network."""

from pathlib import Path

from btwizard.results.report.rendering import render
from btwizard.results.report.run_page import run_page
from btwizard.results.result import Result
from btwizard.storage import write_atomically


def write_report(result: Result, path: Path | str) -> None:
    write_atomically(Path(path), render(run_page(result)))
