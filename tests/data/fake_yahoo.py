"""A session that answers the real yfinance in Yahoo's format, and never touches a network."""

import json
import os
import time
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import requests

from btwizard.data import yahoo_download
from tests.market.samples import as_yahoo, days, hours

TRUE_DAYS = days(130, "2023-02-01")
TRUE_HOURS = hours("2023-06-04 22:00", "2023-06-23 20:00")
_ROWS = {
    "1d": as_yahoo(TRUE_DAYS).tz_localize("Europe/London"),
    "1h": TRUE_HOURS.tz_localize("UTC"),
}


class FakeYahoo(requests.Session):
    def __init__(self):
        super().__init__()
        self.now = pd.Timestamp("2023-06-14 10:30", tz="UTC")
        self.fault = None
        """What goes wrong: "limit", "offline", "page", "error" or "empty"."""
        self.starts = []
        """The start of each request for prices."""
        self.scale = 1
        """What a split has made of every price."""
        self.pauses = []
        self.mends_after = None
        self.on_prices = lambda: None

    def pause(self, seconds):
        self.pauses.append(seconds)
        if len(self.pauses) == self.mends_after:
            self.fault = None

    def request(self, method, url, params=None, **_):
        if self.fault == "offline":
            raise requests.ConnectionError("no route")
        if self.fault == "limit":
            return _reply(url, 429, "Too Many Requests")
        if "/chart/" not in url:
            return _reply(url, 200, "crumb" if "getcrumb" in url else "{}")
        if self.fault == "page":
            return _reply(url, 503, "<html>Will be right back</html>")
        if self.fault == "error":
            return _error(url, 500, "Internal Server Error", "Internal error")
        ticker = urlsplit(url).path.rpartition("/")[2]
        if ticker != "EURUSD=X":
            return _error(url, 404, "Not Found", "No data found, symbol may be delisted")
        rows = _ROWS[params["interval"]].loc[: self.now] * self.scale
        if "period1" in params:
            self.starts.append(pd.Timestamp(params["period1"], unit="s", tz="UTC"))
            self.on_prices()
            rows = rows.loc[self.starts[-1] :][: 0 if self.fault == "empty" else None]
        return _reply(
            url, 200, json.dumps({"chart": {"result": [_chart(ticker, params, rows)], "error": None}})
        )


def install(patch, folder):
    """Put a fake in yfinance's hands, and shut both real transports. `patch` is a `pytest.MonkeyPatch`."""
    patch.setitem(os.environ, "YF_DISABLE_CURL_CFFI", "1")
    patch.setitem(os.environ, "BTWIZARD_CACHE_DIR", str(folder))
    import yfinance
    from yfinance.data import SingletonMeta, YfData

    def shut(*_, **__):
        raise SystemExit("a test tried to use the network")

    patch.setattr("requests.adapters.HTTPAdapter.send", shut)
    patch.setattr("curl_cffi.requests.Session.request", shut)
    patch.setattr(SingletonMeta, "_instances", {})
    yfinance.set_tz_cache_location(str(folder / f"yfinance-{os.getpid()}"))
    fake = FakeYahoo()
    YfData(session=fake)
    patch.setattr(yahoo_download, "utc_now", lambda: np.datetime64(fake.now.tz_convert(None), "s"))
    patch.setattr(yahoo_download, "sleep", fake.pause)
    return fake


def _chart(ticker, params, rows):
    span = {"timezone": "BST", "start": 1686697200, "end": 1686783540, "gmtoffset": 3600}
    meta = {
        "currency": "USD",
        "symbol": ticker,
        "exchangeName": "CCY",
        "instrumentType": "CURRENCY",
        "firstTradeDate": 1070236800,
        "regularMarketTime": int(time.time()),
        "gmtoffset": 3600,
        "timezone": "BST",
        "exchangeTimezoneName": "Europe/London",
        "priceHint": 4,
        "currentTradingPeriod": dict.fromkeys(("pre", "regular", "post"), span),
        "dataGranularity": params["interval"],
        "validRanges": ["1d", "5d", "1mo", "max"],
    }
    if not len(rows):
        return {"meta": meta, "indicators": {"quote": [{}], "adjclose": [{}]}}
    if params["interval"] == "1h":
        midnights = [
            int(day.timestamp()) for day in rows.index.tz_convert("Europe/London").normalize().unique()
        ]
        meta["tradingPeriods"] = [[{**span, "start": start, "end": start + 86_340}] for start in midnights]
    quote = rows.astype("float32").assign(volume=0).to_dict("list")
    stamps = [int(stamp.timestamp()) for stamp in rows.index]
    indicators = {"quote": [quote], "adjclose": [{"adjclose": quote["close"]}]}
    return {"meta": meta, "timestamp": stamps, "indicators": indicators}


def _error(url, status, code, description):
    body = {"chart": {"result": None, "error": {"code": code, "description": description}}}
    return _reply(url, status, json.dumps(body))


def _reply(url, status, text):
    response = requests.Response()
    response.url, response.status_code, response._content, response.encoding = (
        url,
        status,
        text.encode(),
        "utf-8",
    )
    return response
