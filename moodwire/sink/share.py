"""One pipeline's share of a database: its rows, and the consumer group through which they come."""

import secrets
from collections.abc import Iterable

from sqlalchemy import Connection, insert, select, update

from moodwire.sink.database import Database
from moodwire.sink.rows import Columns
from moodwire.sink.tables import FORMAT, SINKS, make_or_check


class OvertakenError(Exception):
    """Since the results in hand were read, another sink has applied deletions, or the tables were made anew."""


class Share:
    def __init__(self, database: Database, pipeline: str) -> None:
        """The group's name is kept in the database, so each database has its own, whatever URL leads to it."""
        self._database = database
        self._pipeline = pipeline
        self._is_own_row = SINKS.c.pipeline == pipeline
        with database.transaction(changes_tables=True) as connection:
            make_or_check(connection, str(database.shown))
            stored = connection.execute(
                select(SINKS.c.consumer_group, SINKS.c.erasures).where(self._is_own_row)
            ).first()
            self.is_new = stored is None
            self.group: str = stored.consumer_group if stored else f"{group_prefix(database)}{secrets.token_hex(4)}"
            self._erasures: int = stored.erasures if stored else 0
            if self.is_new:
                row = {"pipeline": pipeline, "format": FORMAT, "consumer_group": self.group, "erasures": 0}
                connection.execute(insert(SINKS).values(row))

    def write(self, batches: Iterable[Columns]) -> int:
        """Commits the rows that are not there yet, and returns how many."""
        with self._database.transaction() as connection:
            self._take_turn(connection, self._erasures)
            return sum(self._database.dialect.insert(connection, columns) for columns in batches)

    def _take_turn(self, connection: Connection, erasures: int) -> None:
        """Locks the pipeline's row until the commit, so that no sink writes a post that another has just deleted."""
        is_unchanged = self._is_own_row, SINKS.c.consumer_group == self.group, SINKS.c.erasures == self._erasures
        if not connection.execute(update(SINKS).where(*is_unchanged).values(erasures=erasures)).rowcount:
            raise OvertakenError


def group_prefix(database: Database) -> str:
    return f"sink-{database.name}-"
