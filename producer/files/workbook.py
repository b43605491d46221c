"""Excel workbooks. A sheet is handed on as CSV, so that titles, header and blank rows get the same care."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from functools import reduce
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from python_calamine import CalamineError, CalamineWorkbook

from moodwire.admission.names import is_guarded, listed
from moodwire.errors import SourceError, UsageError
from moodwire.producer.files.formulas import guard
from moodwire.producer.files.lines import BLOCK_LINES
from moodwire.producer.reading import Reading

MAX_UNPACKED_BYTES = 1 << 30
MAX_CELLS = 30_000_000
EXACT_INTEGERS = 10**15

_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"')


def check_size(archive: zipfile.ZipFile, name: str) -> None:
    """A sheet is read whole, as a rectangle that reaches its farthest cell."""
    members = archive.infolist()
    unpacked, rows, columns = sum(member.file_size for member in members), 0, 0
    for member in members if unpacked <= MAX_UNPACKED_BYTES else ():
        with archive.open(member) as sheet:
            while "worksheets/" in member.filename and (xml := sheet.read(1 << 22)):
                if cells := _CELL.findall(xml):
                    letters, numbers = map(set, zip(*cells, strict=True))
                    rows, columns = max(rows, *map(int, numbers)), max(columns, *map(_column_number, letters))
    if unpacked > MAX_UNPACKED_BYTES or rows * columns > MAX_CELLS:
        raise SourceError(f"{name} is past the limit of {MAX_CELLS:,} cells or 1 GiB unpacked. Save the sheet as CSV.")


def _column_number(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)


class Sheet(NamedTuple):
    book: CalamineWorkbook
    name: str

    def as_csv(self, reading: Reading) -> Iterator[bytes]:
        with _opening(reading):
            sheet = self.book.get_sheet_by_name(self.name, load_merged_cells=False)
        rows, guarded = sheet.iter_rows() if sheet.height else iter(()), None
        while block := [[_as_text(cell, reading) for cell in row] for row in islice(rows, BLOCK_LINES)]:
            guarded = is_guarded(block[0]) if guarded is None else guarded  # the CSV reader will take the guards off
            csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL if guarded else csv.QUOTE_MINIMAL).writerows(
                map(guard, block) if guarded else block
            )
            yield text.getvalue().encode()


def sheets(file: BinaryIO, reading: Reading) -> dict[str, Sheet]:
    """The sheet that was asked for, or else all of them, by name."""
    with _opening(reading):
        book = CalamineWorkbook.from_filelike(file)
    wanted = reading.options.sheet
    names = [name for name in book.sheet_names if wanted is None or name.strip().lower() == wanted.strip().lower()]
    if not names:
        raise UsageError(f"{reading.name} has no sheet {wanted!r}. Give --sheet one of {listed(book.sheet_names)}.")
    return {name: Sheet(book, name) for name in names}


@contextmanager
def _opening(reading: Reading) -> Iterator[None]:
    try:
        yield
    except CalamineError as error:
        raise SourceError(
            f"{reading.name} is no readable workbook ({error}). Save it again, without a password."
        ) from error


def _as_text(cell: Any, reading: Reading) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer():
        if abs(cell) >= EXACT_INTEGERS:
            reading.note("it has numbers of over 15 digits, which Excel rounds; store ids as text to keep them exact")
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date | datetime | time) else str(cell).lower()
