"""A database's transactions, with its errors sorted into those to wait out and those to stop for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Protocol

from sqlalchemy import URL, Connection, Engine, exc, make_url

from moodwire.errors import DatabaseError, UnavailableError, UsageError
from moodwire.sink.tables import Columns

FORMS = "sqlite:///results.db or postgresql://USER:PASSWORD@HOST:PORT/DATABASE"


class Dialect(Protocol):
    def open(self, url: URL) -> Engine: ...

    def begin(self, connection: Connection, changes_tables: bool) -> None:
        """Starts a transaction whose commit is durable. Of those that change tables, one runs at a time."""

    def insert(self, connection: Connection, columns: Columns) -> int:
        """Adds the rows that are not there yet, and returns how many."""

    def as_stored(self, text: str) -> str:
        """What `insert` makes of a text."""

    def wipe_deleted(self, connection: Connection) -> None:
        """Removes the bytes of deleted rows from the disk, where a client can."""

    def will_pass(self, error: BaseException) -> bool:
        """Whether waiting may cure this error of the driver's."""


class Database:
    """Nothing connects until the first transaction."""

    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        self.dialect = _dialect(parsed.get_backend_name())
        self.shown = URL.create(parsed.get_backend_name(), None, None, parsed.host, parsed.port, parsed.database)
        """The URL without its credentials or options: safe for a log."""
        self.name = PurePath(parsed.database or "database").name
        self._engine = self.dialect.open(parsed)

    @contextmanager
    def transaction(self, changes_tables: bool = False) -> Iterator[Connection]:
        with self._translating(), self._engine.begin() as connection:
            self.dialect.begin(connection, changes_tables)
            yield connection

    def wipe_deleted(self) -> None:
        with self._translating(), self._engine.connect() as connection:
            self.dialect.wipe_deleted(connection)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Only the first line of the driver's message is kept. The rest may quote a post."""
        try:
            yield
        except exc.DBAPIError as error:
            self.close()  # after a failover, a new connection finds the new primary
            cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
            if self.dialect.will_pass(error.orig or error):
                raise UnavailableError(f"The database {self.shown} is not available: {cause}.") from None
            raise DatabaseError(
                f"The database {self.shown} refuses the sink: {cause}. Check the URL and the permissions. "
                "The results stay in Redis meanwhile."
            ) from None


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):  # the library's message may quote the password
        parsed = None
    if parsed is None or (parsed.host and "@" in f"{parsed.host}{parsed.database}{list(parsed.query)}"):
        raise UsageError(f"The database's URL cannot be read. Write it as {FORMS}, with an @ in the password as %40.")
    return parsed


def _dialect(backend: str) -> Dialect:
    if backend == "sqlite":
        from moodwire.sink.sqlite import Sqlite

        return Sqlite()
    if backend in ("postgresql", "postgres"):
        from moodwire.sink.postgres import Postgres

        return Postgres()
    raise UsageError(f"A sink writes to SQLite or PostgreSQL, not to {backend}. Write the URL as {FORMS}.")
