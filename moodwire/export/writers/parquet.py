"""Parquet. A column whose values are of mixed types becomes text.

A Parquet file has one schema, but a later table may bring a new column or type. So a change of schema starts a new
draft. The first draft is the file itself, and usually the only one. Several are rewritten to the last schema.
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO

import polars as pl

from moodwire.admission.values import as_text
from moodwire.errors import UsageError
from moodwire.export.writers import Columns
from moodwire.files import rewritable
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
    schema = Schema()
    with rewritable(file) as whole, Drafts(whole) as drafts:
        for _ in overlapped(drafts.add, map(schema.widened_for, _groups(tables)), 1):
            pass
        drafts.finish(schema)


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


class Schema:
    """Every column so far, each in the type that it has come to."""

    def __init__(self) -> None:
        self._types: dict[str, Any] = {}

    def widened_for(self, frames: list[pl.DataFrame]) -> Any:
        """Takes in the frames' columns and types, and gives their rows as one Arrow table."""
        for name, kind in dict.fromkeys(pair for frame in frames for pair in frame.schema.items()):
            kinds = {kind, self._types.get(name, pl.Null)} - {pl.Null}
            self._types[name] = pl.String if len(kinds) > 1 else next(iter(kinds), pl.Null)
        return _as_arrow(pl.concat(map(self.fitted, frames), rechunk=False))

    def fitted(self, frame: pl.DataFrame) -> pl.DataFrame:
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


class Drafts(ExitStack):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        self._file = file
        self._drafts: list[IO[bytes]] = []
        self._writing = ExitStack()
        self._writer: Any = None

    def add(self, table: Any) -> None:
        if self._writer is None or self._writer.schema != table.schema:
            self._writing.close()
            self._drafts.append(self._new_draft() if self._drafts else self._file)
            self.push(self._writing)  # after its draft, so that it is closed first
            self._writer = self._writing.enter_context(_writer(self._drafts[-1], table.schema))
        self._writer.write_table(table)

    def finish(self, schema: Schema) -> None:
        self._writing.close()
        if len(self._drafts) == 1:
            return
        self._drafts[0] = self._new_draft()
        self._file.seek(0)
        copyfileobj(self._file, self._drafts[0])
        self._file.truncate(self._file.seek(0))
        with _writer(self._file, self._writer.schema) as writer:
            for draft in map(pyarrow.parquet.ParquetFile, self._drafts):
                for group in range(draft.num_row_groups):
                    writer.write_table(_as_arrow(schema.fitted(pl.DataFrame(draft.read_row_group(group)))))

    def _new_draft(self) -> IO[bytes]:
        return self.enter_context(TemporaryFile())


def _as_arrow(frame: pl.DataFrame) -> Any:
    """With the plain string type, which every reader knows."""
    table = frame.to_arrow()
    fields = ((one.name, pyarrow.string() if one.type == pyarrow.large_string() else one.type) for one in table.schema)
    return table.cast(pyarrow.schema(fields))


@contextmanager
def _writer(file: IO[bytes], schema: Any) -> Iterator[Any]:
    """It writes in large pieces, since each write to a Python file waits for the interpreter's lock."""
    repeated = [name for name in schema.names if name not in SELDOM_REPEATED]
    buffered = pyarrow.BufferedOutputStream(pyarrow.PythonFile(file, "w"), GROUP_BYTES)
    try:
        with pyarrow.parquet.ParquetWriter(buffered, schema, use_dictionary=repeated, write_statistics=repeated) as one:
            yield one
    finally:
        buffered.detach()
