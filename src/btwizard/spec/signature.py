"""The first line of a search's winner. It tells that file from one that the user has written or changed."""

import hashlib
from contextlib import suppress
from pathlib import Path

from btwizard.errors import WizardError
from btwizard.storage import OutputKind, read_text


def signature(text: str) -> str:
    digest = hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[:12]
    return f"The winner of a btwizard search. Until it is edited, --best may replace it. {digest}"


def _is_signed(path: Path) -> bool:
    with suppress(WizardError):
        first, _, rest = read_text(path).partition("\n")
        return first.rstrip().endswith(signature(rest))
    return False


WINNER = OutputKind("the unedited winner of an earlier search", _is_signed)
