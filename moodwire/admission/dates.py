"""When posts were written: finds their column of dates, by name and by content, and reads it as seconds."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from functools import partial
from itertools import islice
from typing import Any

from moodwire.admission.date_spellings import DateReader, find_zone, possible_orders, without_words
from moodwire.admission.names import shortened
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
_OF_TIME = re.compile(r"date|time|creat|publish|modified|posted|submitted|written|\b(at|sent|day|ts|utc|epoch|when)\b")
_OF_LATER = re.compile(r"updat|edit|modif|index|repl|respon")
_OF_SOMETHING_ELSE = re.compile(
    r"\b(user(?! comment| review)|author|account|profile|member|birth|dob|join|collect|scrap|retriev|crawl|fetch)"
    r"|\b(export|expir|due|releas)"
    r"|\b(text|id|truth|version)$"
)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?([.,]\d+)?(\s?[AaPp]\.?[Mm]\.?)?")
_UNIX_TIME = re.compile(r"\d{9,}(\.\d+)?")
_WRITTEN_DATE = re.compile(r"\d[/. -]\w+[/., -]+\d|[a-z] \d|\d年")
_AGE = re.compile(
    r"(\w+ )?\w+ \w+ (ago|(yang )?lalu|atrás|fa|назад)|(hace|há|il y a|vor|منذ|قبل)( \w+){1,2}|\d+ ?\w{1,3}前|\d+\w ago"
)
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
    _is_worded: bool = False
    _unread: dict[str, tuple[int, str]] = field(default_factory=dict)
    """By column: how many dates could not be read, and the first of them."""

    def apply(self, posts: Posts) -> Posts:
        """The posts, with TIME_FIELD if they have a column of dates. A time that a post has already is kept."""
        given = posts.columns.get(TIME_FIELD)
        if (given and all(given)) or not (cells := self._cells(posts.columns)):
            return posts
        self._learn_order(cells)
        times = DateReader(self.order, self.zone).column(cells)
        if None in times:
            self._count_unread([cell for cell, time in zip(cells, times, strict=True) if cell and time is None])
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
            self._chosen, self._is_worded = chosen, _is_worded(judged(columns[chosen[0]]), self.zone)
            self.note(f"date from {' and '.join(map(repr, chosen))}")
        parts = [columns[name] for name in chosen if name in columns]
        if self._is_worded:
            parts[0] = list(map(without_words, parts[0]))
        if len(parts) == 1:
            return parts[0]
        return [day and joined(day, *rest) for day, *rest in zip(*parts, strict=True)]

    def _count_unread(self, cells: list[Any]) -> None:
        if cells:
            count, first = self._unread.get(self._chosen[0], (0, str(cells[0])))
            self._unread[self._chosen[0]] = count + len(cells), first

    def note_unread(self) -> None:
        """Says how many dates could not be read. For the end of a source."""
        for name, (count, first) in self._unread.items():
            is_order = possible_orders([first]) & {"either"}
            cure = "give --date-order dmy or mdy" if is_order else "write them like 2026-03-01 09:30+01:00"
            self.note(
                f"{count:,} of the dates in {name!r} could not be read, as in {shortened(first)}, so those posts have "
                f"no date of their own; {cure}"
            )


def choose_dates(columns: Columns, given: str | None, zone: tzinfo, by_content: bool = True) -> list[str]:
    """The column of dates, followed by those of the time and the zone if the dates lack them.

    Without `by_content`, only a column whose name speaks of time is considered.
    """
    names = find_names(columns, given) if given else _likely(columns, by_content)
    name = next((name for name in names if _holds_dates(name, columns[name], zone)), None)
    if name is None:  # a column that should hold dates is still taken, so that the summary says what is wrong
        return [name for name in names if any(columns[name]) and (given or _should_hold_dates(name, columns[name]))][:1]
    cells, chosen = judged(columns[name]), [name]
    if all(map(_UNIX_TIME.fullmatch, cells)):
        return chosen
    if all(map(_lacks_clock, cells)):
        chosen += _first(columns, _TIME_NAME, _is_clock)
    if all(map(_ends_without_zone, judged(columns[chosen[-1]]))):
        chosen += _first(columns, _ZONE_NAME, lambda cell: find_zone(cell, zone) is not None)
    return chosen


def date_names(names: Iterable[str]) -> list[str]:
    """The names that speak of a time which could be a post's."""
    return [name for name in names if _OF_TIME.search(words_of(name)) and _may_date_post(name)]


def _may_date_post(name: str) -> bool:
    return name != TIME_FIELD and not _OF_SOMETHING_ELSE.search(words_of(name))


def _likely(columns: Columns, by_content: bool) -> list[str]:
    names = list(filter(_may_date_post, columns)) if by_content else date_names(columns)
    return sorted(names, key=partial(_preference, columns))


def _should_hold_dates(name: str, column: list[Any]) -> bool:
    """Whether a column has a date's name, or ages such as "2 days ago", from which no date follows."""
    cells = judged(column)
    is_named = _name_rank(name) < len(USUAL_NAMES) or "date" in words_of(name).split()
    return is_named or sum(bool(_AGE.fullmatch(cell)) for cell in cells) > len(cells) / 2


def _is_worded(cells: list[str], zone: tzinfo) -> bool:
    """Whether the cells are dates only without some words that they all share, as in "Written March 13, 2026"."""
    if _are_dates(cells[:3], zone) or any(cell.startswith(("{", "[")) for cell in cells):
        return False
    dates = list(map(without_words, cells))
    around = [set(cell.replace(date, " ").lower().split()) for cell, date in zip(cells, dates, strict=True)]
    return bool(around and set.intersection(*around)) and _are_dates(dates, zone)


def _are_dates(cells: list[str], zone: tzinfo, fitting: Callable[[str], object] = bool) -> bool:
    """Whether most cells are dates, in either order of day and month, and fit."""
    readers = [DateReader(order, zone) for order in ("dmy", "mdy")]
    return sum(any(reader.cell(cell) for reader in readers) for cell in filter(fitting, cells)) > len(cells) / 2


def _holds_dates(name: str, column: list[Any], zone: tzinfo) -> bool:
    """Any number could be read as a date, so numbers count only under a name that speaks of time."""
    cells = judged(column)
    fitting = bool if _OF_TIME.search(words_of(name)) else _WRITTEN_DATE.search
    return _are_dates(cells, zone, fitting) or (any(map(fitting, cells)) and _is_worded(cells, zone))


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
