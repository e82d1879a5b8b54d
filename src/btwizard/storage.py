"""Files on disk: reading text, and writing atomically."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from btwizard.errors import WizardError

MAX_TEXT_BYTES = 1_000_000


def typed_path(name: str | Path) -> Path:
    """With `~` as the home folder. `Path.expanduser` would fail on a name such as `~prices.csv`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def read_text(path: Path) -> str:
    """A small text file, such as a strategy, in whatever encoding it was saved."""
    # Slow to import, and most commands read no such file.
    from bs4 import UnicodeDammit

    if not path.is_file():
        raise WizardError(f"No such file: {path}")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise WizardError(f"{path} is larger than the {MAX_TEXT_BYTES:,} bytes allowed for a settings file.")
    # Guessing alone takes short UTF-8 for a code page.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8"]).unicode_markup or ""
    if "\0" in text:
        raise WizardError(
            f"{path} is not a text file, or is UTF-16 with no byte-order mark. Save it as UTF-8."
        )
    return text


def check_writable(path: Path) -> None:
    """Refuse an output path before any slow work is done for it."""
    if path.is_dir():
        raise WizardError(f"Cannot write {path}: it is a folder.")
    if path.exists() and not path.is_file():
        raise WizardError(f"Cannot write {path}: it is a device or a pipe, not a file.")
    if not path.parent.is_dir():
        raise WizardError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(Path(os.path.realpath(path)).parent, os.W_OK):
        raise WizardError(f"Cannot write {path}: its folder is read-only.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` when the block ends. A failure leaves the old file whole."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        # There may be no old file, and some file systems have no permissions.
        with suppress(OSError):
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise WizardError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)
