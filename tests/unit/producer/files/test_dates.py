import csv
import io
from datetime import UTC, datetime, timedelta

import pytest

from moodwire.admission.dates import Dates
from moodwire.errors import UsageError
from moodwire.posts import TIME_FIELD, Posts
from moodwire.times import parse_zone

MOMENT = 1772357400  # 2026-03-01 09:30 UTC
MIDNIGHT = 1772323200
BERLIN = parse_zone("Europe/Berlin")


def times(columns, **settings):
    count = len(next(iter(columns.values())))
    return Dates(**settings).apply(Posts({"text": ["a"] * count} | columns)).column(TIME_FIELD)


def table(*rows):
    csv.writer(saved := io.StringIO()).writerows(rows)
    return saved.getvalue()


@pytest.mark.parametrize(
    "cell",
    [
        "2026-03-01 09:30", "2026-03-01T10:30:00+01:00", '"2026-03-01T09:30:00.000Z"', "2026/03/01 09:30",
        "2026-3-1 9:30", "01.03.2026 09:30", "1. 3. 2026, 9:30", "March 1, 2026 9:30 AM", "March 1st, 2026 at 9:30am",
        "01-Mar-2026 09:30AM", "01-MAR-26 09:30", "1 Mar 2026 9:30 a.m.", "Sun Mar 01 09:30:00 +0000 2026",
        "Sun Mar 01 01:30:00 PST 2026", "Sun, 01 Mar 2026 09:30:00 GMT",
        "Sun Mar 01 2026 11:30:00 GMT+0200 (Eastern European Standard Time)", "2026-03-01 11:30 UTC+2",
        "2026-03-01 04:30:00 GMT-5", "2026-03-01 15:00:00 +0530", "2026-03-01 3:00 PM UTC+05:30",
        "2026-03-01 09:30:00 UTC", "2026-03-01 10:30 CET", "2026-03-01 10:30:00 Europe/Berlin",
        "2026-03-01 09:30:00+00", "2026-03-01T10:30:00+01:00[Europe/Paris]", "9:30 AM · Mar 1, 2026",
        "9:30 AM - 1 Mar 2026", "20260301T093000Z", "Sunday, March 1, 2026 12:30 AM AKST",
        "Mar 1, 2026 · 9:30 AM UTC", 1772357400, 1772357400.5, "1772357400000", "1772357400000000", "1.7723574e9",
        "46082.395833333", "46082,395833333", " 2026-03-01 09:30 ",
    ],
)  # fmt: skip
def test_a_date_is_read_however_it_is_spelled(cell):
    assert times({"Date": [cell]}) == [MOMENT]
    assert times({"Date": [cell, None, "", "soon"]}) == [MOMENT, None, None, None]


@pytest.mark.parametrize(
    "cell",
    ["01/03/2026", "2026-03-01 09:30 IST", "March 2026", "Mar 1", "09:30", "2026-02-30", "3 days ago", "0", "1e99"],
)
def test_an_unclear_date_is_never_guessed(cell):
    notes = []
    dates = Dates(note=notes.append)
    assert dates.apply(Posts({"text": ["a"], "date": [cell]})).column(TIME_FIELD) == [None]
    dates.note_unread()
    assert "1 of the dates in 'date' could not be read" in notes[-1]


@pytest.mark.parametrize(
    ("cells", "order"),
    [
        (["01/03/2026", "21/03/2026"], None),
        (["03/01/2026", "03/21/2026"], None),
        (["03 1, 2026", "03 21, 2026"], None),
        (["03.01.2026", "03.21.2026"], None),
        (["3/1/26 12:00 AM", "3/21/26 0:00"], "mdy"),
        (["01-03-2026", "21-03-2026"], "dmy"),
        ([20260301, 20260321], None),
    ],
)
def test_one_date_that_can_be_read_only_one_way_settles_the_others(cells, order):
    assert times({"date": cells}, order=order) == [MIDNIGHT, MIDNIGHT + 20 * 86_400]


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M", "%d.%m.%Y %H:%M", "%b %d, %Y %I:%M %p"])
def test_a_zone_applies_to_dates_without_one_also_on_the_day_that_clocks_change(form):
    moments = [datetime(2026, 3, 28, tzinfo=UTC) + timedelta(hours=hours) for hours in range(72)]
    cells = [moment.astimezone(BERLIN).strftime(form) for moment in moments]
    assert times({"date": cells}, zone=BERLIN) == [moment.timestamp() for moment in moments]


