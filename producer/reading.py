"""What the steps of reading one source share: its lines, its rows, and the account of what became of them."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, starmap
from typing import Any, NamedTuple, Self

from moodwire.admission.admit import Admission
from moodwire.admission.mapper import Mapper
from moodwire.admission.nested import Record
from moodwire.admission.text_column import DELETED
from moodwire.errors import SourceError, UsageError
from moodwire.posts import NUMBERED_FIELD, Posts
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Rejection, Tally
from moodwire.spool import Spool

HOPELESS = 1000
"""A file is given up once this many lines are rejected before its first post."""

JUDGED_IDS = 20

_ROUNDED_ID = re.compile(r"\d[.,]\d+[eE]\+?\d\d|\d{14,17}000(\.0)?")

log = logging.getLogger("moodwire")


class Block(NamedTuple):
    """Consecutive lines in UTF-8, each with its line end."""

    first: int
    lines: list[bytes]

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + len(self.lines))

    @property
    def texts(self) -> list[str]:
        return list(map(bytes.decode, self.lines))

    def joined(self, later: "Block") -> "Block":
        return Block(self.first, self.lines + later.lines) if self.lines else later

    def after(self, count: int) -> Self:
        return type(self)(self.first + count, self.lines[count:])


class Table(NamedTuple):
    """Columns of equal length, and the line on which each row starts."""

    columns: dict[str, list[Any]]
    lines: Sequence[int]

    @classmethod
    def from_rows(cls, names: Sequence[str], rows: Sequence[Sequence[Any]], lines: Sequence[int]) -> Self:
        return cls(dict(zip(names, map(list, zip(*rows, strict=True)), strict=True)), lines)

    def take(self, rows: Sequence[int]) -> Self:
        columns = {name: [column[row] for row in rows] for name, column in self.columns.items()}
        return type(self)(columns, [self.lines[row] for row in rows])


@dataclass
class Reading:
    """One pass over one source."""

    name: str
    options: SourceOptions
    tally: Tally
    posts: int = 0
    filtered: int = 0
    rejected: int = 0
    in_items: bool = False
    """Whether what is numbered is an array's items or a folder's files, and not lines."""
    is_piped: bool = False
    first_rejection: Rejection | None = None
    mapper: Mapper | None = None
    """That of the table which is being read."""
    has_damage: bool = False
    """Whether any character has been replaced so far. Until then, no post needs looking at."""
    damaged: int = 0
    empty: int = 0

    @property
    def wanted(self) -> int | None:
        return None if self.options.limit is None else self.options.limit - self.posts

    def start_table(self, sample: list[Record] | None = None) -> Mapper:
        """Begins a file or sheet. Without a sample of all its columns, the caller teaches the mapper as it goes."""
        self.mapper = Mapper(self.options, self.name, self.note)
        if sample is not None:
            self.mapper.learn(sample)
            self.mapper.roles.require()
        return self.mapper

    def mapped(self, table: Table, numbers: Sequence[int]) -> Table:
        """The table's rows as posts. `numbers` stand in for the ids that are missing."""
        assert self.mapper
        fields = self.mapper.posts(*table)
        ids = id_columns(fields.pop("id", None), numbers)
        if _are_rounded(judged := ids["id"][:JUDGED_IDS]):
            self.note(
                f"a spreadsheet has rounded the ids, as in {judged[0]}, so different posts may share one; "
                "to keep them exact, use the original file or import that column as text"
            )
            ids[NUMBERED_FIELD] = [True] * len(numbers)
        return self._complete(Table(ids | fields, table.lines))

    def _complete(self, table: Table) -> Table:
        """Leaves out the rows with no text or a deleted one, and those with no label where one is needed."""
        texts, labelled = table.columns["text"], self.options.labelled
        truths = table.columns.get("truth", [None] * len(texts))
        # Comparing is quicker than hashing every text.
        if all(texts) and not any(marker in texts for marker in DELETED) and (not labelled or all(truths)):
            return table
        kept = []
        for row, line in enumerate(table.lines):
            if texts[row] is None:
                self.reject(line, "no text")
            elif texts[row] in DELETED:
                self.tally.skip("deleted")
            elif labelled and truths[row] is None:
                self.tally.skip("unlabelled")
            else:
                kept.append(row)
        return table.take(kept)

    @cached_property
    def admission(self) -> Admission:
        return self.options.admission(self.note)

    def admit(self, table: Table) -> Posts:
        """The rows that pass admission, up to the limit. Every row is counted."""
        posts, rejected, filtered = self.admission.admit(Posts(table.columns))
        for row, reason in rejected.items():
            self.reject(table.lines[row], reason)
        if self.wanted is not None:
            posts = posts[: self.wanted]
        if self.has_damage:
            self.damaged += sum("\ufffd" in text for text in posts.texts)
        if not all(posts.texts):
            self.empty += posts.texts.count("")
        self.posts += len(posts)
        self.tally.read += len(posts)
        self.filtered += filtered
        self.tally.filtered += filtered
        return posts

    def reject(self, line: int, reason: str) -> None:
        reason += f" (item {line})" if self.in_items else ""
        self.rejected += 1
        self.tally.reject(self.name, line, reason)
        if self.first_rejection is None or line < self.first_rejection.line:
            self.first_rejection = Rejection(self.name, line, reason)

    def note(self, text: str) -> None:
        self.tally.note(f"{self.name}: {text}")

    def note_flaws(self) -> None:
        """Says how many posts were taken although they lack something."""
        if self.damaged:
            self.note(f"{self.damaged:,} of the posts had damaged characters, which are replaced by \ufffd")
        if self.empty:
            self.note(f"{self.empty:,} of the posts have an empty text, so they are unknown")
        self.admission.dates.note_unread()

    def paced(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """Hands out no more lines than posts are wanted, so that little past the limit is judged or counted."""
        for block in blocks:
            while block.lines:
                # The more posts the filters have dropped, the more lines it takes to find those that are wanted.
                lines = block.lines if self.wanted is None else block.lines[: self.wanted + self.filtered]
                yield Block(block.first, lines)
                block = block.after(len(lines))
            if self.rejected >= HOPELESS:
                self.require_posts()

    def require_posts(self) -> None:
        if self.first_rejection and not (self.posts or self.filtered):
            _, line, reason = self.first_rejection
            raise SourceError(
                f"No post could be read from {self.name}. Line {line}: {reason}. "
                "Correct the file, or give --format if it was taken for another kind."
            )


def _are_rounded(ids: list[str]) -> bool:
    return (len(ids) > 1 or not ids[0].isdecimal()) and all(map(_ROUNDED_ID.fullmatch, ids))


def id_columns(ids: list[Any] | None, numbers: Sequence[int]) -> dict[str, list[Any]]:
    """The ids, with its number for a post that has none, and the mark that says so."""
    if ids is None:
        return {"id": list(map(str, numbers)), NUMBERED_FIELD: [True] * len(numbers)}
    if all(ids):
        return {"id": ids}
    filled = [own or str(number) for own, number in zip(ids, numbers, strict=True)]
    return {"id": filled, NUMBERED_FIELD: [not own for own in ids]}


def as_posts(found: Iterable[Table], reading: Reading) -> Iterator[Posts]:
    """What any reader finds, checked, filtered and counted, in batches that are never empty."""
    if reading.wanted == 0:
        return
    name = reading.name
    for table in _with_date_order(iter(found), reading) if reading.options.needs_dates else found:
        if posts := reading.admit(table):
            yield posts
        if reading.wanted == 0:
            break
    reading.name = name
    reading.note_flaws()
    reading.require_posts()


def _with_date_order(tables: Iterator[Table], reading: Reading) -> Iterator[Table]:
    """Holds posts back while dates like 01/03/2026 could have the day first or second, until a later date tells."""
    dates = reading.admission.dates
    for table in tables:
        if not dates.awaits_order(table.columns):
            yield table
            continue
        if reading.is_piped:
            warning = (
                "The posts of %s wait for a date that shows whether days come first. --date-order says so at once."
            )
            log.warning(warning, reading.name, extra={"event": "awaiting_date_order"})
        with Spool[tuple[dict[str, list[Any]], list[int]]]() as held:
            for later in chain([table], tables):
                held.append((later.columns, list(later.lines)))
                if not dates.awaits_order(later.columns):
                    break
            if dates.doubt:
                raise UsageError(f"In {reading.name}, {dates.doubt}. Say which with --date-order dmy or mdy.")
            yield from starmap(Table, held)
