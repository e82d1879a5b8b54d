"""A pandas object in the place of a file."""

import hashlib
import sys
from collections.abc import Mapping
from typing import Any

from pydantic_core import core_schema


class Frame:
    """A copy of a DataFrame or a Series. Its text is a hash of its contents, so caches can tell it apart."""

    def __init__(self, given: Any) -> None:
        import pandas as pd

        self.contents = given.copy()
        table = pd.DataFrame(given)
        digest = hashlib.sha256(f"{[*table.columns]} {table.index.dtype} {table.index.names}".encode())
        digest.update(pd.util.hash_pandas_object(table).to_numpy().tobytes())
        self.noun = f"the {type(given).__name__} given in Python"
        self._text = f"<{type(given).__name__} {digest.hexdigest()[:16]}>"

    def __repr__(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        text = core_schema.plain_serializer_function_ser_schema(str, when_used="json")
        return core_schema.is_instance_schema(cls, serialization=text)


def with_frames(value: Any) -> Any:
    """The value with each pandas object in it, however deep, made a `Frame`."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame | pandas.Series):
        return Frame(value)
    if type(value) is dict:
        return {key: with_frames(part) for key, part in value.items()}
    return type(value)(map(with_frames, value)) if type(value) in (list, tuple) else value


def holds_frame(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(holds_frame, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, Frame)
