"""Parquet. A column whose values are of mixed types becomes text.

A Parquet file has one schema, but a later table may bring a new column or type. So the rows wait in a temporary file
until the last table has come.
"""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from moodwire.admission.values import as_text
from moodwire.errors import UsageError
from moodwire.export.writers import Columns
from moodwire.spool import Spool

GROUP_ROWS = 50_000
TYPES: dict[type, Any] = {int: pl.Int64, float: pl.Float64, bool: pl.Boolean, str: pl.String}


def write(file: BinaryIO, tables: Iterable[Columns]) -> None:
    kinds: dict[str, set[Any]] = {}
    with Spool[bytes]() as waiting:
        for table in tables:
            frame = pl.DataFrame([_series(name, column) for name, column in table.items()])
            for name, kind in frame.schema.items():
                kinds.setdefault(name, set()).update({kind} - {pl.Null})
            waiting.append(frame.write_ipc_stream(None).getvalue())
        schema = {name: found.pop() if len(found) == 1 else pl.String for name, found in kinds.items()}

        def frames(*_: object) -> Iterator[pl.DataFrame]:
            return (_fitted(pl.read_ipc_stream(io.BytesIO(rows)), schema) for rows in waiting)

        try:
            register_io_source(frames, schema=schema).sink_parquet(
                file, compression="snappy", statistics=False, row_group_size=GROUP_ROWS
            )
        except (pl.exceptions.PolarsError, OSError) as error:
            if code := re.search(r"os error (\d+)", str(error)):  # all that polars tells of a full disk
                raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
            raise


def _fitted(frame: pl.DataFrame, schema: dict[str, Any]) -> pl.DataFrame:
    own = {column.name: column for column in frame}
    columns = (own[name] if name in own else pl.Series(name).clear(len(frame)) for name in schema)
    return pl.DataFrame([one if one.dtype == schema[one.name] else one.cast(schema[one.name]) for one in columns])


def _series(name: str, column: list[Any]) -> pl.Series:
    """Gives a column one type. With no value it has the type Null, which settles nothing."""
    if name in ("confidence", "score") and column and isinstance(column[0], float):
        return pl.Series(name, column, pl.Float64)
    if column and isinstance(column[0], str):
        if column[0] is column[-1] and column.count(column[0]) == len(column):
            return pl.Series(name, column[:1], pl.String).new_from_index(0, len(column))
        with suppress(TypeError):  # Only a string is taken for a string, so the types need no look first.
            return pl.Series(name, column, pl.String)
    kinds = set(map(type, column)) - {type(None)}
    if len(kinds) > 1:
        return pl.Series(name, list(map(as_text, column)), pl.String)
    try:
        return pl.Series(name, column, TYPES[kinds.pop()] if kinds else pl.Null)
    except (OverflowError, TypeError) as error:
        raise UsageError("A number is too large for Parquet. Export to .jsonl or .csv.") from error
