"""When a file's posts were written, as the seconds that charts and time buckets use."""

import re
import warnings
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from moodwire.posts import LATEST_SECONDS, TIME_FIELD, Posts
from moodwire.producer.files.names import fold
from moodwire.producer.tally import Tally
from moodwire.wire.payloads.common import X_TIME, iso_time

NAMES = ("createdat", "created", "tweetcreated", "createdutc", "timestamp", "datetime", "date", "postedat", "time")
EARLIEST_SECONDS = 315_532_800  # 1980
SPREADSHEET_1970, DAY = 25_569, 86_400
MONTHS = 12
_YEAR_LAST = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d\d(?:\d\d)?\b")
_SERIAL = re.compile(r"\d{5}(?:[.,]\d+)?")
_HAS_DAY = re.compile(r"\d{4}([/.-])\d\d?\1\d|[A-Za-z]{3}.*\d{4}|\d-[A-Za-z]{3}-\d\d")


def dated(batches: Iterable[Posts], order: str | None, tally: Tally) -> Iterator[Posts]:
    """The posts, with TIME_FIELD if they have a column of dates. `order` is `dmy` or `mdy`, if it is known."""
    for posts in batches:
        folded = {fold(name): name for name in posts.columns}
        name = next((folded[usual] for usual in NAMES if usual in folded), None)
        if name and TIME_FIELD not in posts.columns:
            column = posts.columns[name]
            distinct = set(column)
            order = order or _evident_order(distinct)
            seconds = {cell: _seconds(cell, order) for cell in distinct}
            if unread := [str(cell) for cell, found in seconds.items() if found is None and cell]:
                cure = (
                    "Give --date-order dmy or mdy"
                    if _YEAR_LAST.match(unread[0])
                    else "Write them like 2026-03-01 09:30"
                )
                tally.note(f"Some dates in {name!r} are unclear, so charts use those posts' arrival. {cure}.")
            if any(seconds.values()):
                posts.columns[TIME_FIELD] = list(map(seconds.__getitem__, column))
        yield posts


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
