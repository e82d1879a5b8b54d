"""The settings of a signal that reads news."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import field_validator

from btwizard.errors import WizardError
from btwizard.frames import Frame, with_frames
from btwizard.market.news import News
from btwizard.market.source import ZoneName
from btwizard.market.timeframes import LONGEST_HOLIDAY
from btwizard.market.zones import dates_of
from btwizard.settings import Settings, setting
from btwizard.signal.contract import TradedPeriod

MAX_FILES = 64


class NewsSettings(Settings):
    news: tuple[Path | Frame, ...] = setting(
        (), "Files of dated text, and economic calendars", max_length=MAX_FILES
    )
    news_tz: ZoneName = setting(None, "The time zone of those whose stamps name none")
    embedding_model: str = setting(
        "Xenova/all-MiniLM-L6-v2",
        "What turns text into vectors: an ONNX model on the Hugging Face hub, or a folder",
    )

    @field_validator("news", mode="before")
    @classmethod
    def _accept_one_file(cls, given: Any) -> Any:
        return (given,) if isinstance(given := with_frames(given), Path | Frame) else given

    def read_news(self) -> News:
        from btwizard.market.reading.news import read_news

        return read_news(self.news, self.news_tz)

    def news_note(self, period: TradedPeriod) -> str | None:
        return coverage_note(self.read_news(), period, "the news") if self.news else None


def coverage_note(news: News, period: TradedPeriod, noun: str) -> str | None:
    """What to say where the traded bars reach beyond the items. With none at all near them, it refuses."""
    traded = period.close_times[min(period.first_row, len(period.close_times) - 1) :]
    if not (len(traded) and len(news)):
        return None
    first, last = news.earliest.min(), news.known[-1]
    span = f"{noun} runs from {dates_of(news.known[0])} to {dates_of(last)}"
    if traded[0] > last + LONGEST_HOLIDAY or traded[-1] < first - LONGEST_HOLIDAY:
        raise WizardError(
            f"{span}, and the traded bars from {dates_of(traded[0])} to {dates_of(traded[-1])}."
        )
    outside = int(np.sum((traded < first - LONGEST_HOLIDAY) | (traded > last + LONGEST_HOLIDAY)))
    return f"{span}, so {outside:,} of the {len(traded):,} traded bars have none." if outside else None
