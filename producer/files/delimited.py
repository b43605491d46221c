"""CSV and its relatives: a header, then rows of cells between commas, semicolons, tabs or bars."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from moodwire.producer.files.cells import Records, Splitter
from moodwire.producer.files.fields import Fields
from moodwire.producer.files.header import Header
from moodwire.producer.files.header_search import find_header
from moodwire.producer.files.lines import BLOCK_LINES
from moodwire.producer.reading import Block, Reading, Table

TOTAL = re.compile(r"\s*(?:grand |sub-?)?totals?:?[\W\d]*", re.IGNORECASE)
"""The cells of a spreadsheet's row of sums."""


def read(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    header, rest = find_header(blocks, reading)
    return read_under(header, rest, blocks, reading)


def read_under(header: Header, first: Block, blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    names = header.names()
    fields = Fields(reading, header.sample(first.lines))
    grid = Grid(header, names.index(fields.roles.bodies[0]), reading)
    for records in Splitter(header, reading).records(reading.paced(chain([first], blocks))):
        for part in records.batches(BLOCK_LINES):
            columns, lines, numbers = grid.columns(part)
            if lines:
                named = dict(zip(names, map(header.unguarded, columns), strict=True))
                yield fields.posts(Table(named, lines), numbers)


class Grid:
    """Fits records to the header's width, and numbers the rows."""

    def __init__(self, header: Header, text_position: int, reading: Reading) -> None:
        self._header = header
        self._width = len(header.cells)
        self._text = text_position
        self._reading = reading
        self._count = 0

    def columns(self, records: Records) -> tuple[list[list[Any]], Sequence[int], Sequence[int]]:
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

    def _transposed(self, records: Records) -> list[list[Any]] | None:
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
            f"put quotes around a text that holds {self._header.separator!r}",
        )
        return None
