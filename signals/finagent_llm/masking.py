"""Hiding from the model when a text was written, and at what price."""

import re

MOST_CHARACTERS = 2_000
_MONTH = (
    r"\b(?:(?i:jan(?:uary)?|feb(?:ruary)?|apr(?:il)?|june?|july?|aug(?:ust)?|sept?(?:ember)?|oct(?:ober)?"
    r"|nov(?:ember)?|dec(?:ember)?)|Mar(?:ch)?|MAR(?:CH)?|May|MAY)(?![^\W\d])"
    # Some feeds drop their punctuation, and leave such as midDecember.
    r"|(?:Jan|Febr)uary|April|June|July|August|(?:Septem|Octo|Novem|Decem)ber|(?<=[a-z])(?:March|May)\b"
)
# A number with such a unit is a change or an amount, and neither a date nor a price.
_UNIT = r"[- ]?(?:%|(?:per ?cent|percentage|basis|bps?|pips?|[kmb]n?|[mb]illion|trillion|bars?)\b)"
_NUMBER = re.compile(rf"\d+(?:[.,/:-]\d+)*(?P<unit>{_UNIT})?", re.IGNORECASE)


def masked(text: str, length: int = MOST_CHARACTERS) -> str:
    """One line, with # for each month, and for each number that has no unit."""
    line = " ".join(text[:length].encode(errors="replace").decode().split())
    return _NUMBER.sub(lambda number: number[0] if number["unit"] else "#", re.sub(_MONTH, "#", line))
