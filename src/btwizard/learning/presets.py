"""Settings with named starting points."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import model_validator

from btwizard.settings import Settings


class PresetSettings(Settings):
    """Settings whose `preset` key stands for several others. A key that is given overrides the preset's."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    @model_validator(mode="before")
    @classmethod
    def _fill_in_preset(cls, values: Any) -> Any:
        return {**cls.presets.get(str(values.get("preset")).strip().lower(), {}), **values}
