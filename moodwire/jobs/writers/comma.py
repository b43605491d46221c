"""CSV, with any cell that a spreadsheet would run made harmless."""

from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import Any, BinaryIO

from moodwire.jobs.writers import Table
from moodwire.producer.files.spreadsheet import guard
from moodwire.stream.plain import as_text, number_texts

ROW_END = b"\xff"
"""Stands in for line ends while rows wait for the full header. UTF-8 never holds this byte."""


def _cells(column: list[Any]) -> list[str]:
    """Whole columns at a time: the csv module, at a character at a time, would take most of a run."""
    try:
        joined = "".join(column)
    except TypeError:
        kinds = set(map(type, column))
        if kinds <= {float, int}:
            return number_texts(column)
        if kinds == {type(None)}:
            return [""] * len(column)
        cells: list[Any] = ["" if cell is None else as_text(cell) for cell in guard(column)]
        joined = "".join(cells)
    else:
        cells = guard(column)
    # A semicolon or tab separates cells in some locales, where what follows it could start a formula.
    if any(special in joined for special in ',"\r\n;\t'):
        return ['"' + cell.replace('"', '""') + '"' if cell else "" for cell in cells]
    return cells


def write(file: BinaryIO, tables: Iterable[Table]) -> None:
    """A column can first appear in the last batch, so rows wait in a temporary file until the header is known."""
    names: dict[str, None] = {}
    blocks: list[tuple[int, int]] = []
    with TemporaryFile() as waiting:
        for table in tables:
            names |= dict.fromkeys(table)
            if rows := len(next(iter(table.values()))):
                columns = [_cells(table[name]) if name in table else [""] * rows for name in names]
                lines = map(str.encode, map(",".join, zip(*columns, strict=True)))
                blocks.append((waiting.write(ROW_END.join([*lines, b""])), len(names)))
        file.write(",".join(_cells([name])[0] for name in names).encode() + b"\r\n")
        waiting.seek(0)
        for size, width in blocks:
            file.write(waiting.read(size).replace(ROW_END, b"," * (len(names) - width) + b"\r\n"))
