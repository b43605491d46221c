"""Reads a date however it is spelled, as Unix seconds.

A cell is taken apart into its day, its hour, and its minutes and seconds. A column has few different days and hours, so
the slow, general parsing of each is done once and remembered.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from operator import attrgetter
from typing import Any

from moodwire.errors import UsageError
from moodwire.posts import LATEST_SECONDS
from moodwire.times import parse_zone

EARLIEST_SECONDS = 315_532_800
"""The year 1980. No post is dated earlier."""
DAY, MINUTE = 86_400, 60
MONTHS = 12
SPREADSHEET_1970 = 25_569
"""The number of 1 January 1970 among a spreadsheet's days."""
LONGEST_CELL = 100
ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8,
    "HST": -10, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SAST": 2, "SGT": 8,
    "HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
"""The usual meanings. With --tz, an abbreviation that that zone uses means that zone."""

_HALF_DAY = re.compile(r"\s?([AaPp])\.?\s?[Mm]\b\.?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_YEAR_FIRST = re.compile(r"(\d{4})([/.-]|)(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([/. -]) ?(\d\d?)(?:\2|,) ?(\d{4}|\d\d)")
_YEAR_LAST_LINE = re.compile(rf"^[\"' ]*(?:[A-Za-z]+,? )?{_YEAR_LAST.pattern}\b(?![:.]\d)", re.MULTILINE)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
_ZONE = re.compile(r"(?:GMT|UTC?|(?<!\w)) ?[+-]\d\d?(?::?\d\d)?\b|\b[A-Z][a-z]+/[\w/+-]+|\b(?:Z|[A-Z]{2,5})\b")
_DATE_AMONG_WORDS = re.compile(
    r"(?:\b(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.? (?=\d)|(?=\d)).*\d"
    r"(?:\s?[AaPp]\.?[Mm]\b\.?)?(?:Z| [A-Z]{2,5}\b)?"
)
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)


class DateReader:
    def __init__(self, order: str | None, zone: tzinfo) -> None:
        """`order` is `dmy` or `mdy`, if it is known. `zone` is for the dates that name none."""
        self._order, self._zone = order, zone

    def column(self, cells: list[Any]) -> list[int | None]:
        """None for a cell that is empty or unclear."""
        for read_all in (self._iso_column, _unix_column):  # most columns are one of these, which are far quicker
            with suppress(ValueError, TypeError, OverflowError):
                seconds = read_all(cells)
                if min(seconds) >= EARLIEST_SECONDS and max(seconds) < LATEST_SECONDS:
                    return list(seconds)
        return list(map(self.cell, cells))

    def cell(self, cell: Any) -> int | None:
        text = str(cell)
        if cell is None or len(text) > LONGEST_CELL:
            return None
        to_hour, colon, rest = text.partition(":")
        try:
            if colon:
                hour = _hour(to_hour, rest.lstrip("0123456789:.,"), self._order, self._zone)
                seconds = hour and hour + _into_hour(rest[:5])
            else:
                seconds = self._without_clock(text.strip("\"' "))
        except (ValueError, OverflowError):
            return None
        return seconds if seconds and EARLIEST_SECONDS <= seconds < LATEST_SECONDS else None

    def _iso_column(self, cells: list[Any]) -> list[int]:
        moments = list(map(datetime.fromisoformat, cells))
        if all(map(attrgetter("tzinfo"), moments)):
            epoch = _EPOCH.replace(tzinfo=UTC)  # subtracting it is far quicker than `timestamp`
            return [(span := one - epoch).days * DAY + span.seconds for one in moments]
        if self._zone is UTC:
            return [int(one.timestamp() if one.tzinfo else (one - _EPOCH).total_seconds()) for one in moments]
        return [int(one.replace(tzinfo=one.tzinfo or self._zone).timestamp()) for one in moments]

    def _without_clock(self, text: str) -> int | None:
        if _NUMBER.fullmatch(text):
            return self._from_number(float(text.replace(",", ".")))
        if text[8:9] == "T" and text[:8].isdecimal():  # 20260301T093000Z
            return self._iso_column([text])[0]
        return _hour(f"{text} 0", "", self._order, self._zone)

    def _from_number(self, number: float) -> int | None:
        if number < 100_000:  # a spreadsheet's count of days
            moment = _EPOCH + round((number - SPREADSHEET_1970) * DAY) * _SECOND
            return int(moment.replace(tzinfo=self._zone).timestamp())
        if number < 100_000_000:  # 20260301
            return int(datetime.fromisoformat(f"{number:.0f}").replace(tzinfo=self._zone).timestamp())
        while LATEST_SECONDS <= number < LATEST_SECONDS * 10**9:  # milliseconds, microseconds or nanoseconds
            number /= 1000
        return int(number)


def without_words(cell: Any) -> Any:
    """The part of a cell that could be a date, without the words before and after it."""
    found = isinstance(cell, str) and len(cell) <= LONGEST_CELL and _DATE_AMONG_WORDS.search(cell)
    return found[0] if found else cell


def possible_orders(cells: Iterable[Any]) -> set[str]:
    """What dates like 01/03/2026 say of their order.

    A day past 12 gives `dmy` or `mdy`. Otherwise 01.03.2026 is `dotted`, and read day first, 03/03/2026 is the `same`
    in both orders, and 01/03/2026 could be `either`.
    """
    orders = set()
    for first, separator, second, _ in set(_YEAR_LAST_LINE.findall("\n".join(map(str, cells)))):
        if int(second) > MONTHS >= int(first):
            orders.add("mdy")
        elif int(first) > MONTHS >= int(second):
            orders.add("dmy")
        elif separator == ".":
            orders.add("dotted")
        else:
            orders.add("same" if int(first) == int(second) else "either")
    return orders


def find_zone(name: str, usual: tzinfo) -> tzinfo | None:
    """The zone that a date names, or None if that is unclear."""
    seasons = (datetime(2025, month, 1, tzinfo=usual) for month in (1, 7))
    offsets = {season.tzname(): season.utcoffset() for season in seasons}
    if (offset := offsets.get(name)) is not None:
        return timezone(offset)
    if name in ZONE_HOURS:
        return timezone(timedelta(hours=ZONE_HOURS[name]))
    try:
        return parse_zone(name)
    except UsageError:
        return None


def _unix_column(cells: list[Any]) -> list[int]:
    numbers = list(map(float, cells))
    per_second = 1 if numbers[0] < LATEST_SECONDS else 1000
    return [int(number / per_second) for number in numbers]


@lru_cache(maxsize=1 << 13)
def _into_hour(start: str) -> int:
    """The seconds in what follows the hour's colon: `30:15`, or `30` and something else."""
    if not (found := re.match(r"([0-5]\d)(?::([0-5]\d|60)|(?![\d:]))", start)):
        raise ValueError(start)
    return int(found[1]) * MINUTE + int(found[2] or 0)


@lru_cache(maxsize=1 << 15)
def _hour(to_hour: str, after: str, order: str | None, usual: tzinfo) -> int | None:
    """When an hour starts, from a cell up to that hour's number and from what follows the time."""
    before = to_hour.rstrip("0123456789")
    hour = int(to_hour[len(before) :])
    if (half := _HALF_DAY.match(after)) and hour <= 12:
        hour = hour % 12 + (12 if half[1] in "Pp" else 0)
    midnight = _midnight(before, after[half.end() :] if half else after, order, usual)
    return int((midnight + timedelta(hours=hour)).timestamp()) if midnight and hour <= 24 else None


@lru_cache(maxsize=1 << 14)
def _midnight(before: str, after: str, order: str | None, usual: tzinfo) -> datetime | None:
    """The start of a day in its zone, from what stands before and after the time."""
    after = re.sub(r"\([^()]*\)$|\[[^\[\]]*\]$", "", after.strip("\"' "))  # a zone's long name, as JavaScript adds
    zone: tzinfo | None = usual
    if (named := _ZONE.search(after)) and not _is_month(named[0]):
        zone, after = find_zone(named[0].strip(), usual), after.replace(named[0], "", 1)
    words = re.sub(r"(?<=\d)T |\bat\b|·", " ", before.strip("\"' ") + " " + after)
    try:
        day = _calendar_day(_WEEKDAY.sub("", words.strip(" ,-")), order)
    except (ValueError, ArithmeticError):
        return None
    return datetime(day.year, day.month, day.day, tzinfo=zone) if day and zone else None


def _is_month(word: str) -> bool:
    return word[:3] in ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


def _calendar_day(words: str, order: str | None) -> date | None:
    if re.fullmatch(r"\d{5}", words):  # a spreadsheet's day, joined with a time from another column
        return _EPOCH.date() + timedelta(days=int(words) - SPREADSHEET_1970)
    if found := _YEAR_FIRST.fullmatch(re.sub("[年月]", "-", words).removesuffix("日")):
        return date(int(found[1]), int(found[3]), int(found[4]))
    if found := _YEAR_LAST.fullmatch(words):
        return _year_last(found, order)
    if not (re.search("[A-Za-z]{3}", words) and len(re.findall(r"\d+", words)) == 2):
        return None
    from dateutil.parser import parse

    # dateutil takes what a date lacks from the default, so a whole date is one that gives the same with any default.
    days = {parse(words, default=datetime(year, month, month), ignoretz=True) for year, month in ((2000, 1), (2004, 3))}
    return days.pop().date() if len(days) == 1 else None


def _year_last(found: re.Match[str], order: str | None) -> date | None:
    first, second, year = int(found[1]), int(found[3]), int(found[4])
    if year < 100:
        year += 1900 if year >= 80 else 2000
    if order == "mdy" or (order is None and second > MONTHS):
        return date(year, first, second)
    is_clear = order or first > MONTHS or first == second or found[2] == "."
    return date(year, second, first) if is_clear else None
