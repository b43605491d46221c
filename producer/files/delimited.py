"""CSV and its relatives: a header, then rows of cells between commas, semicolons, tabs or bars."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from moodwire.posts import MAX_POST_BYTES
from moodwire.producer.files.header import Header, find_header
from moodwire.producer.files.lines import BLOCK_LINES
from moodwire.producer.reading import Block, Reading, Table

TOTAL = re.compile(r"\s*(?:grand |sub-?)?totals?:?[\W\d]*", re.IGNORECASE)
"""The cells of a spreadsheet's row of sums."""

QUOTE = '"'


def read(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    header, rest = find_header(blocks, reading)
    return read_under(header, rest, blocks, reading)


def read_under(header: Header, first: Block, blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    names = header.names()
    roles = reading.start_table(header.sample(first.lines)).roles
    grid = Grid(header, names.index(roles.bodies[0]), reading)
    for records in Splitter(header, reading).records(reading.paced(chain([first], blocks))):
        for part in records.batches(BLOCK_LINES):
            columns, lines, numbers = grid.columns(part)
            if lines:
                named = dict(zip(names, map(header.unguarded, columns), strict=True))
                yield reading.mapped(Table(named, lines), numbers)


class Grid:
    """Fits records to the header's width, and numbers the rows."""

    def __init__(self, header: Header, text_position: int, reading: Reading) -> None:
        self._header = header
        self._width = len(header.cells)
        self._text = text_position
        self._reading = reading
        self._count = 0

    def columns(self, records: "Records") -> tuple[list[list[Any]], Sequence[int], Sequence[int]]:
        """The columns, and each row's line and number."""
        columns = self._transposed(records)
        if columns and not self._may_skip_some(columns[self._text]):
            self._count += len(records.lines)
            return columns, records.lines, range(self._count - len(records.lines) + 1, self._count + 1)
        rows, lines, numbers = [], [], []
        for cells, line in zip(records.rows(), records.lines, strict=True):
            if cells is not None and (kind := self._skipped_as(cells)):
                self._reading.tally.skip(kind)
                continue
            self._count += 1
            if cells and (row := self._fitted(cells, line, records.unended and line == records.lines[-1])):
                rows.append(row)
                lines.append(line)
                numbers.append(self._count)
        return list(map(list, zip(*rows, strict=True))), lines, numbers

    def _transposed(self, records: "Records") -> list[list[Any]] | None:
        """The columns, if all the rows have the header's width."""
        if set(records.widths) != {self._width}:
            return None
        return [records.cells[position :: self._width] for position in range(self._width)]

    def _may_skip_some(self, texts: list[str]) -> bool:
        return not all(texts) or any(map(str.isspace, texts)) or self._header.cells[self._text] in texts

    def _skipped_as(self, cells: list[str]) -> str | None:
        if not any(map(str.strip, cells)):
            return "blank"
        if TOTAL.fullmatch("\n".join(cells)) and not "".join(cells[self._text : self._text + 1]).strip():
            return "total"
        return "header" if self._width > 1 and cells == self._header.cells else None

    def _fitted(self, cells: list[str], line: int, unended: bool) -> Sequence[str | None] | None:
        missing = self._width - len(cells)
        if missing > 0 and unended:
            self._reading.reject(line, f"cut off after {len(cells)} of {self._width} cells")
            return None
        if not any(map(str.strip, cells[self._width :])):
            return [*cells[: self._width], *[None] * missing]
        if self._width == 1:
            return [self._header.separator.join(cells)]
        self._reading.reject(
            line,
            f"{len(cells)} cells under a header of {self._width}; "
            f"name each column, or put quotes around a text that holds {self._header.separator!r}",
        )
        return None


class Records(NamedTuple):
    cells: list[str]
    """Those of all the records in turn. A list for each record would keep the garbage collector busy."""
    widths: list[int | None]
    """How many cells each record has, or None for one that was rejected."""
    lines: list[int]
    """The line on which each record starts."""
    unended: bool
    """Whether the file stops in the last of these records with no line end."""

    def rows(self) -> Iterator[list[str] | None]:
        remaining = iter(self.cells)
        return (None if width is None else list(islice(remaining, width)) for width in self.widths)

    def batches(self, size: int) -> Iterator["Records"]:
        """An unclosed quote holds back many blocks, which then come all at once."""
        if len(self.lines) <= size:
            yield self
            return
        remaining = iter(self.cells)
        for start in range(0, len(self.lines), size):
            widths, is_last = self.widths[start : start + size], start + size >= len(self.lines)
            cells = list(islice(remaining, sum(filter(None, widths))))
            yield Records(cells, widths, self.lines[start : start + size], self.unended and is_last)


class Splitter:
    """Splits lines into records, so that a stray quote costs its own line and no other."""

    def __init__(self, header: Header, reading: Reading) -> None:
        self._header = header
        self._reading = reading
        self._warned = False
        self._waiting: list[str] = []
        """Lines that are not split yet. Between blocks, they are those of a quoted cell that is still open."""
        self._first = 0
        """The number of the first waiting line."""

    def records(self, blocks: Iterable[Block]) -> Iterator[Records]:
        for block in blocks:
            if block.first != self._first + len(self._waiting):  # an overlong line was dropped here
                yield self._split(final=True)
                self._first = block.first
            lines = block.texts
            stays_open = bool(self._waiting) and not any(QUOTE in line for line in lines)
            self._waiting += lines
            if not (stays_open and _could_be_one_post(self._waiting)):
                yield self._split(final=False)
        yield self._split(final=True)

    def _split(self, final: bool) -> Records:
        """Splits the waiting lines. Unless this is `final`, those of an open quoted cell go on waiting."""
        lines, first = self._waiting, self._first
        cells: list[str] = []
        widths: list[int | None] = []
        starts: list[int] = []
        used = 0
        while used < len(lines):
            offset, reader = used, self._reader(islice(lines, used, None))
            try:
                for record in reader:
                    cells += record
                    widths.append(len(record))
                    starts.append(first + used)
                    end = offset + reader.line_num
                    if end - used > 2:
                        self._warn_if_swallowed(lines[used:end], first + used)
                    used = end
            except csv.Error as error:
                if "end of data" in str(error) and not final and _could_be_one_post(lines[used:]):
                    break
                # The line on which the reader gave up may start a sound record. Those before it are read one by one,
                # as starting again from each of them would take quadratic time.
                stop = max(used + 1, offset + reader.line_num - 1)
                for alone in (self._alone(lines[row], first + row) for row in range(used, stop)):
                    cells += alone or ()
                    widths.append(None if alone is None else len(alone))
                starts += range(first + used, first + stop)
                used = stop
        self._waiting, self._first = lines[used:], first + used
        return Records(cells, widths, starts, unended=used > 0 and not lines[used - 1].endswith("\n"))

    def _reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self._header.separator, skipinitialspace=self._header.spaced, strict=True)

    def _alone(self, line: str, number: int) -> list[str] | None:
        try:
            record: list[str] = next(self._reader([line]))
        except csv.Error:
            # Whoever typed the line, or wrote tabs with no quoting, meant its quotes as part of the text.
            separator, width = self._header.separator, len(self._header.cells)
            record = line.rstrip("\r\n").split(separator)
            paired = separator == "\t" or all(cell.count(QUOTE) % 2 == 0 for cell in record)
            if not paired or (len(record) != width and width > 1):
                self._reading.reject(number, 'a quote is unclosed or out of place; write "" for one inside a cell')
                return None
        return record

    def _warn_if_swallowed(self, lines: list[str], first: int) -> None:
        """Two stray quotes turn the rows between them into one valid cell, so this can only be a warning."""
        if not self._warned and len(self._header.cells) > 1 and all(map(self._looks_like_row, lines)):
            self._warned = True
            self._reading.note(
                f"lines {first} to {first + len(lines) - 1} are read as one row because of a quoted cell; "
                f"if they are separate rows, close the quote on line {first}"
            )

    def _looks_like_row(self, line: str) -> bool:
        """A row has enough cells, and an id, a label or some other single word at one end."""
        cells = line.split(self._header.separator)
        return len(cells) >= len(self._header.cells) and 1 in (len(cells[0].split()), len(cells[-1].split()))


def _could_be_one_post(lines: list[str]) -> bool:
    return sum(map(len, lines)) <= MAX_POST_BYTES
