"""numba's machine code on disk, with a checksum. An entry that is damaged is compiled again."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys

_DIGEST_BYTES = 32


def cache_compiled(function: Any) -> Any:
    """With nowhere to write, each process compiles for itself."""
    with suppress(RuntimeError):
        function._cache = cache = _QuickCache(function.py_func)
        cache._cache_file.__class__ = _CheckedFiles
    return function


class _QuickCache(FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it can compile, which is slow. Its runtime is enough."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _CheckedFiles(IndexDataCacheFile):
    """pickle passes over the checksum at the end. Without it, damaged machine code would be run."""

    def _dump(self, entry: Any) -> bytes:
        content: bytes = super()._dump(entry)
        return content + hashlib.sha256(content).digest()

    def _load_data(self, name: str) -> Any:
        is_whole = _is_whole(Path(self._data_path(name)).read_bytes())
        return super()._load_data(name) if is_whole else None

    def _load_index(self) -> Any:
        version = pickle.dumps(self._version, protocol=-1)
        with suppress(OSError):
            content = Path(self._index_path).read_bytes()
            if content.startswith(version) and _is_whole(content.removeprefix(version)):
                # It names the types of its arguments, which another release may not have.
                with suppress(ImportError, AttributeError):
                    return super()._load_index()
        return {}

    def save(self, key: Any, entry: Any) -> None:
        """A full disk is no reason to stop a run."""
        with suppress(OSError, ValueError):
            super().save(key, entry)


def _is_whole(content: bytes) -> bool:
    return hashlib.sha256(content[:-_DIGEST_BYTES]).digest() == content[-_DIGEST_BYTES:]
