"""CSV, with any cell that a spreadsheet would run made harmless.

It works on whole columns as bytes: the csv module, at a character at a time, would take most of a run.
"""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.admission.values import as_text
from moodwire.export.writers import Columns
from moodwire.files import rewritable
from moodwire.producer.files.formulas import DOUBTFUL_STARTS, SURE_STARTS, guard, needs_wide_rule
from moodwire.spool import Spool

QUOTE = ord('"')
MARK = b"\xff"
"""Separates cells while they are worked on. UTF-8 never holds this byte."""
LINE_END = b"\r\n"
SMALL_FILE_BYTES = 8 << 20
"""The header nearly always settles while the file is small and cheap to write again. Later changes wait for the end."""
NEEDS_QUOTES = b',"\r\n;\t'
"""A semicolon or tab separates cells in some locales, where what follows it could start a formula."""
MAY_RUN, MUST_RUN = (np.isin(np.arange(256), list(starts)) for starts in (DOUBTFUL_STARTS, SURE_STARTS))
"""By a cell's first byte."""


class Column(NamedTuple):
    cells: list[bytes]
    """Just one, if all are alike."""
    quote: bytes = b""

    @property
    def form(self) -> bytes:
        """Its part of a row's format string."""
        return self.quote + (b"%b" if len(self.cells) > 1 else self.cells[0].replace(b"%", b"%%")) + self.quote


class Encoder:
    def __init__(self, exact: bool) -> None:
        self._exact = exact
        self._used_wide_rule = False

    def header(self, names: Iterable[str]) -> bytes:
        """It marks which rule the guards of the rows so far follow."""
        first, *others = (self.column([name]) for name in names)
        return _rows([first._replace(quote=b'"') if self._used_wide_rule else first, *others], 1)

    def column(self, values: list[Any]) -> Column:
        first = values[0]
        if isinstance(first, str | None) and first == values[-1] and values.count(first) == len(values):
            values = [first]
        if isinstance(first, float | int) and b'"' not in (numbers := msgspec.json.encode(values)):
            return Column(numbers[1:-1].replace(b"null", b"").split(b","))
        try:
            return self._texts(values)
        except TypeError:
            return self._texts(["" if value is None else as_text(value) or "" for value in values])

    def _texts(self, texts: list[str]) -> Column:
        """Finds the few cells that need changing by looking at the column in one piece."""
        cells = list(map(str.encode, texts))
        joined = MARK.join([b"", *cells, b""])
        data = np.frombuffer(joined, np.uint8)
        marks = np.flatnonzero(data == ord(MARK))
        if not self._exact:
            self._guard(cells, texts, data[marks[:-1] + 1])
        if not any(special in joined for special in NEEDS_QUOTES):
            return Column(cells)
        for row in set((marks.searchsorted(np.flatnonzero(data == QUOTE)) - 1).tolist()):
            cells[row] = cells[row].replace(b'"', b'""')
        return Column(cells, b'"')

    def _guard(self, cells: list[bytes], texts: list[str], first_bytes: NDArray[np.uint8]) -> None:
        for row in np.flatnonzero(MUST_RUN[first_bytes]).tolist():
            cells[row] = b"'" + cells[row]
        rows = np.flatnonzero(MAY_RUN[first_bytes]).tolist()
        for row, guarded in zip(rows, guard([texts[row] for row in rows]), strict=True):
            if guarded is not texts[row]:
                cells[row] = guarded.encode()
                self._used_wide_rule |= needs_wide_rule(guarded)


def _rows(columns: Sequence[Column], count: int) -> bytes:
    varying = [cells for cells, _ in columns if len(cells) > 1]
    form = b",".join(column.form for column in columns)
    flat = [b""] * (count * len(varying))
    for number, cells in enumerate(varying):
        flat[number :: len(varying)] = cells
    return (form + LINE_END) * count % tuple(flat)


class Draft:
    """A file of rows, whose header may still change: a later row can bring a new column, or need the wider guard."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._header = b""
        self._parts: list[tuple[int, int]] = []
        """The size of each batch of rows, and how many columns it has."""

    def add(self, rows: bytes, width: int) -> None:
        self._parts.append((self._file.write(rows), width))

    def set_header(self, header: bytes, width: int) -> None:
        """If the header has changed, writes the whole file again, and gives narrower rows their empty cells."""
        if header == self._header:
            return
        with Spool[tuple[bytes, int]]() as moved:
            self._file.seek(len(self._header))
            for size, own_width in self._parts:
                moved.append((self._file.read(size), own_width))
            self._file.seek(0)
            self._file.write(header)
            self._header, self._parts = header, []
            for rows, own_width in moved:
                self.add(_widened(rows, width - own_width), width)


def _widened(rows: bytes, cells: int) -> bytes:
    if not cells:
        return rows
    pieces = rows.split(b'"')  # every second piece is inside quotes, where a line end is part of a cell
    pieces[::2] = [piece.replace(LINE_END, b"," * cells + LINE_END) for piece in pieces[::2]]
    return b'"'.join(pieces)


def write(file: BinaryIO, tables: Iterable[Columns], exact: bool = False) -> None:
    names: dict[str, None] = {}
    with rewritable(file) as whole:
        encoder, draft = Encoder(exact), Draft(whole)
        for table in tables:
            names |= dict.fromkeys(table)
            if count := len(next(iter(table.values()))):
                rows = _rows([encoder.column(table.get(name, [None])) for name in names], count)
                if whole.tell() < SMALL_FILE_BYTES:
                    draft.set_header(encoder.header(names), len(names))
                draft.add(rows, len(names))
        draft.set_header(encoder.header(names), len(names))
