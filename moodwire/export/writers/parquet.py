"""Parquet. A column whose values are of mixed types becomes text.

A Parquet file has one schema, but a later table may bring a new column or type. So rows go to a draft, and a change of
schema starts another. Usually there is one, which is then the file. Several are rewritten to the last schema.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO

import polars as pl

from moodwire.admission.values import as_text
from moodwire.errors import UsageError
from moodwire.export.writers import Columns
from moodwire.threads import overlapped

try:
    import pyarrow.parquet
except ImportError as error:
    raise UsageError("Parquet needs pyarrow. Install it with: pip install pyarrow") from error

GROUP_BYTES = 4 << 20
TYPES: dict[type, Any] = {int: pl.Int64, float: pl.Float64, bool: pl.Boolean, str: pl.String}
SELDOM_REPEATED = ("id", "text", "key", "confidence", "score")
"""A dictionary and statistics would only slow the writing of these."""


def write(file: BinaryIO, tables: Iterable[Columns]) -> None:
    with Drafts() as drafts:
        for _ in overlapped(drafts.add, _groups(tables), 1):
            pass
        drafts.finish(file)


def _groups(tables: Iterable[Columns]) -> Iterator[list[pl.DataFrame]]:
    """Frames that are enough for a row group."""
    group: list[pl.DataFrame] = []
    size = 0.0
    for table in tables:
        group.append(pl.DataFrame([_series(name, column) for name, column in table.items()]))
        if (size := size + group[-1].estimated_size()) >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _series(name: str, column: list[Any]) -> pl.Series:
    """A column with no value has the type Null, which settles nothing."""
    if column and isinstance(column[0], str):
        with suppress(TypeError):  # Only a string is taken for a string, so the types need no look first.
            return pl.Series(name, column, pl.String)
    kinds = set(map(type, column)) - {type(None)}
    if len(kinds) > 1:
        return pl.Series(name, list(map(as_text, column)), pl.String)
    try:
        return pl.Series(name, column, TYPES[kinds.pop()] if kinds else pl.Null)
    except (OverflowError, TypeError) as error:
        raise UsageError("A number is too large for Parquet. Export to .jsonl or .csv.") from error


class Drafts(ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._types: dict[str, Any] = {}
        self._drafts: list[IO[bytes]] = []
        self._writer: Any = None

    def add(self, frames: list[pl.DataFrame]) -> None:
        for frame in frames:
            for name, kind in frame.schema.items():
                kinds = {kind, self._types.get(name, pl.Null)} - {pl.Null}
                self._types[name] = pl.String if len(kinds) > 1 else next(iter(kinds), pl.Null)
        table = _as_arrow(pl.concat(map(self._fitted, frames), rechunk=True))
        if self._writer is None or self._writer.schema != table.schema:
            if self._writer:
                self._writer.close()
            self._drafts.append(self.enter_context(TemporaryFile()))  # noqa: SIM115
            self._writer = self.enter_context(_writer(self._drafts[-1], table.schema))
        self._writer.write_table(table)

    def finish(self, file: BinaryIO) -> None:
        self._writer.close()
        if len(self._drafts) == 1:
            self._drafts[0].seek(0)
            copyfileobj(self._drafts[0], file)
            return
        with _writer(file, self._writer.schema) as writer:
            for draft in map(pyarrow.parquet.ParquetFile, self._drafts):
                for group in range(draft.num_row_groups):
                    writer.write_table(_as_arrow(self._fitted(pl.DataFrame(draft.read_row_group(group)))))

    def _fitted(self, frame: pl.DataFrame) -> pl.DataFrame:
        """With every column so far, each in the type that it has come to."""
        columns = []
        for name, kind in self._types.items():
            column = frame.get_column(name, default=None)
            kind = pl.String if kind == pl.Null else kind
            if column is None or column.null_count() == len(frame):
                column = pl.Series(name, dtype=kind).clear(len(frame))
            elif column.dtype != kind:
                column = pl.Series(name, list(map(as_text, column)), kind)
            columns.append(column)
        return pl.DataFrame(columns)


def _as_arrow(frame: pl.DataFrame) -> Any:
    """With the plain string type, which every reader knows."""
    table = frame.to_arrow()
    fields = ((one.name, pyarrow.string() if one.type == pyarrow.large_string() else one.type) for one in table.schema)
    return table.cast(pyarrow.schema(fields))


def _writer(file: IO[bytes], schema: Any) -> Any:
    repeated = [name for name in schema.names if name not in SELDOM_REPEATED]
    return pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=repeated, write_statistics=repeated)
