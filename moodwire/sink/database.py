"""A database's transactions, with its errors sorted into those to wait out and those to stop for."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine, exc

from moodwire.errors import DatabaseError, UnavailableError, UsageError
from moodwire.sink.tables import Columns

FORMS = "sqlite:///results.db or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


class Database(ABC):
    """What a sink needs of SQLite or PostgreSQL. Nothing connects until the first transaction."""

    engine: Engine
    shown: str
    """The URL without its credentials or options, which is safe for a log."""
    name: str
    has_worked = False

    @contextmanager
    def transaction(self, changes_tables: bool = False) -> Iterator[Connection]:
        with self.translating(), self.engine.begin() as connection:
            self.begin(connection, changes_tables)
            self.has_worked = True
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def translating(self) -> Iterator[None]:
        try:
            yield
        except exc.DBAPIError as error:
            self.close()  # after a failover, a new connection finds the new primary
            cause = " ".join(self.explain(error.orig or error).split()).rstrip(".")
            if self.will_pass(error.orig or error):
                raise UnavailableError(f"The database {self.shown} is not available: {cause}.") from None
            raise DatabaseError(
                f"The database {self.shown} cannot be used: {cause}. Check the server, the URL and the permissions. "
                "The results stay in Redis meanwhile."
            ) from None

    @abstractmethod
    def begin(self, connection: Connection, changes_tables: bool) -> None:
        """Starts a transaction whose commit is durable. Of those that change tables, one runs at a time."""

    @abstractmethod
    def insert(self, connection: Connection, columns: Columns) -> int:
        """Adds the rows that are not there yet, and returns how many."""

    @abstractmethod
    def will_pass(self, error: BaseException) -> bool:
        """Whether waiting may cure this error of the driver's."""

    def explain(self, error: BaseException) -> str:
        """The driver's message, less any part that may quote a post."""
        return str(error)

    def as_stored(self, text: str) -> str:
        """What `insert` makes of a text."""
        return text

    def wipe_deleted(self) -> None:  # noqa: B027
        """Removes the bytes of deleted rows from the disk, where a client can. A server has its own vacuum."""


def open_database(url: str) -> Database:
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
