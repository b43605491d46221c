"""When posts were written, as the seconds that charts and counts use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from typing import Any

from moodwire.admission.date_columns import Columns, choose_dates, joined, judged
from moodwire.admission.date_spellings import DateReader, possible_orders
from moodwire.posts import TIME_FIELD, Posts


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
