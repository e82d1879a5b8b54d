"""Files on disk: reading text, and writing atomically."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import chardet

from btwizard.errors import WizardError

MAX_TEXT_BYTES = 1_000_000
# Unicode, and the Windows code pages of the languages whose headers are known. Each other is one more to
# mistake a few accented letters for.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1254", "cp932", "cp949", "gb18030"),
)


def typed_path(name: str | Path) -> Path:
    """With `~` as the home folder. `Path.expanduser` would fail on a name such as `~prices.csv`."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def find_encoding(content: bytes, judged_bytes: int) -> str | None:
    """The encoding of text, as its first bytes tell. None for what is no text."""
    found = chardet.detect(content, max_bytes=judged_bytes, include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"] and found["encoding"].replace("ascii", "utf-8")


def read_text(path: Path) -> str:
    """A small text file, such as a strategy, in whatever encoding it was saved."""
    if not path.is_file():
        raise WizardError(f"No such file: {path}")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise WizardError(f"{path} is larger than the {MAX_TEXT_BYTES:,} bytes allowed for a settings file.")
    content = path.read_bytes()
    if (encoding := find_encoding(content, MAX_TEXT_BYTES)) is None:
        raise WizardError(f"{path} is not a text file. Save it as UTF-8.")
    return content.decode(encoding, "replace")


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


class OutputKind(NamedTuple):
    """What a command writes, and how to know an earlier one."""

    noun: str
    recognises: Callable[[Path], bool]

    def check(self, path: Path | str | None, force: bool) -> None:
        """Refuse to replace anything else."""
        if not path:
            return
        check_writable(path := Path(path))
        if not force and path.exists() and path.stat().st_size and not self.recognises(path):
            raise WizardError(
                f"{path} exists, and is not {self.noun}. Choose another name, or add --force to replace it."
            )


def first_line(path: Path) -> str:
    with path.open("rb") as file:
        return file.readline(MAX_TEXT_BYTES).decode(errors="replace").rstrip()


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
