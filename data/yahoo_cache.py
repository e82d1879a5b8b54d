"""Yahoo's rows on disk, unrepaired, so that a better repair applies to them too."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import numpy as np
from filelock import FileLock

from btwizard import WizardError
from btwizard.arrays import Floats, Times
from btwizard.cache import cache_folder
from btwizard.storage import write_atomically

VERSION = 1
_LARGEST_REVISION = 0.005


@dataclass(frozen=True, eq=False)
class YahooRows:
    """One ticker's rows, oldest first."""

    time: Times
    """In UTC."""
    values: Floats
    """Shaped (field, row): open, high, low, close and volume."""
    zone: str
    fetched: np.datetime64
    """The UTC time of the download. A bar that had not ended by then is unfinished."""

    def scale_of(self, new: "YahooRows") -> float:
        """The new opens over these, where both have a row. 1 if they are within a revision of each other."""
        _, ours, theirs = np.intersect1d(self.time, new.time, return_indices=True)
        ratios = new.values[0, theirs] / self.values[0, ours] if (self.values[0, ours] > 0).all() else []
        # The oldest has been through every split since it was fetched.
        scale = float(np.median(ratios[: max(1, len(ratios) // 2)])) if len(ratios) else 1.0
        return scale if abs(scale - 1) > _LARGEST_REVISION else 1.0

    def updated(self, new: "YahooRows") -> "YahooRows":
        """These rows, with the new ones in place of those from the same times on."""
        kept = self.time < new.time[0]
        later = self.time > new.time[-1]
        time = np.concatenate([self.time[kept], new.time, self.time[later]])
        scale = self.scale_of(new)
        # Hourly rows outlive Yahoo's own, so they can't all be fetched again.
        older = self.values[:, kept] * np.array([[scale]] * 4 + [[1 / scale]])
        values = np.hstack([older, new.values, self.values[:, later]])
        # A reply that stops short of what is held says nothing new about the last bar.
        return YahooRows(time, values, new.zone, self.fetched if later.any() else new.fetched)


@dataclass(frozen=True)
class YahooCache:
    path: Path | None
    """None where there can be no cache folder."""

    def load(self) -> YahooRows | None:
        """None when there is no file, or one that something else has damaged: it is then fetched anew."""
        if self.path is None:
            return None
        try:
            stored = json.loads(self.path.read_bytes())
            time, values = np.array(stored["time"], "datetime64[s]"), np.array(stored["values"], float)
            if stored["version"] == VERSION and len(time) and values.shape == (5, len(time)):
                return YahooRows(time, values, stored["zone"], np.datetime64(stored["fetched"], "s"))
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def save(self, history: YahooRows) -> None:
        if self.path is None:
            raise WizardError("The cache folder can't be made. Set BTWIZARD_CACHE_DIR to one that can.")
        stored = {
            "version": VERSION,
            "zone": history.zone,
            "fetched": str(history.fetched),
            "time": history.time.astype(np.int64).tolist(),
            "values": np.ma.masked_invalid(history.values).tolist(),
        }
        write_atomically(self.path, json.dumps(stored))


@contextmanager
def open_cache(ticker: str, interval: str) -> Iterator[YahooCache]:
    """Hold a ticker's cache. A second process waits, and then finds the first one's download."""
    path = None
    with ExitStack() as held:
        # A read-only folder takes no lock, and needs none.
        with suppress(OSError):
            path = cache_folder("yahoo") / f"{quote(ticker, safe='=')}_{interval}.v{VERSION}.json"
            held.enter_context(FileLock(f"{path}.lock"))
        yield YahooCache(path)
