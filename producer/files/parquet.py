"""Parquet files, in batches that are bounded in bytes."""

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import msgspec
import polars as pl
import polars.selectors as cs

from moodwire.admission.nested import MAX_COLUMNS, as_records
from moodwire.admission.text_column import SAMPLE_ROWS
from moodwire.errors import SourceError
from moodwire.producer.files.compression import check_ratio
from moodwire.producer.files.lines import BLOCK_LINES, CHUNK_BYTES
from moodwire.producer.reading import Reading, Table

SLICE_BYTES = 16 << 20
"""About how much is decoded at a time. Each slice starts from the top of its row group, so small ones are slow."""
CELL_BYTES = 8

_ROW_NUMBERS = cs.matches(r"^__index_level_\d+__$") & cs.integer()
"""The index that pandas saves, unless it holds something such as dates."""


def read(file: BinaryIO, reading: Reading) -> Iterator[Table]:
    file.seek(0)
    try:
        source = pl.scan_parquet(file).select(~_ROW_NUMBERS)
        if len(names := source.collect_schema().names()) > MAX_COLUMNS:
            raise SourceError(f"{reading.name} has {len(names)} columns. Keep at most {MAX_COLUMNS}.")
        first = 1
        for batch in _batches(source, reading.name, os.fstat(file.fileno()).st_size):
            columns = {column.name: _values(column) for column in batch}
            if first == 1:
                reading.start_table(list(islice(as_records(columns), SAMPLE_ROWS)))
            numbers = range(first, first := first + len(batch))
            yield reading.mapped(Table(columns, numbers), numbers)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OverflowError) as error:
        cause = str(error).partition("\n")[0]
        raise SourceError(f"{reading.name} is no readable Parquet file ({cause}). Export it again.") from error


def _batches(source: pl.LazyFrame, name: str, stored: int) -> Iterator[pl.DataFrame]:
    """A text that repeats is held only once by polars, so rows are measured there, before Python gets copies."""
    start, rows, expanded = 0, SAMPLE_ROWS, 0
    while len(frame := source.slice(start, rows).collect()):
        sizes = pl.sum_horizontal(_bytes(pl.nth(at), kind) for at, kind in enumerate(frame.dtypes))
        ends = frame.select(sizes.cum_sum()).to_series()
        check_ratio(name, expanded := expanded + ends[-1], stored)
        start, rows = start + len(frame), max(1, min(100 * len(frame), SLICE_BYTES * len(frame) // ends[-1]))
        taken = 0
        for count in (ends // CHUNK_BYTES).unique_counts():
            yield from frame.slice(taken, count).iter_slices(BLOCK_LINES)
            taken += count


def _bytes(cells: pl.Expr, kind: Any) -> pl.Expr:
    """About how many bytes each cell has."""
    inside: Any = pl.lit(0)
    if isinstance(kind, pl.Struct) and kind.fields:
        inside = pl.sum_horizontal(_bytes(cells.struct[at], one.dtype) for at, one in enumerate(kind.fields))
    elif isinstance(kind, pl.List | pl.Array):
        inside = cells.cast(pl.List(kind.inner)).list.eval(_bytes(pl.element(), kind.inner)).list.sum()
    elif isinstance(kind, pl.Binary):
        inside = cells.bin.size()
    elif isinstance(kind, pl.String | pl.Categorical | pl.Enum):
        inside = cells.cast(pl.String).str.len_bytes()
    return pl.when(cells.is_null()).then(0).otherwise(inside).cast(pl.Int64) + CELL_BYTES


def _values(column: pl.Series) -> list[Any]:
    if column.dtype.is_temporal():
        column = column.dt.to_string()
    elif column.dtype.is_decimal():
        column = column.cast(pl.String)
    elif column.dtype == pl.Binary:
        return [cell if cell is None else _from_bytes(cell) for cell in column]
    cells = column.to_list()
    return list(msgspec.to_builtins(cells, enc_hook=str)) if column.dtype.is_nested() else cells


def _from_bytes(cell: bytes) -> str:
    """Bytes are a text in UTF-8, or else something like a UUID."""
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell.hex()
