"""A database's transactions, with its errors sorted into those to wait out and those to stop for."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from sqlalchemy import Connection, Engine, exc

from moodwire.errors import DatabaseError, UnavailableError, UsageError
from moodwire.sink.tables import Columns

FORMS = "sqlite:///results.db or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


class Dialect(Protocol):
    """What differs between databases. Each is made from its URL, and does not connect until it is used."""

    engine: Engine
    shown: str
    """The URL without its credentials or options, which is safe for a log."""
    name: str

    def begin(self, connection: Connection, changes_tables: bool) -> None:
        """Starts a transaction whose commit is durable. Of those that change tables, one runs at a time."""

    def insert(self, connection: Connection, columns: Columns) -> int:
        """Adds the rows that are not there yet, and returns how many."""

    def as_stored(self, text: str) -> str:
        """What `insert` makes of a text."""

    def wipe_deleted(self, connection: Connection) -> None:
        """Removes the bytes of deleted rows from the disk, where a client can."""

    def will_pass(self, error: BaseException, has_worked: bool) -> bool:
        """Whether waiting may cure this error of the driver's, given whether the database has worked before."""

    def explain(self, error: BaseException) -> str:
        """The driver's message, less any part that may quote a post."""


class Database:
    """Nothing connects until the first transaction."""

    def __init__(self, url: str) -> None:
        self.dialect = _dialect(url)
        self.shown, self.name, self._engine = self.dialect.shown, self.dialect.name, self.dialect.engine
        self._has_worked = False

    @contextmanager
    def transaction(self, changes_tables: bool = False) -> Iterator[Connection]:
        with self._translating(), self._engine.begin() as connection:
            self.dialect.begin(connection, changes_tables)
            self._has_worked = True
            yield connection

    def wipe_deleted(self) -> None:
        with self._translating(), self._engine.connect() as connection:
            self.dialect.wipe_deleted(connection)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except exc.DBAPIError as error:
            self.close()  # after a failover, a new connection finds the new primary
            cause = " ".join(self.dialect.explain(error.orig or error).split()).rstrip(".")
            if self.dialect.will_pass(error.orig or error, self._has_worked):
                raise UnavailableError(f"The database {self.shown} is not available: {cause}.") from None
            raise DatabaseError(
                f"The database {self.shown} cannot be used: {cause}. Check the server, the URL and the permissions. "
                "The results stay in Redis meanwhile."
            ) from None


def _dialect(url: str) -> Dialect:
    """Chooses by the URL's scheme, and ignores a driver's name after it. libpq's `host=...` form has none."""
    scheme = re.match(r"(\w+)(?:\+\w+)?://", url)
    if scheme and scheme[1] == "sqlite":
        from moodwire.sink.sqlite import Sqlite

        return Sqlite("sqlite://" + url[scheme.end() :])
    if scheme and scheme[1] not in ("postgresql", "postgres"):
        raise UsageError(f"A sink writes to SQLite or PostgreSQL, not to {scheme[1]}. Write the URL as {FORMS}.")
    if not scheme and not re.match(r"\s*\w+\s*=", url):
        raise UsageError(f"The database's URL cannot be read. Write it as {FORMS}.")
    from moodwire.sink.postgres import Postgres

    return Postgres("postgresql://" + url[scheme.end() :] if scheme else url)
