"""Files on disk: reading text, writing atomically, and the cache folder."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4 import UnicodeDammit
from platformdirs import user_cache_path

from btwizard.errors import WizardError

MAX_TEXT_BYTES = 1_000_000


def read_text(path: Path) -> str:
    """A small text file, such as a strategy, in whatever encoding it was saved."""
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
    if not path.parent.is_dir():
        raise WizardError(f"Cannot write {path}: the folder {path.parent} does not exist.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` when the block ends. A failure leaves the old file whole."""
    check_writable(path)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise WizardError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def cache_folder(name: str) -> Path:
    """A folder under `BTWIZARD_CACHE_DIR`, or else under the system's cache folder for this user."""
    folder = Path(os.environ.get("BTWIZARD_CACHE_DIR") or user_cache_path("btwizard")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def code_digest(*places: Path) -> str:
    """A hash of these Python files and folders, so that a cache never outlives the code that filled it."""
    digest = hashlib.sha256()
    for place in places:
        for file in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
            digest.update(file.read_bytes())
    return digest.hexdigest()
