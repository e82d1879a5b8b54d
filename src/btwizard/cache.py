"""The cache folder, and the hashes that keep its entries from going stale."""

import hashlib
import json
import os
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

from platformdirs import user_cache_path

from btwizard.plugins import FILE_MODULE_PREFIX, IMPORTED_AT

_LIBRARIES = {*sys.stdlib_module_names, "backtrader"}


def cache_folder(name: str) -> Path:
    """A folder under `BTWIZARD_CACHE_DIR`, or else under the system's cache folder for this user.

    It raises OSError where there can be none. A caller then goes on without its cache.
    """
    folder = Path(os.environ.get("BTWIZARD_CACHE_DIR") or user_cache_path("btwizard")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def key_of(*parts: Any) -> str:
    """Stored answers are found by it, so the same parts must give the same key in every release."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def code_fingerprint(*code: type | ModuleType) -> str | None:
    """A hash of source code, so that an entry never outlives the code that made it.

    A module stands for its folder. A class stands for btwizard, and for the file or package of each of its
    bases. It is None where the files may not be the code that runs: for a notebook's class, or after an edit.
    """
    places = {Path(str(module.__file__)).parent for module in code if isinstance(module, ModuleType)}
    named_by_content = set()
    for base in (base for kind in code if isinstance(kind, type) for base in kind.__mro__):
        places.add(Path(__file__).parent)
        if base.__module__.startswith(FILE_MODULE_PREFIX):
            named_by_content.add(base.__module__)
        elif base.__module__.partition(".")[0] not in _LIBRARIES:
            if (place := _source_of(base)) is None:
                return None
            places.add(place)
    digest = hashlib.sha256(" ".join(sorted(named_by_content)).encode())
    for place in sorted(places):
        for file in sorted(place.rglob("*.py")) if place.is_dir() else [place]:
            if IMPORTED_AT < file.stat().st_mtime <= time.time():
                return None
            digest.update(file.read_bytes())
    return digest.hexdigest()


def _source_of(kind: type) -> Path | None:
    """The outermost package folder that holds a class, or its lone file. A notebook's class has neither."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    if file is None or not file.endswith(".py") or "<locals>" in kind.__qualname__:
        return None
    place = Path(file)
    while (place.parent / "__init__.py").is_file():
        place = place.parent
    return place if place.exists() else None
