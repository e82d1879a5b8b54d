"""Which currency an English text is about."""

import re

from btwizard.market.instrument import Instrument

# Short words count only in capitals: "US" is not "us".
_WORDS = {
    "USD": r"(?-i:US|U\.S\.?|Fed|FED|FOMC)|united states|americans?|federal (?:reserve|open market)"
    r"|dollar|greenback",
    "EUR": r"ECB|euro(?: ?zone| area)?|europe(?:an)?(?: central bank)?|germany?|france|french|ital(?:y|ian)"
    r"|spain|spanish",
    "JPY": r"BOJ|(?:bank of )?japan(?:ese)?|yen",
    "GBP": r"(?-i:UK|U\.K\.?)|BOE|bank of england|united kingdom|britain|british|pound|sterling",
    "CHF": r"SNB|swiss|switzerland|franc",
    "AUD": r"RBA|australian?|aussie",
    "NZD": r"RBNZ|new zealand|kiwi",
    "CAD": r"BOC|(?:bank of )?canad(?:a|ian)|loonie",
    "CNY": r"PBOC|china|chinese|yuan",
    "XAU": r"gold",
}
_MENTION = re.compile(
    "|".join(
        rf"(?P<{code}>\b(?:{words}|(?-i:{code}(?:/?[A-Z]{{3}})?))(?!\w))" for code, words in _WORDS.items()
    ),
    re.IGNORECASE,
)


def side_of(text: str, subject: str, instrument: Instrument) -> int:
    """1 for a text about the base currency, -1 for one about the quote currency, and otherwise 0.

    It goes by the currency that the text is filed under, or else by the first that it mentions.
    """
    sides = {instrument.base: 1, instrument.quote: -1}
    if subject and subject in sides:
        return sides[subject]
    mention = _MENTION.search(text)
    return sides.get(str(mention.lastgroup), 0) if mention else 0


def currency_named(name: str) -> str:
    """The code for a country or a currency, such as USD for `United States`. Empty for any other name."""
    mention = _MENTION.fullmatch(name.strip())
    return str(mention.lastgroup) if mention and not name.strip().startswith(str(mention.lastgroup)) else ""


def without_mentions(text: str) -> str:
    """So that what is learned of one currency's news holds for the other's."""
    return " ".join(_MENTION.sub("", text).split())
