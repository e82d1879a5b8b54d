"""The finished passes of a search that is under way, kept on disk so that the same search can go on."""

import hashlib
import json
import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from btwizard.arrays import Floats, Ints
from btwizard.cache import cache_folder, code_fingerprint, file_digest
from btwizard.errors import WizardError
from btwizard.plugins import Plugin, find_plugin
from btwizard.search.space import Space, plain
from btwizard.signal.array_file import ArrayFormat
from btwizard.spec.file_names import files_of
from btwizard.trading.statistics import Statistics

FORMAT = ArrayFormat("file of search passes", 1)
SAVE_SECONDS = 15.0
KEPT_DAYS = 30
_PASSES_A_FILE = 50_000


class Finished(NamedTuple):
    """A row a pass."""

    points: Ints
    statistics: Floats
    blocks: Floats

    def select(self, rows: slice) -> "Finished":
        return Finished(self.points[rows], self.statistics[rows], self.blocks[rows])


class Store:
    """A folder of files that are only ever added to. A search that ends within `SAVE_SECONDS` writes none."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._unsaved: list[Finished] = []
        self._saved_at = time.monotonic()
        self._writable = True
        self.kept = 0
        """The passes on disk."""

    @property
    def folder(self) -> Path:
        return cache_folder("searches") / self._name

    def recall(self) -> Iterator[Finished]:
        """A file that is damaged is passed over, and its passes are run again."""
        paths = []
        with suppress(OSError):
            paths = sorted(self.folder.glob("*.passes"))
        for path in paths:
            with suppress(WizardError, OSError):
                finished = read_passes(path)
                self.kept += len(finished.points)
                yield finished

    def add(self, finished: Finished) -> None:
        self._unsaved.append(finished)
        waiting = sum(len(own.points) for own in self._unsaved)
        if waiting >= _PASSES_A_FILE or time.monotonic() - self._saved_at >= SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        """A full or read-only disk is no reason to stop a search."""
        if self._unsaved and self._writable:
            joined = Finished(*map(np.concatenate, zip(*self._unsaved, strict=True)))
            try:
                self.folder.mkdir(exist_ok=True)
                description = {"statistics": Statistics._fields}
                FORMAT.write(self.folder / f"{uuid.uuid4().hex}.passes", description, joined._asdict())
                self.kept += len(joined.points)
            except (WizardError, OSError) as error:
                self._writable = False
                print(f"note: this search can't be resumed if it is interrupted. {error}", file=sys.stderr)
        self._unsaved, self._saved_at = [], time.monotonic()

    def drop(self) -> None:
        with suppress(OSError):
            shutil.rmtree(self.folder)


def read_passes(path: Path) -> Finished:
    description, arrays = FORMAT.read(path)
    stored = dict(zip(description["statistics"], arrays["statistics"].T, strict=True))
    missing = np.full(len(arrays["points"]), np.nan)
    statistics = np.column_stack([stored.get(name, missing) for name in Statistics._fields])
    return Finished(arrays["points"], statistics, arrays["blocks"])


def drop_abandoned() -> None:
    with suppress(OSError):
        for folder in cache_folder("searches").iterdir():
            if time.time() - folder.stat().st_mtime > KEPT_DAYS * 86_400:
                shutil.rmtree(folder)


def fingerprint(space: Space, *others: Any) -> str:
    """A hash of all that shapes a pass: settings, ranges, the files that they name, and the code."""
    spec = space.spec
    digest = hashlib.sha256(json.dumps([spec.to_table(), *others], default=str).encode())
    specs, files = [spec], set()
    for axis in space.axes:
        is_numbers = axis.values.dtype != object
        values = (
            axis.values.tobytes() if is_numbers else json.dumps(plain(dict(enumerate(axis.values)))).encode()
        )
        digest.update(f"{axis.key} {axis.values.dtype}".encode() + values)
        for value in () if is_numbers else axis.values:
            files.add(Path(str(value)))
            with suppress(WizardError):
                specs.append(spec.with_settings({axis.key: value}))
    classes: set[type] = {Plugin}
    for own in specs:
        files.update(map(Path, files_of(own.to_table())))
        classes.update(voter.signal_class() for voter in own.signals.signals(ignored=True))
        classes.update(
            [own.money.rule_class(), own.trailing.rule_class(), find_plugin("wrappers", own.wrapper, object)]
        )
    for file in sorted(filter(os.path.isfile, files)):
        digest.update(file_digest(file).encode())
    # Code with no fingerprint is known to this process alone.
    digest.update((code_fingerprint(*classes) or f"{os.getpid()} {sorted(map(id, classes))}").encode())
    return digest.hexdigest()[:32]
