"""Values by key in one SQLite file, for what is dear to make again. Several processes may share it."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from btwizard.errors import WizardError

VERSION = 1
_WAIT_SECONDS = 60


class Shelf:
    """Each `put` is on the disk when it returns. Nothing is ever replaced or removed."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, keys: Sequence[str]) -> list[bytes | None]:
        if not self.path.exists():
            return [None] * len(keys)
        with self._opened() as database:
            rows = (
                database.execute("SELECT value FROM shelf WHERE key = ?", [key]).fetchone() for key in keys
            )
            return [row and row[0] for row in rows]

    def put(self, values: Mapping[str, bytes]) -> None:
        """With no values, it shows whether the file can be written."""
        with self._opened() as database, database:
            database.execute(f"PRAGMA user_version = {VERSION}")
            database.executemany("INSERT OR IGNORE INTO shelf VALUES (?, ?)", values.items())

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, _WAIT_SECONDS)) as database:
                if (version := database.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
                    raise WizardError(
                        f"{self.path} is of version {version}, and this btwizard reads up to version"
                        f" {VERSION}. Upgrade btwizard."
                    )
                database.execute(
                    "CREATE TABLE IF NOT EXISTS shelf (key TEXT PRIMARY KEY, value BLOB NOT NULL)"
                )
                yield database
        except (sqlite3.Error, OSError) as error:
            raise WizardError(f"Cannot use {self.path}: {error}.") from error
