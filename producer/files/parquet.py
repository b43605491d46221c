"""Parquet files, a batch of rows at a time."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from moodwire.admission.nested import MAX_COLUMNS
from moodwire.admission.text_column import SAMPLE_ROWS
from moodwire.errors import SourceError
from moodwire.producer.files.compression import check_ratio
from moodwire.producer.files.lines import BLOCK_LINES
from moodwire.producer.reading import Reading, Table


def read(file: BinaryIO, reading: Reading) -> Iterator[Table]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise SourceError("Parquet needs pyarrow. Install it with: pip install pyarrow") from error
    try:
        source = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        groups = map(source.metadata.row_group, range(source.num_row_groups))
        parts = [group.column(at) for group in groups for at in range(group.num_columns)]
        sizes = sum(part.total_uncompressed_size for part in parts), sum(part.total_compressed_size for part in parts)
        check_ratio(reading.name, *sizes)
        names = [name for name in source.schema_arrow.names if not name.startswith("__index_level_")]
        if len(names) > MAX_COLUMNS:
            raise SourceError(f"{reading.name} has {len(names)} columns. Keep at most {MAX_COLUMNS}.")
        opening = next(source.iter_batches(SAMPLE_ROWS, columns=names, use_threads=False), None)
        records = [
            dict(zip(names, row, strict=True))
            for row in zip(*map(_values, opening.columns if opening else ()), strict=True)
        ]
        reading.start_table(records or [dict.fromkeys(names, "")])
        first = 1
        for batch in source.iter_batches(BLOCK_LINES, columns=names, use_threads=False):
            numbers = range(first, first := first + len(batch))
            yield reading.mapped(Table({name: _values(batch[name]) for name in names}, numbers), numbers)
    except (pyarrow.ArrowException, UnicodeDecodeError) as error:
        raise SourceError(f"{reading.name} is no readable Parquet file ({error}). Export it again.") from error


def _values(column: Any) -> list[Any]:
    from pyarrow import string, types

    if types.is_temporal(column.type) or types.is_decimal(column.type) or "binary" in str(column.type)[:12]:
        column = column.cast(string())
    cells: list[Any] = column.to_pylist()
    return list(msgspec.to_builtins(cells, enc_hook=str)) if types.is_nested(column.type) else cells
