"""The files that a command writes."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import btwizard as bw
from btwizard.errors import WizardError
from btwizard.report.outputs import REPORT
from btwizard.storage import check_writable, typed_path

Force = Annotated[bool, Parameter(help="Replace a file that is not an earlier output of the same kind.")]


def check_outputs(spec: "bw.StrategySpec", strategy: str | None, *outputs: Path | None) -> None:
    """`spare_inputs`, for a strategy's own file and those that it names."""
    from btwizard.spec.file_names import files_of

    spare_inputs([*files_of(spec.to_table()), strategy], *outputs)


def spare_inputs(inputs: Iterable[str | Path | None], *outputs: Path | None) -> None:
    """Before any slow work, refuse a path that can't be written, is given twice, or is one of the inputs."""
    named = (typed_path(re.sub(r"(?<=\.py):\w+$", "", str(name))) for name in inputs if name)
    read, written = list(filter(os.path.exists, named)), set()
    for path in filter(None, outputs):
        check_writable(path)
        if path.exists() and any(map(path.samefile, read)):
            raise WizardError(f"Cannot write {path}: this run reads it.")
        if path.resolve() in written:
            raise WizardError(f"Cannot write two outputs to {path}.")
        written.add(path.resolve())


def check_report(path: Path | None, force: bool) -> None:
    """Refuse a name that promises another format, or is another file's."""
    if path is not None and path.suffix.lower() not in (".html", ".htm"):
        raise WizardError(f"Cannot write {path}: a report is a web page, so end its name in .html.")
    REPORT.check(path, force)
