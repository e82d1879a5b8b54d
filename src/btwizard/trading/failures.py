"""Turning a fault in a money, trailing or exit rule into one message that names the rule."""

from collections.abc import Iterator
from contextlib import contextmanager

from btwizard.errors import WizardError, plugin_line
from btwizard.trading.plugins import StrategyRule

_ANSWERS = {
    "levels": "two prices, the stop and the target; math.nan leaves one",
    "lots": "a number",
    "share_to_close": "a number from 0 to 1",
    "resting_close": "a profit above 0 and a share of up to 1, or None",
    "deadline": "a datetime with no time zone, or None",
    "observe": "a number",
}


@contextmanager
def naming_failures(rule: StrategyRule, method: str) -> Iterator[None]:
    try:
        yield
    except WizardError:
        raise
    except Exception as error:
        kind = type(rule)
        place = plugin_line(error, kind)
        hint = "" if place else f" {method}() returns {_ANSWERS[method]}."
        raise WizardError(
            f"The rule {kind.__name__} failed{place}: {type(error).__name__}: {error}.{hint}"
        ) from error