def test_a_dates_own_zone_wins_and_an_abbreviation_can_be_explained():
    assert times({"date": ["2026-03-01T09:30Z", "1772357400"]}, zone=BERLIN) == [MOMENT, MOMENT]
    assert times({"date": ["2026-03-01 15:00 IST"]}, zone=parse_zone("Asia/Kolkata")) == [MOMENT]
    with pytest.raises(UsageError, match="--tz"):
        parse_zone("Mars/Olympus")


@pytest.mark.parametrize(
    "columns",
    [
        {"date": "2026-03-01", "time": "15:00:00", "timezone": "+0530"},
        {"Time": "10:30 AM", "Day": "1 March 2026", "Time Zone": "Europe/Berlin"},
        {"Date": "2026-03-01T00:00:00", "Post Time": "09:30:00"},
        {"created_at": "2026-03-01 04:30", "tz": "EST", "user_timezone": "+0100"},
        {"created_at": "2026-03-01T09:30:00Z", "timezone": "+0530"},
        {"created_at": "2026-03-01 15:00:00 IST", "date": "2026-03-01", "time": "15:00:00", "timezone": "+0530"},
        {"repliedAt": "2026-04-01 00:00", "at": "2026-03-01 09:30", "appVersion": "10.11.12"},
        {"user_created": "2010-01-01 00:00", "TweetAt": "01.03.2026 09:30"},
        {"likes": 46_000, "asin": "1772350000", "reviewTime": "03 1, 2026", "unixReviewTime": MOMENT},
        {"updated_at": "2026-04-01", "scraped_at": "2026-05-01", "Fecha": "2026-03-01 09:30"},
        {"time": 12, "publishedAt": "2026-03-01T09:30:00Z"},
    ],
)
def test_the_date_is_found_by_name_and_content(columns):
    assert times({name: [cell] for name, cell in columns.items()}) == [MOMENT]


def test_other_peoples_entries_are_dated_only_by_a_name_that_says_so():
    assert times({"check_in": ["2026-03-01"], "expires_at": ["2026-03-01"]}, one_source=False) == [None]
    assert times({"date_created": ["2026-03-01"]}, one_source=False) == [MIDNIGHT]


def test_the_date_column_can_be_named_and_is_named_in_the_summary(read):
    saved = table(("text", "date", "Visit Day"), ("a", "2020-01-01", "2026-03-01"))
    found = read("a.csv", saved, date_column="visit_day")
    assert found.times == [MIDNIGHT]
    assert "date from 'Visit Day'" in found.tally.notes[-1]


def test_a_command_that_uses_dates_looks_ahead_for_their_order_or_stops(read):
    early = table(("text", "date"), *[("a", "3/1/2026")] * 9000)
    assert read("a.csv", early + "b,3/21/2026\n", needs_dates=True).times == [MIDNIGHT] * 9000 + [
        MIDNIGHT + 20 * 86_400
    ]
    assert read("a.csv", early + "b,3/21/2026\n", needs_dates=True, limit=50).times == [MIDNIGHT] * 50
    with pytest.raises(UsageError, match="--date-order"):
        read("a.csv", early, needs_dates=True)
    with pytest.raises(UsageError, match="day first and dates with the month first"):
        read("a.csv", "text,date\na,3/1/2026\nb,3/21/2026\nc,21/3/2026\n", needs_dates=True)
    with pytest.raises(UsageError, match="--date-order"):
        read("a.jsonl", '{"text": "a", "date": "3/1/2026"}\n{"text": "b"}', needs_dates=True)
    assert read("a.csv", "text,date\na,3/3/2026\n", needs_dates=True).times == [MIDNIGHT + 2 * 86_400]
    assert set(read("a.csv", early).times) == {None}
