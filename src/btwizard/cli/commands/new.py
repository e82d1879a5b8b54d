"""`btwizard new`."""

from pathlib import Path

from btwizard.cli.options import StrategyOptions
from btwizard.errors import WizardError


def new(
    file: Path | None = None,
    /,
    *,
    like: str | None = None,
    force: bool = False,
    options: StrategyOptions | None = None,
) -> None:
    """Write a strategy file, by answering questions or from flags; or the skeleton of a new signal.

    Parameters
    ----------
    file
        NAME.toml or NAME.set for a strategy, NAME.py for a signal. The default is strategy.toml.
    like
        Start from this strategy: a TOML file, a .set file, or a ready-made one.
    force
        Replace the file if it exists.
    """
    from btwizard.cli import new_files

    options = options or StrategyOptions()
    described = like is not None or options != StrategyOptions()
    if file and file.suffix.lower() == ".py":
        if described:
            raise WizardError(f"{file} would be a signal's source, which takes none of a strategy's flags.")
        new_files.write_signal(file, force)
    elif described:
        path = new_files.strategy_path(file or new_files.DEFAULT_FILE)
        new_files.refuse_to_replace(path, force)
        new_files.write_strategy(options.spec(like), path, like, options.modules())
    else:
        from btwizard.cli.dialogue import hold_dialogue

        file = new_files.strategy_path(file) if file else None
        new_files.save_answers(hold_dialogue(), file, force)
