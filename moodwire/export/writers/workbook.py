"""Excel workbooks. Text is always written as text, so nothing runs and a long id keeps its digits."""

import gc
import math
import sys
from collections.abc import Collection, Iterable
from itertools import zip_longest
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import xlsxwriter

from moodwire.errors import UsageError
from moodwire.export.writers import Columns
from moodwire.spool import Spool

SHEET_ROWS = 1_048_575
LONGEST_CELL = 32_767
EXACT_NUMBERS = 10**15
WIDTHS = {"id": 22, "text": 90}


def write(file: BinaryIO, tables: Iterable[Columns]) -> None:
    """Writes a workbook. Rows wait in a temporary file, since a column can first appear in the last table."""
    names: dict[str, None] = {}
    with Spool[Columns]() as waiting, TemporaryDirectory() as scratch:
        for table in tables:
            names |= dict.fromkeys(table)
            waiting.append(table)
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        sheet = _new_sheet(book, names)
        for number, cells in enumerate(
            cells for table in waiting for cells in zip_longest(*(table.get(name, ()) for name in names))
        ):
            if number and number % SHEET_ROWS == 0:
                sheet = _new_sheet(book, names)
            _write_row(sheet, number % SHEET_ROWS + 1, cells)
        _close(book)


def _close(book: Any) -> None:
    """Finishes the file. If that fails, it silences the traceback of the archive that XlsxWriter leaves open."""
    try:
        book.close()
        return
    except xlsxwriter.exceptions.FileCreateError as error:
        cause = OSError(*error.args[0].args)
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
    gc.collect()
    sys.unraisablehook = hook
    raise cause


def _new_sheet(book: Any, names: Collection[str]) -> Any:
    sheet = book.add_worksheet()
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(names):
        sheet.set_column(column, column, WIDTHS.get(name, 14))
    if names:
        sheet.autofilter(0, 0, SHEET_ROWS, len(names) - 1)
    _write_row(sheet, 0, names)
    return sheet


def _write_row(sheet: Any, row: int, cells: Iterable[Any]) -> None:
    for column, cell in enumerate(cells):
        if isinstance(cell, str):
            _write_text(sheet, row, column, cell)
        elif isinstance(cell, bool):
            sheet.write_boolean(row, column, cell)
        elif cell is not None and math.isfinite(cell) and abs(cell) < EXACT_NUMBERS:
            sheet.write_number(row, column, cell)
        elif cell is not None:
            sheet.write_string(row, column, str(cell))


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > LONGEST_CELL:
        raise UsageError(
            f"Row {row} has more than the {LONGEST_CELL:,} characters that a cell holds. Use .csv or .jsonl."
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take this for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(row, column, text)
