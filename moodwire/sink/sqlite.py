"""What is particular to SQLite."""

import re
import sqlite3
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import Connection, create_engine, event

from moodwire.errors import UsageError
from moodwire.sink.database import Database
from moodwire.sink.tables import JSON_COLUMNS, SKIP_REPEATS, Columns

ROWS_A_STATEMENT = 100
PRAGMAS = (
    "journal_mode = WAL",  # other programs can read while the sink writes
    "synchronous = FULL",  # a commit is on the disk before its results are acknowledged
    "secure_delete = ON",  # a deleted post's text is overwritten
    "cache_size = -32000",
    "wal_autocheckpoint = 10000",
)
PASSING = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)

_json_lines = msgspec.json.Encoder().encode_lines


class Sqlite(Database):
    def __init__(self, url: str) -> None:
        if not re.match(r"sqlite:///(?!:memory:)[^?]", url):
            raise UsageError("Name SQLite's file as in sqlite:///results.db, or sqlite:////folder/results.db.")
        self.engine = create_engine(url, connect_args={"isolation_level": None, "timeout": 2})
        self._path = Path(str(self.engine.url.database))
        self.shown, self.name = url.partition("?")[0], self._path.name
        event.listen(self.engine, "do_connect", self._create_privately)
        event.listen(self.engine, "connect", _configure)

    def _create_privately(self, *_: object) -> None:
        """Makes a missing file, for its owner only. SQLite gives its other files the same permissions."""
        with suppress(OSError):  # SQLite then opens the file that is there, or says why it cannot
            self._path.resolve().touch(0o600, exist_ok=False)

    def begin(self, connection: Connection, changes_tables: bool) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def insert(self, connection: Connection, columns: Columns) -> int:
        """Adds many rows in each statement, and binds a shared value only once, since binding is half the cost."""
        columns = columns | {name: _json_texts(columns[name]) for name in JSON_COLUMNS if name in columns}
        shared = {name: column[0] for name, column in columns.items() if name != "key" and _is_constant(column)}
        own = {name: column for name, column in columns.items() if name not in shared}
        cells = list(chain.from_iterable(zip(*own.values(), strict=True)))
        step, added = ROWS_A_STATEMENT * len(own), 0
        for start in range(0, len(cells), step):
            part = cells[start : start + step]
            statement = _insert_statement(tuple(shared), tuple(own), len(part) // len(own))
            added += connection.exec_driver_sql(statement, (*shared.values(), *part)).rowcount
        return added

    def wipe_deleted(self) -> None:
        """The write-ahead log still has the old pages."""
        with self.translating(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def will_pass(self, error: BaseException) -> bool:
        primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return primary_code in PASSING


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _json_texts(objects: list[Any]) -> list[str | None]:
    return [None if text == "null" else text for text in _json_lines(objects).decode().split("\n")[:-1]]


def _is_constant(column: list[Any]) -> bool:
    return bool(column[0] == column[-1]) and column.count(column[0]) == len(column)


@lru_cache(maxsize=64)
def _insert_statement(shared: tuple[str, ...], own: tuple[str, ...], rows: int) -> str:
    """Takes the shared values, and then each row's own."""
    names = ",".join(shared + own)
    values = ",".join([f"({','.join('?' * len(own))})"] * rows)
    selected = f"SELECT {'?,' * len(shared)} * FROM (VALUES {values})"
    # Without a WHERE, SQLite would read the ON as a join's.
    return f"INSERT INTO results ({names}) {selected} WHERE true {SKIP_REPEATS}"
