"""Random numbers that are hashes, so that Python, NumPy and compiled code draw alike, in any order."""

from typing import Any

from btwizard.jit.rule import rule

_MASK = 0xFFFFFFFF


@rule
def mixed(key: Any, part: Any) -> Any:
    """A key that stands for both whole numbers. Like `uniform`, it takes arrays too."""
    return _scramble(_scramble(key) ^ (part & _MASK))


@rule
def uniform(key: Any, draw: int) -> Any:
    """A number inside 0..1."""
    return (_scramble(key + draw * 0x9E3779B9) + 0.5) / (_MASK + 1)


@rule
def _scramble(bits: Any) -> Any:
    bits = bits & _MASK
    bits = (bits >> 16 ^ bits) * 0x45D9F3B & _MASK
    bits = (bits >> 16 ^ bits) * 0x45D9F3B & _MASK
    return bits >> 16 ^ bits
