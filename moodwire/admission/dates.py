"""When posts were written: finds their column of dates, by name and by content, and reads it as seconds."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import partial
from itertools import islice
from typing import Any

from moodwire.admission.date_spellings import DateReader, find_zone, possible_orders
from moodwire.posts import TIME_FIELD, Posts, find_names, fold, words_of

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


@dataclass
class Dates:
    order: str | None = None
    """`dmy` or `mdy`, if it is known."""
    zone: tzinfo = UTC
    """For the dates that name none."""
    column: str | None = None
    """The column of dates, if the user named it."""
    one_source: bool = True
    """Whether the posts come from one source. Then one date can settle the order of the others, and a column with an
    unusual name can be known by its content."""
    note: Callable[[str], None] = lambda text: None
    _chosen: list[str] = field(default_factory=list)
    _orders: set[str] = field(default_factory=set)

    def apply(self, posts: Posts) -> Posts:
        """The posts, with TIME_FIELD if they have a column of dates. A time that a post has already is kept."""
        given = posts.columns.get(TIME_FIELD)
        if (given and all(given)) or not (cells := self._cells(posts.columns)):
            return posts
        self._learn_order(cells)
        times = DateReader(self.order, self.zone).column(cells)
        if None in times:
            self._note_unclear([cell for cell, time in zip(cells, times, strict=True) if cell and time is None])
        if given:
            times = [own or read for own, read in zip(given, times, strict=True)]
        return posts.with_columns(posts.columns | {TIME_FIELD: times}) if any(times) else posts

    def awaits_order(self, columns: Columns) -> bool:
        """Whether the dates so far, with these, are like 01/03/2026 and could have their day first or second."""
        if self.order is None and TIME_FIELD not in columns:
            self._learn_order(self._cells(columns))
        return self.order is None and bool(self._orders - {"dotted"})

    @property
    def doubt(self) -> str | None:
        """Why the order is unclear, if some date depends on it."""
        if self.order or "either" not in self._orders:
            return None
        if {"dmy", "mdy"} <= self._orders:
            return f"{self._chosen[0]!r} has dates with the day first and dates with the month first"
        return f"the dates in {self._chosen[0]!r} could have the day or the month first"

    def _learn_order(self, cells: list[Any]) -> None:
        if self.one_source and self.order is None and possible_orders(judged(cells)):
            self._orders |= possible_orders(cells)
            if len(evident := self._orders & {"dmy", "mdy"}) == 1:
                self.order = evident.pop()

    def _cells(self, columns: Columns) -> list[Any]:
        """Each post's date, joined with its time and zone where those have columns of their own."""
        chosen = self._chosen
        if not (self.one_source and chosen and chosen[0] in columns):
            if not (chosen := choose_dates(columns, self.column, self.zone, by_content=self.one_source)):
                return []
            self._chosen = chosen
            self.note(f"date from {' and '.join(map(repr, chosen))}")
        parts = [columns[name] for name in chosen if name in columns]
        if len(parts) == 1:
            return parts[0]
        return [day and joined(day, *rest) for day, *rest in zip(*parts, strict=True)]

    def _note_unclear(self, cells: list[Any]) -> None:
        if cells:
            is_order = possible_orders(cells[:1]) & {"either"}
            cure = "give --date-order dmy or mdy" if is_order else "write them like 2026-03-01 09:30+01:00"
            self.note(f"some dates in {self._chosen[0]!r} are unclear, so those posts count at their arrival; {cure}")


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
