"""The files that a command writes."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from btwizard.errors import WizardError
from btwizard.storage import check_writable, typed_path

if TYPE_CHECKING:
    from btwizard.spec.strategy import StrategySpec


def check_outputs(spec: "StrategySpec", strategy: str | None, *outputs: Path | None) -> None:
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


def check_report(path: Path | None) -> None:
    """Refuse a report's name that promises another format."""
    if path is not None and path.suffix.lower() not in (".html", ".htm"):
        raise WizardError(f"Cannot write {path}: a report is a web page, so end its name in .html.")


def is_set_file(path: str | Path | None) -> bool:
    return path is not None and Path(path).suffix.lower() == ".set"


def save_as(spec: "StrategySpec", path: Path, like: str | None, modules: Mapping[str, str] | None) -> None:
    """Write a strategy. A `.set` file keeps the names and ranges of `like`, if that is one too."""
    from btwizard.assembly import save_strategy
    from btwizard.metatrader.writing import write_set_file

    if is_set_file(path):
        for note in write_set_file(path, spec, like if is_set_file(like) else None, modules):
            print(f"note: {note}", file=sys.stderr)
    else:
        save_strategy(spec, path)
