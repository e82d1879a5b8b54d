"""The libraries that only the `agent` extra installs."""

from importlib import import_module
from typing import Any

from btwizard.errors import WizardError


def agent_library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise WizardError(
            f'this needs {error.name}. In a clone of btwizard, run: pip install ".[agent]"'
        ) from None
