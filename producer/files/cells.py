"""Splits delimited lines into records, so that a stray quote costs its own line and no other."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from moodwire.posts import MAX_POST_BYTES
from moodwire.producer.files.header import Header
from moodwire.producer.files.lines import MAX_LINE_BYTES, decoded
from moodwire.producer.files.reading import Block, Reading
from moodwire.producer.files.tidy import split_tidy

QUOTE = '"'


class Records(NamedTuple):
    cells: list[list[str] | None]
    """None for a record that was rejected."""
    lines: Sequence[int]
    unended: bool
    """Whether the file stops in the last of these records with no line end."""


class Columns(NamedTuple):
    """Records that all have the header's width."""

    columns: list[list[str]]
    lines: Sequence[int]


class Splitter:
    def __init__(self, header: Header, reading: Reading) -> None:
        self._header = header
        self._reading = reading
        self._warned = False
        # The csv module has only this process-wide limit, and its default is below the longest text.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))

    def records(self, blocks: Iterable[Block]) -> Iterator[Records | Columns]:
        held: list[str] = []  # the lines of a quoted cell that is still open
        first = size = 0
        for block in blocks:
            if held and block.first != first + len(held):  # an overlong line was dropped here
                yield self._split(held, first, final=True)[0]
                held = []
            if not held and (whole := self._all_at_once(block)):
                yield whole
                continue
            lines = decoded(block, self._reading)
            if held:
                held += lines
                size += sum(map(len, lines))
                if size <= MAX_POST_BYTES and not any(QUOTE in line for line in lines):
                    continue
                lines = held
            else:
                first = block.first
            records, used = self._split(lines, first, final=False)
            held, first = lines[used:], first + used
            size = sum(map(len, held))
            yield records
        if held:
            yield self._split(held, first, final=True)[0]

    def _all_at_once(self, block: Block) -> Columns | None:
        header = self._header
        tidy = None if header.spaced else split_tidy(b"".join(block.lines), header.separator, len(header.cells))
        return tidy and Columns(tidy.columns, self._starts(tidy.ends, block.lines, block.first))

    def _reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(lines, delimiter=self._header.separator, skipinitialspace=self._header.spaced, strict=True)

    def _split(self, lines: list[str], first: int, final: bool) -> tuple[Records, int]:
        """The records, and how many of the lines they take up."""
        cells: list[list[str] | None] = []
        starts: list[int] = []
        used = 0
        while used < len(lines):
            base, reader = used, self._reader(islice(lines, used, None))
            read: list[Any] = []  # each record and then the line that it ends on, gathered with no loop of ours
            failure = None
            try:
                read += chain.from_iterable(zip(reader, map(attrgetter("line_num"), repeat(reader)), strict=False))
            except csv.Error as error:
                failure = str(error)  # the error itself would keep this frame, and its lines, in a cycle
            cells += read[::2]
            starts += self._starts(read[1::2], lines[base:], first + base)
            used += read[-1] if read else 0
            if failure:
                still_open = "end of data" in failure
                if still_open and not final and sum(map(len, lines[used:])) <= MAX_POST_BYTES:
                    break
                # The line on which the reader gave up may start a sound record. Those before it stand alone.
                stop = max(used + 1, base + reader.line_num - 1)
                cells += [self._alone(lines[row], first + row) for row in range(used, stop)]
                starts += range(first + used, first + stop)
                used = stop
        return Records(cells, starts, _is_unended(lines[:used])), used

    def _starts(self, ends: list[int], lines: list[str] | list[bytes], first: int) -> Sequence[int]:
        """The number of each record's first line, given how many of `lines` had been read at its end."""
        if not ends or ends[-1] == len(ends):
            return range(first, first + len(ends))
        bounds = np.array([0, *ends])
        for row in np.flatnonzero(np.diff(bounds) > 2).tolist():
            start = ends[row - 1] if row else 0
            self._warn_if_swallowed(lines[start : ends[row]], first + start)
        starts: list[int] = (bounds[:-1] + first).tolist()
        return starts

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

    def _warn_if_swallowed(self, lines: Sequence[Any], first: int) -> None:
        """Two stray quotes can make valid CSV of the rows between them, so this is a doubt and not a fault."""
        width = len(self._header.cells)
        separator = self._header.separator if isinstance(lines[0], str) else self._header.separator.encode()
        rows = (line.split(separator) for line in lines)
        # A row has an id, a label or some other single word at one end.
        like_rows = (len(row) >= width and 1 in (len(row[0].split()), len(row[-1].split())) for row in rows)
        if width > 1 and not self._warned and all(like_rows):
            self._warned = True
            self._reading.note(
                f"lines {first} to {first + len(lines) - 1} are read as one row because of a quoted cell; "
                f"if they are separate rows, close the quote on line {first}"
            )


def _is_unended(lines: list[str]) -> bool:
    return bool(lines) and not lines[-1].endswith("\n")
