"""When posts were written, as the seconds that charts and time buckets use."""

import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from moodwire.posts import LATEST_SECONDS, TIME_FIELD, Posts, fold
from moodwire.times import X_TIME, iso_time

NAMES = ("createdat", "created", "tweetcreated", "createdutc", "timestamp", "datetime", "date", "postedat", "time")
EARLIEST_SECONDS = 315_532_800  # 1980
SPREADSHEET_1970, DAY = 25_569, 86_400
MONTHS = 12
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d\d(?:\d\d)?\b")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")
_HAS_DAY = re.compile(r"\d{4}([/.-])\d\d?\1\d|[A-Za-z]{3}.*\d{4}|\d-[A-Za-z]{3}-\d\d")


@dataclass
class Dates:
    order: str | None = None
    """`dmy` or `mdy`, if it is known."""
    one_source: bool = True
    """Whether the posts come from one source, so that one date can settle the order of the others."""
    note: Callable[[str], None] = lambda text: None

    def apply(self, posts: Posts) -> Posts:
        """The posts, with TIME_FIELD if they have a column of dates. A time that a post has already is kept."""
        given = posts.columns.get(TIME_FIELD)
        if given and all(given):
            return posts
        folded = {fold(name): name for name in posts.columns}
        name = next((folded[usual] for usual in NAMES if usual in folded), None)
        if name is None or not any(times := self._read(name, posts.columns[name])):
            return posts
        if given:
            times = [own or read for own, read in zip(given, times, strict=True)]
        return Posts(posts.columns | {TIME_FIELD: times})

    def _read(self, name: str, column: list[Any]) -> list[int | None]:
        distinct = set(column)
        if self.one_source and not self.order:
            self.order = _evident_order(distinct)
        seconds = {cell: _seconds(cell, self.order) for cell in distinct}
        if unread := [str(cell) for cell, found in seconds.items() if found is None and cell]:
            cure = "Give --date-order dmy or mdy" if _YEAR_LAST.match(unread[0]) else "Write them like 2026-03-01 09:30"
            self.note(f"Some dates in {name!r} are unclear, so charts use those posts' arrival. {cure}.")
        return list(map(seconds.__getitem__, column))


def _evident_order(cells: Iterable[Any]) -> str | None:
    """A number past 12 can only be the day."""
    dates = list(filter(None, map(_YEAR_LAST.match, map(str, cells))))
    orders = [order for order, day in (("dmy", 1), ("mdy", 3)) if any(int(date[day]) > MONTHS for date in dates)]
    return orders[0] if len(orders) == 1 else None


def _seconds(cell: Any, order: str | None) -> int | None:
    text = str(cell).strip()
    try:
        if _SERIAL.fullmatch(text):
            seconds: float = round((float(text.replace(",", ".")) - SPREADSHEET_1970) * DAY)
        elif len(text) > 8 and text.replace(".", "", 1).isdecimal():
            seconds = float(text) / 1000 ** ((len(text.partition(".")[0]) - 9) // 3)
        else:
            moment = _moment(text, order)
            seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError, Warning):
        return None
    return int(seconds) if EARLIEST_SECONDS <= seconds < LATEST_SECONDS else None


def _moment(text: str, order: str | None) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if X_TIME.fullmatch(text):
            return datetime.fromisoformat(iso_time(text) or "")
    from dateutil.parser import parse

    year_last = _YEAR_LAST.match(text)
    if len(text) > 60 or not (year_last or _HAS_DAY.search(text)) or (year_last and year_last[2] != "." and not order):
        raise ValueError(text)
    with warnings.catch_warnings(action="error"):  # a zone that dateutil does not know
        found: datetime = parse(text, dayfirst=bool(year_last) and order != "mdy", default=datetime(1970, 1, 1))
    return found
