"""Parquet. A column whose values are of mixed types becomes text."""

from collections.abc import Iterable
from typing import Any, BinaryIO

from moodwire.admission.values import as_text
from moodwire.errors import UsageError
from moodwire.export.writers import Columns
from moodwire.export.writers.whole import surveyed

GROUP_BYTES = 8 << 20


def write(file: BinaryIO, tables: Iterable[Columns]) -> None:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise UsageError("Parquet needs pyarrow. Install it with: pip install pyarrow") from error
    numbers: dict[object, Any] = {(int,): pyarrow.int64(), (float,): pyarrow.float64(), (bool,): pyarrow.bool_()}
    with surveyed(tables) as (kinds, again):
        schema = pyarrow.schema({name: numbers.get(tuple(found), pyarrow.string()) for name, found in kinds.items()})
        mixed = [name for name, found in kinds.items() if len(found) > 1]
        with pyarrow.parquet.ParquetWriter(file, schema) as writer:
            group: list[Any] = []
            size = 0
            for table in again:
                table |= {name: list(map(as_text, table[name])) for name in mixed}
                try:
                    group.append(pyarrow.record_batch(table, schema))
                except OverflowError as error:
                    raise UsageError("A number is too large for Parquet. Export to .jsonl or .csv.") from error
                if (size := size + group[-1].nbytes) >= GROUP_BYTES:
                    writer.write_table(pyarrow.Table.from_batches(group))
                    group, size = [], 0
            writer.write_table(pyarrow.Table.from_batches(group, schema))
