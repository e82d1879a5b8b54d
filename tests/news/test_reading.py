"""The one reader of headlines and calendars."""

import csv
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import btwizard as bw
from btwizard.frames import Frame
from btwizard.market.mentions import side_of
from btwizard.market.reading.news import read_news

CALENDAR = """time,currency,impact,event,actual,forecast
2024-01-05T13:30Z,USD,high,Payrolls,216K,170K
2024-01-16T07:00Z,EUR,low,Inflation,0.1%,0.3%
2024-02-02T13:30Z,USD,high,Payrolls,0.35M,212K
2024-02-02T13:30Z,USD,medium,Unemployment Rate,3.7%,3.8%
2024-02-20T09:00Z,EUR,none,Summit,,
"""
CALENDAR_FORMS = {
    "semicolons and decimal commas": CALENDAR.replace(",", ";").replace(".", ","),
    "a title, empty rows and a footer": "My calendar\n\n"
    + CALENDAR.replace("\n", "\n\n")
    + "Source: a site\n",
    "newest first, with a row twice": "\n".join(np.array(CALENDAR.splitlines())[[0, 5, 4, 3, 2, 1, 1]]),
    "countries": CALENDAR.replace("USD", "United States").replace("EUR", "Germany"),
    "a vendor's words": """Date\tTime\tCur.\tImportance\tTitle\tActual\tConsensus\tPrevious
Fri Jan 5, 2024\t8:30am -05:00\tusd\tHigh Impact Expected\tPayrolls\t216,000\t170K\t1
Tue Jan 16, 2024\t8:00am +01:00\teur\t*\tInflation\t<0.1%\t0.3%\t1
Fri Feb 2, 2024\t1:30pm GMT\tusd\t3\tPayrolls\t0.00035B\t212K\t1
Fri Feb 2, 2024\t1:30pm GMT\tusd\tModerate\tUnemployment Rate\t3.7%\t3.8%\t1
Tue Feb 20, 2024\t9:00am GMT\teur\tNon-Economic\tSummit\t-\t7-0-2\t1""",
}


@pytest.fixture
def read(tmp_path):
    def run(text, tz=None, encoding="utf-8"):
        (tmp_path / "news.csv").write_text(text, encoding)
        return read_news([tmp_path / "news.csv"], tz)

    return run


def table_of(news):
    return pd.DataFrame(news.columns())


def test_a_surprise_is_in_units_of_its_releases_own_so_far_and_is_good_above_0(read):
    news = read(CALENDAR)
    assert (news.subject.tolist(), news.impact.tolist()) == (
        ["USD", "EUR", "USD", "USD", "EUR"],
        [3, 1, 3, 2, 0],
    )
    np.testing.assert_allclose(news.surprise, [1, -1, 138 / 92, 1, np.nan])


@pytest.mark.parametrize("form", CALENDAR_FORMS)
def test_a_calendar_reads_the_same_as_users_save_it(read, form):
    expected = table_of(read(CALENDAR))
    pd.testing.assert_frame_equal(table_of(read(CALENDAR_FORMS[form], encoding="utf-16")), expected)


def test_a_frame_reads_as_its_file_does_and_two_copies_count_once(read, tmp_path):
    expected = table_of(read(CALENDAR))
    frame = pd.read_csv(tmp_path / "news.csv", index_col=0, parse_dates=True)
    pd.testing.assert_frame_equal(table_of(read_news([Frame(frame), tmp_path / "news.csv"])), expected)


