"""Progress bars, on standard error and only when that is a terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from btwizard.wording import one_line


@cache
def _display() -> Progress:
    console = Console(stderr=True)
    return Progress(
        *Progress.get_default_columns(),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar with the time left, and yield the function that advances it. Bars may nest."""
    display = _display()
    if display.disable:
        yield lambda steps: None
        return
    if not display.tasks:
        display.start()
    task = display.add_task(one_line(description).replace("[", r"\["), total=total)
    try:
        yield lambda steps: display.advance(task, steps)
    finally:
        display.remove_task(task)
        if not display.tasks:
            display.stop()
