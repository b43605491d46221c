"""Excel workbooks. A sheet is handed on as CSV, so that titles, header and blank rows get the same care."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date, datetime, time
from functools import partial, reduce
from itertools import islice
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook

from moodwire.admission.names import TEXT, is_guarded, listed, rank
from moodwire.admission.text_column import is_sentence
from moodwire.errors import SourceError, UsageError
from moodwire.posts import find_names
from moodwire.producer.files.compression import check_ratio
from moodwire.producer.files.formulas import guard
from moodwire.producer.files.header import SEARCHED_LINES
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
    check_ratio(name, unpacked, sum(member.compress_size for member in members))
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


def as_csv(file: BinaryIO, reading: Reading) -> Iterator[bytes]:
    """The sheet that was asked for, or else the one that most surely holds posts."""
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = partial(book.get_sheet_by_name, load_merged_cells=False)
        names = _sheet_names(book, reading)
        sheet = _sheet_of_posts(map(sheets, names), reading.options.text_column)
    except CalamineError as error:
        raise SourceError(
            f"{reading.name} is no readable workbook ({error}). Save it again, without a password."
        ) from error
    if len(names) > 1:
        reading.note(f"reading the sheet {sheet.name!r} only, of {len(names)}; --sheet names another")
    rows, guarded = sheet.iter_rows() if sheet.height else iter(()), None
    while block := [[_as_text(cell, reading) for cell in row] for row in islice(rows, BLOCK_LINES)]:
        guarded = is_guarded(block[0]) if guarded is None else guarded  # the CSV reader will take the guards off
        csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL if guarded else csv.QUOTE_MINIMAL).writerows(
            map(guard, block) if guarded else block
        )
        yield text.getvalue().encode()


def _sheet_names(book: CalamineWorkbook, reading: Reading) -> list[str]:
    wanted = reading.options.sheet
    names = [name for name in book.sheet_names if wanted is None or name.strip().lower() == wanted.strip().lower()]
    if not names:
        raise UsageError(f"{reading.name} has no sheet {wanted!r}. Give --sheet one of {listed(book.sheet_names)}.")
    return names


def _sheet_of_posts(sheets: Iterator[Any], given: str | None) -> Any:
    """The first sheet with a column named as a text is, or else the one that starts with the most sentences."""
    best, most = None, -1
    for sheet in sheets:
        cells = [str(cell).strip() for row in sheet.to_python(nrows=SEARCHED_LINES) for cell in row]
        if find_names(cells, given) if given else any(rank(cell, TEXT) is not None for cell in cells):
            return sheet
        if (sentences := sum(map(is_sentence, cells))) > most:
            best, most = sheet, sentences
    return best


def _as_text(cell: Any, reading: Reading) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float) and cell.is_integer():
        if abs(cell) >= EXACT_INTEGERS:
            reading.note("it has numbers of over 15 digits, which Excel rounds; store ids as text to keep them exact")
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date | datetime | time) else str(cell).lower()