@pytest.mark.parametrize(
    ("rows", "tz", "known"),
    [
        ("time,text\n2024-01-15T13:30+01:00,a", "Asia/Tokyo", "2024-01-15T12:30"),
        ("time,text\n1705325400,a", None, "2024-01-15T13:30"),
        ("time,text\n2024-01-15 13:30,a", "Europe/Paris", "2024-01-15T12:30"),
        ("time,text\n2024-01-15 13:30,a", None, "2024-01-16T01:30"),
        ("date,text\n15.01.2024,a", "Asia/Tokyo", "2024-01-16T12:00"),
        ("time,text\n2024-01-15 00:00:00+00:00,a", None, "2024-01-16T12:00"),
        ("time,text\n2024-01-15,a\n2024-02-01T10:00Z,b", None, "2024-01-16T12:00"),
        ("time,text\n2024-01-15T00:00Z,a\n2024-02-01T10:00Z,b", None, "2024-01-16T12:00"),
        ("date,published,text\n2024-01-02,2024-01-15,a", None, "2024-01-16T12:00"),
        ("release_date,date,text\n2024-01-15,2024-01-02,a\n,2024-02-01,b", None, "2024-01-16T12:00"),
        ("date,timestamp,text\n2024-01-15,2024-01-15T10:00Z,a", None, "2024-01-15T10:00"),
        ("date,time,text\n2024-01-15,All Day,a\n2024-02-01,10:00,b", "UTC", "2024-01-16T12:00"),
        ("time,timed,text\n2024-01-15T15:59Z,0,a", None, "2024-01-16T12:00"),
    ],
)
def test_an_item_counts_once_it_has_surely_come_out(read, rows, tz, known):
    news, moment = read(rows, tz), np.datetime64(known, "s").astype(float)
    assert news.known_before([moment, moment + 1]).tolist() == [0, 1]


def test_a_last_column_of_text_may_hold_commas_with_no_quotes(read):
    assert read("date,headline\n2024-01-15,Euro up, yen down").text.tolist() == ["Euro up, yen down"]


@given(
    st.lists(
        st.text(st.sampled_from('ab,;"\t\n|é€ '), max_size=20).map("x{}".format), min_size=1, max_size=8
    ),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_its_file(tmp_path_factory, texts, separator):
    path = tmp_path_factory.mktemp("news") / "news.csv"
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        rows = [(text, f"2024-01-{day:02}") for day, text in enumerate(texts, 1)]
        csv.writer(file, delimiter=separator).writerows([("Headline", "Date"), *rows])
    assert read_news([path]).text.tolist() == [" ".join(text.split()) for text in texts]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("2024-01-15,Euro up", "needs a header with a time and a text"),
        ("date,text\n", "no rows with a date and a text"),
        ("date,text\n2024-01-15,a\n2024-13-45,b", "line 3: '2024-13-45' is not a date"),
        ("date,text\n01/02/2024,a", "could be read day first or month first"),
        ('date,text\n2024-01-15,"a\n2024-01-16,b', "line 2: a cell opens with a quotation mark"),
        ("text,date\nEuro up, yen down,2024-01-15", "line 2: the row has more than 2 cells"),
        (CALENDAR.replace("medium", "severe"), "line 5: 'severe' is no impact"),
        (CALENDAR.replace("EUR", "Atlantis"), "line 3: 'Atlantis' is no currency"),
        (CALENDAR.replace("low", "-1"), "line 3: '-1' is no impact"),
    ],
)
def test_what_cannot_be_read_is_refused_by_line(read, text, message):
    with pytest.raises(bw.WizardError, match=re.escape(message)):
        read(text)


def test_a_pair_reads_the_items_about_itself_its_currencies_or_nothing_in_particular(read):
    subjects = {"a": "C:eur/usd", "b": "GBPUSD", "c": "", "d": "['JPY', 'FOREX:USD']"}
    news = read(
        "date;symbol;text\n" + "".join(f"2024-01-15;{own};{text}\n" for text, own in subjects.items())
    )
    assert sorted(news.about(bw.find_instrument("EURUSD")).text) == ["a", "c", "d"]


@pytest.mark.parametrize(
    ("text", "side"),
    [
        ("ECB turns hawkish as the dollar slips", 1),
        ("Markets: U.S. hiring stalls", -1),
        ("EUR/USD climbs", 1),
        ("Australian dollar climbs", 0),
        ("They told us that they were fed up", 0),
    ],
)
def test_a_text_is_about_the_first_currency_that_it_mentions(text, side):
    assert side_of(text, "", bw.find_instrument("EURUSD")) == side


def test_two_real_calendars_put_the_payrolls_at_half_past_eight_in_new_york(market_dir):
    news = read_news(sorted((market_dir / "news").glob("calendar*.csv")))
    payrolls = pd.DatetimeIndex(news.known[news.text == "Non-Farm Employment Change"], tz="UTC")
    assert set(payrolls.tz_convert("America/New_York").strftime("%H:%M")) == {"08:30"}
    assert payrolls.is_unique and len(payrolls) > 185
