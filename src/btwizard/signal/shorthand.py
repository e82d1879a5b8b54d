"""Settings as they are typed in one line: `KEY=VALUE`, and `KIND:key=value,...` for a signal."""

import re
import tomllib
from collections.abc import Sequence
from typing import Any

from btwizard.errors import WizardError


def split_pairs(texts: Sequence[str], option: str) -> dict[str, str]:
    for text in texts:
        if not text.partition("=")[0].strip() or "=" not in text:
            raise WizardError(f"{option} takes KEY=VALUE, not '{text}'.")
    return {key.strip(): value.strip() for key, _, value in (text.partition("=") for text in texts)}


def parse_value(text: str) -> Any:
    """A TOML value if it is one, and otherwise the text itself. Nothing at all stands for the default."""
    try:
        return tomllib.loads(f"value = {text}")["value"] if text else None
    except (ValueError, RecursionError):
        return text


def parse_signal(text: str) -> dict[str, Any]:
    """`KIND[:key=value,...]` as a signal's table."""
    if "=" not in text:
        return {"kind": text.strip().removesuffix(":")}
    kind, colon, _ = text.partition("=")[0].rpartition(":")
    if not colon:
        raise WizardError(f"--signal takes KIND or KIND:key=value,... and not '{text}'.")
    pairs = [""]
    for piece in re.split(r",(?=\s*\w+\s*=)", text[len(kind) + 1 :]):
        # A comma inside brackets or braces belongs to the value.
        unclosed = sum(map(pairs[-1].count, "[{")) > sum(map(pairs[-1].count, "]}"))
        pairs[-1:] = [f"{pairs[-1]},{piece}"] if unclosed else [pairs[-1], piece]
    values = {key.lower(): parse_value(value) for key, value in split_pairs(pairs[1:], "--signal").items()}
    return {**{key: value for key, value in values.items() if value is not None}, "kind": kind.strip()}
