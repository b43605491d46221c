"""Finds the columns that say when posts were written, by their names and their content."""

import re
from collections.abc import Callable, Mapping
from datetime import tzinfo
from functools import partial
from itertools import islice
from typing import Any

from moodwire.admission.date_spellings import DateReader, find_zone, possible_orders
from moodwire.posts import TIME_FIELD, find_names, fold, words_of

Columns = Mapping[str, list[Any]]

USUAL_NAMES = (
    "createdat",
    "createdutc",
    "created",
    "tweetcreated",
    "timestamp",
    "datetime",
    "date",
    "postedat",
    "time",
)
"""Folded, the surest first."""
JUDGED_CELLS = 20

_OF_WRITING = re.compile(r"creat|publish|post|tweet|review|comment|sent|submit|writ")
_OF_TIME = re.compile(r"date|time|creat|publish|posted|submitted|written|\b(at|sent|day|ts|utc|epoch|when)\b")
_OF_LATER = re.compile(r"updat|edit|modif|index|repl|respon")
_OF_SOMETHING_ELSE = re.compile(
    r"\b(user|author|account|profile|member|birth|dob|join|collect|scrap|retriev|crawl|fetch|export|expir|due|releas)"
    r"|\b(text|id|truth|version)$"
)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?([.,]\d+)?(\s?[AaPp]\.?[Mm]\.?)?")
_UNIX_TIME = re.compile(r"\d{9,}(\.\d+)?")
_WRITTEN_DATE = re.compile(r"\d[/. -]\w+[/., -]+\d|[a-z] \d")
_TIME_NAME = re.compile(r".*(time|hour|hora|heure|zeit).*")
_ZONE_NAME = re.compile(r"(time)?zone|tz|(utc|tz|timezone)?offset")


def choose_dates(columns: Columns, given: str | None, zone: tzinfo, by_content: bool = True) -> list[str]:
    """The column of dates, followed by those of the time and the zone if the dates lack them.

    Without `by_content`, only a column whose name speaks of time is considered.
    """
    names = find_names(columns, given) if given else _likely(columns, by_content)
    name = next((name for name in names if _holds_dates(name, columns[name], zone)), None)
    if name is None:  # a column that should hold dates is still taken, so that the summary says what is wrong
        return [name for name in names[:1] if any(columns[name]) and (given or _name_rank(name) < len(USUAL_NAMES))]
    cells, chosen = judged(columns[name]), [name]
    if all(map(_UNIX_TIME.fullmatch, cells)):
        return chosen
    if all(map(_lacks_clock, cells)):
        chosen += _first(columns, _TIME_NAME, _is_clock)
    if all(map(_ends_without_zone, judged(columns[chosen[-1]]))):
        chosen += _first(columns, _ZONE_NAME, lambda cell: find_zone(cell, zone) is not None)
    return chosen


def _likely(columns: Columns, by_content: bool) -> list[str]:
    names = [name for name in columns if name != TIME_FIELD and not _OF_SOMETHING_ELSE.search(words_of(name))]
    named = names if by_content else [name for name in names if _OF_TIME.search(words_of(name))]
    return sorted(named, key=partial(_preference, columns))


def _holds_dates(name: str, column: list[Any], zone: tzinfo) -> bool:
    """Any number could be read as a date, so numbers count only under a name that speaks of time."""
    cells = judged(column)
    likely = cells if _OF_TIME.search(words_of(name)) else filter(_WRITTEN_DATE.search, cells)
    readers = [DateReader(order, zone) for order in ("dmy", "mdy")]
    return sum(any(reader.cell(cell) for reader in readers) for cell in likely) > len(cells) / 2


def _ends_without_zone(time: str) -> bool:
    return bool(re.search(rf"{_CLOCK.pattern}\W*$", time) and not re.search(r"[+-]\d\d:\d\d$", time))


def _preference(columns: Columns, name: str) -> tuple[bool, bool, int]:
    """Among the columns that are named for when a post was written, one with a doubtful order comes last."""
    rank = _name_rank(name)
    is_apt = rank <= len(USUAL_NAMES)
    return not is_apt, is_apt and "either" in possible_orders(judged(columns[name])), rank


def _name_rank(name: str) -> int:
    """Lower for a name that more surely says when a post was written."""
    if (leaf := fold(name.rpartition(".")[2])) in USUAL_NAMES:
        return USUAL_NAMES.index(leaf)
    words = words_of(name)
    if _OF_LATER.search(words):
        return len(USUAL_NAMES) + 2
    return len(USUAL_NAMES) if _OF_WRITING.search(words) else len(USUAL_NAMES) + 1


def judged(column: list[Any]) -> list[str]:
    """The cells by which a column is judged."""
    return [str(cell).strip() for cell in islice(filter(None, column), JUDGED_CELLS)]


def _first(columns: Columns, names: re.Pattern[str], fits: Callable[[str], bool]) -> list[str]:
    """The first column with such a name and such cells, if there is one."""
    for name, column in columns.items():
        if names.fullmatch(fold(name)) and (cells := judged(column)) and all(map(fits, cells)):
            return [name]
    return []


def _is_clock(cell: str) -> bool:
    return _CLOCK.match(cell) is not None


def _lacks_clock(cell: str) -> bool:
    return ":" not in _without_midnight(cell)


def _without_midnight(day: str) -> str:
    """A spreadsheet or a database gives a bare date the time 00:00."""
    return re.sub(r"[T ]0?0:00(:00(\.0+)?)?$", "", day) if ":" in day else day


def joined(day: Any, *rest: Any) -> str:
    """A date with its time or zone, or both, from other columns."""
    text = " ".join(map(str, filter(None, rest)))
    return f"{_without_midnight(str(day)) if _is_clock(text) else day} {text}"
