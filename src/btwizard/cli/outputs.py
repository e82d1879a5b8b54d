"""The files that a command is about to write."""

from pathlib import Path
from typing import TYPE_CHECKING

from btwizard.errors import WizardError
from btwizard.storage import check_writable

if TYPE_CHECKING:
    from btwizard.strategy.spec import StrategySpec


def check_outputs(spec: "StrategySpec", strategy: str | None, *outputs: Path | None) -> None:
    """Before any slow work, refuse a path that can't be written, is given twice, or is one of the inputs."""
    from btwizard.strategy.places import files_of

    inputs = {Path(name).resolve() for name in [*files_of(spec.to_table()), *filter(None, [strategy])]}
    written = set()
    for path in filter(None, outputs):
        check_writable(path)
        if path.resolve() in inputs and path.exists():
            raise WizardError(f"Cannot write {path}: this run reads it.")
        if path.resolve() in written:
            raise WizardError(f"Cannot write two outputs to {path}.")
        written.add(path.resolve())
