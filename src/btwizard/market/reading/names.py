"""What vendors call their columns, in the languages that they export."""

import re
import unicodedata
from functools import cache

from btwizard.market.bars import PRICES

# A role's names come best first, as `plain` spells them.
_NAMES = {
    "time": "time datetime timestamp date gmttime localtime utctime timeutc opentime datetimeutc day"
    " observationdate timeperiod dtyyyymmdd snapshottime data datum fecha tarih tanggal ngay hora ora heure"
    " zeit uhrzeit czas дата время 日付 日付け 日時 日期 时间 날짜",
    "open": "open o opening openprice first abertura apertura ouv ouverture eroffn eroffnung eroffnungskurs"
    " otwarcie acilis pembukaan oppen откр открытие 始値 开盘 開市 시가",
    "high": "high h max highprice maximum maxima maximo massimo plushaut haut hoch najwyzszy maks yuksek"
    " tertinggi hoog hogst макс максимум 高値 高 最高 고가",
    "low": "low l min lowprice minimum minima minimo plusbas bas tief najnizszy dusuk terendah laag lagst"
    " мин минимум 安値 低 最低 저가",
    "close": "close c closing closeprice closelast last latest price rate obsvalue value ultimo fechamento"
    " cierre chiusura dernier cloture zuletzt schluss schlusskurs kurs zamkniecie ostatnio simdi kapanis"
    " terakhir laatste senaste цена закрытие закр 終値 收盘 收市 종가 adjclose bid mid",
    "volume": "tickvolume tickvol tickqty volume vol v volumen wolumen hac объем 出来高 交易量 거래량",
    "spread": "spread",
    "symbol": "symbol ticker instrument pair",
}
_RANKS = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
_SIDE = re.compile(r"(bid|ask|mid)(.+)|(.+)(bid|ask|mid)")


def plain(name: str) -> str:
    """A name without case, accents, spaces or punctuation."""
    letters = unicodedata.normalize("NFKD", name.casefold().replace("ı", "i"))  # noqa: RUF001
    kept = "".join(letter for letter in letters if letter.isalnum())
    return unicodedata.normalize("NFC", kept)


@cache
def role_of(name: str) -> tuple[str, int]:
    """A column's role, such as `close` or `ask close`, and how good a name it is: lower is better."""
    for word in (plain(name), plain(re.sub(r"[(\[].*[)\]]", "", name))):
        if word in _RANKS:
            return _RANKS[word]
        if sided := _SIDE.fullmatch(word):
            role, rank = _RANKS.get(sided[2] or sided[3], ("", 0))
            if role in PRICES:
                return f"{sided[1] or sided[4]} {role}", rank
    return ("ask close", 0) if plain(name) == "ask" else ("", 0)


def find_roles(names: dict[int, str]) -> dict[str, int]:
    """The best column for each role."""
    ranked = sorted(((role_of(name), column) for column, name in names.items()), reverse=True)
    return {role: column for (role, _), column in ranked if role}
