"""CSV, with any cell that a spreadsheet would run made harmless.

It works on whole columns as bytes: the csv module, at a character at a time, would take most of a run.
"""

from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from moodwire.admission.values import as_text
from moodwire.export.writers import Columns
from moodwire.producer.files.spreadsheet import guard, needs_wide_rule
from moodwire.spool import Spool

QUOTE = ord('"')
MARK = b"\xff"
"""Separates cells and rows while they are worked on. UTF-8 never holds this byte."""
NEEDS_QUOTES = b',"\r\n;\t'
"""A semicolon or tab separates cells in some locales, where what follows it could start a formula."""
MAY_RUN = np.array([not bytes([byte]).isalnum() and byte != ord(MARK) for byte in range(256)])
"""By a cell's first byte. One that is empty, or starts with a letter or digit, is safe."""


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
        """Ask for it after the rows, since it marks which rule their guards follow."""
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
        rows = [] if self._exact else np.flatnonzero(MAY_RUN[data[marks[:-1] + 1]]).tolist()
        for row, guarded in zip(rows, guard([texts[row] for row in rows]), strict=True):
            if guarded is not texts[row]:
                cells[row] = guarded.encode()
                self._used_wide_rule |= needs_wide_rule(guarded)
        if not any(special in joined for special in NEEDS_QUOTES):
            return Column(cells)
        for row in set((marks.searchsorted(np.flatnonzero(data == QUOTE)) - 1).tolist()):
            cells[row] = cells[row].replace(b'"', b'""')
        return Column(cells, b'"')


def _rows(columns: Sequence[Column], count: int) -> bytes:
    """Each row ends in MARK."""
    varying = [cells for cells, _ in columns if len(cells) > 1]
    form = b",".join(column.form for column in columns)
    flat = [b""] * (count * len(varying))
    for number, cells in enumerate(varying):
        flat[number :: len(varying)] = cells
    return (form + MARK) * count % tuple(flat)


def write(file: BinaryIO, tables: Iterable[Columns], exact: bool = False) -> None:
    """A column can first appear in the last batch, so rows wait in a temporary file until the header is known."""
    names: dict[str, None] = {}
    encoder = Encoder(exact)
    with Spool[tuple[bytes, int]]() as waiting:
        for table in tables:
            names |= dict.fromkeys(table)
            if count := len(next(iter(table.values()))):
                waiting.append((_rows([encoder.column(table.get(name, [None])) for name in names], count), len(names)))
        file.write(encoder.header(names).replace(MARK, b"\r\n"))
        for rows, width in waiting:
            file.write(rows.replace(MARK, b"," * (len(names) - width) + b"\r\n"))
