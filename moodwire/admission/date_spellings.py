"""Reads a date however it is spelled, as Unix seconds.

A cell is taken apart into its day and its time of day. A column has few different days, so the slow and general
parsing of a day, with its zone, is done once and remembered.
"""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any

from moodwire.errors import UsageError
from moodwire.posts import LATEST_SECONDS
from moodwire.times import parse_zone

EARLIEST_SECONDS = 315_532_800
"""The year 1980. No post is dated earlier."""
DAY, HOUR, MINUTE = 86_400, 3600, 60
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

CLOCK = re.compile(r"(\d\d?:\d\d(?::\d\d)?)(?:[.,]\d+)?(\s?[AaPp]\.?[Mm]\b\.?)?")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_YEAR_FIRST = re.compile(r"(\d{4})([/.-]|)(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([/. -]) ?(\d\d?)(?:\2|,) ?(\d{4}|\d\d)")
_YEAR_LAST_LINE = re.compile(rf"^[\"' ]*(?:[A-Za-z]+,? )?{_YEAR_LAST.pattern}\b(?![:.]\d)", re.MULTILINE)
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", re.IGNORECASE)
_ZONE = re.compile(r"(?:GMT|UTC?|(?<!\w)) ?[+-]\d\d?(?::?\d\d)?\b|\b[A-Z][a-z]+/[\w/+-]+|\b(?:Z|[A-Z]{2,5})\b")
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)


class DateReader:
    def __init__(self, order: str | None, zone: tzinfo) -> None:
        """`order` is `dmy` or `mdy`, if it is known. `zone` is for the dates that name none."""
        self._order, self._zone = order, zone

    def column(self, cells: list[Any]) -> list[int | None]:
        """None for a cell that is empty or unclear."""
        try:
            return self._iso_column(cells)
        except (ValueError, TypeError, OverflowError):
            return list(map(self.cell, cells))

    def _iso_column(self, cells: list[Any]) -> list[int | None]:
        """Most columns are in ISO form throughout, which the standard library reads several times faster."""
        moments = map(datetime.fromisoformat, cells)
        if self._zone is UTC:
            seconds = [int(one.timestamp() if one.tzinfo else (one - _EPOCH).total_seconds()) for one in moments]
        else:
            seconds = [int(one.replace(tzinfo=one.tzinfo or self._zone).timestamp()) for one in moments]
        if min(seconds) < EARLIEST_SECONDS or max(seconds) >= LATEST_SECONDS:
            raise ValueError("out of range")
        return list(seconds)

    def cell(self, cell: Any) -> int | None:
        text = str(cell)
        if cell is None or len(text) > LONGEST_CELL:
            return None
        try:
            seconds = self._seconds(text)
        except (ValueError, OverflowError):
            return None
        return seconds if seconds is not None and EARLIEST_SECONDS <= seconds < LATEST_SECONDS else None

    def _seconds(self, text: str) -> int | None:
        if ":" in text:
            before, clock, half, after = CLOCK.split(text, 1)
            since_midnight = _since_midnight(clock, half)
        elif _NUMBER.fullmatch(number := text.strip("\"' ")):
            return self._from_number(float(number.replace(",", ".")))
        elif text[8:9] == "T" and text[:8].isdecimal():  # 20260301T093000Z
            return self._iso_column([text])[0]
        else:
            before, after, since_midnight = text, "", 0
        if (day := _day(before, after, self._order, self._zone)) is None:
            return None
        midnight, start = day
        return int((midnight + since_midnight * _SECOND).timestamp()) if start is None else start + since_midnight

    def _from_number(self, number: float) -> int | None:
        if number < 100_000:  # a spreadsheet's count of days
            moment = _EPOCH + round((number - SPREADSHEET_1970) * DAY) * _SECOND
            return int(moment.replace(tzinfo=self._zone).timestamp())
        if number < 100_000_000:  # 20260301
            return int(datetime.fromisoformat(f"{number:.0f}").replace(tzinfo=self._zone).timestamp())
        while LATEST_SECONDS <= number < LATEST_SECONDS * 10**9:  # milliseconds, microseconds or nanoseconds
            number /= 1000
        return int(number)


def possible_orders(cells: Iterable[Any]) -> set[str]:
    """What dates like 01/03/2026 say of their order: `dmy` or `mdy` if one has a day past 12, `either` if in doubt."""
    orders = set()
    for first, separator, second, _ in set(_YEAR_LAST_LINE.findall("\n".join(map(str, cells)))):
        if int(second) > MONTHS >= int(first):
            orders.add("mdy")
        elif int(first) > MONTHS >= int(second) or separator == ".":
            orders.add("dmy" if int(first) > MONTHS else "dotted")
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


@lru_cache(maxsize=1 << 17)
def _since_midnight(clock: str, half: str | None) -> int:
    hour, minute, second = map(int, f"{clock}:0".split(":")[:3])
    if hour > 24 or minute > 59 or second > 60:
        raise ValueError(clock)
    if half and hour <= 12:
        hour = hour % 12 + (12 if "p" in half.lower() else 0)
    return hour * HOUR + minute * MINUTE + second


@lru_cache(maxsize=1 << 15)
def _day(before: str, after: str, order: str | None, usual: tzinfo) -> tuple[datetime, int | None] | None:
    """A day's midnight, from what stands before and after the time, and its seconds unless clocks change that day."""
    after = re.sub(r"\([^()]*\)$|\[[^\[\]]*\]$", "", after.strip("\"' "))  # a zone's long name, as JavaScript adds
    zone: tzinfo | None = usual
    if (named := _ZONE.search(after)) and not _is_month(named[0]):
        zone, after = find_zone(named[0].strip(), usual), after.replace(named[0], "", 1)
    words = re.sub(r"(?<=\d)T |\bat\b|·", " ", before.strip("\"' ") + " " + after)
    try:
        day = _calendar_day(_WEEKDAY.sub("", words.strip(" ,-")), order)
    except (ValueError, ArithmeticError):
        return None
    if day is None or zone is None:
        return None
    midnight = datetime(day.year, day.month, day.day, tzinfo=zone)
    is_steady = midnight.utcoffset() == (midnight + timedelta(days=1)).utcoffset()
    return midnight, int(midnight.timestamp()) if is_steady else None


def _is_month(word: str) -> bool:
    return word[:3] in ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")


def _calendar_day(words: str, order: str | None) -> date | None:
    if found := _YEAR_FIRST.fullmatch(words):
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
