"""One pipeline's part of a database: its rows, and the consumer group through which they come."""

import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from moodwire.sink.database import Database
from moodwire.sink.tables import FORMAT, LONGEST_INDEXED, RESULTS, SINKS, Columns, account_of, make_or_check
from moodwire.wire.deletions import Deletion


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

    def erase(self, deletions: Sequence[Deletion]) -> int:
        """Deletes the covered rows and their reposts, in every generation of the pipeline, and returns how many."""
        as_stored = self._database.dialect.as_stored
        by_id, by_account = defaultdict(list), defaultdict(list)
        for deletion in deletions:
            if deletion.id is not None:
                by_id[as_stored(deletion.id[:LONGEST_INDEXED])].append(deletion)
            elif deletion.author is not None:
                by_account[as_stored(account_of(deletion.author))].append(deletion)
        with self._database.transaction() as connection:
            self._take_turn(connection, self._erasures + 1)
            original = RESULTS.alias("original").c
            is_original = original.id == RESULTS.c.repost_of, original.pipeline == self._pipeline
            erased = self._delete(connection, original.account, by_account, *is_original)
            erased += self._delete(connection, RESULTS.c.account, by_account)
            erased += self._delete(connection, RESULTS.c.repost_of, by_id)
            erased += self._delete(connection, RESULTS.c.id, by_id)
        self._erasures += 1
        if erased:
            self._database.wipe_deleted()
        return erased

    def _delete(
        self,
        connection: Connection,
        column: ColumnElement[str],
        deletions: dict[str, list[Deletion]],
        *conditions: ColumnElement[bool],
    ) -> int:
        """Entry ids do not sort as text, so the rows that a deletion's `before` covers are chosen here."""
        row, is_own = RESULTS.c, RESULTS.c.pipeline == self._pipeline
        named = select(column, row.entry, row.key, row.generation).where(is_own, column.in_(deletions), *conditions)
        covered = [
            {"its_key": key, "its_generation": generation}
            for name, entry, key, generation in connection.execute(named.distinct())
            if any(deletion.covers_entry(entry) for deletion in deletions[name])
        ]
        if covered:
            is_covered = row.key == bindparam("its_key"), row.generation == bindparam("its_generation")
            connection.execute(delete(RESULTS).where(is_own, *is_covered), covered)
        return len(covered)

    def _take_turn(self, connection: Connection, erasures: int) -> None:
        """Locks the pipeline's row until the commit, so that no sink writes a post that another has just deleted."""
        is_unchanged = self._is_own_row, SINKS.c.consumer_group == self.group, SINKS.c.erasures == self._erasures
        if not connection.execute(update(SINKS).where(*is_unchanged).values(erasures=erasures)).rowcount:
            raise OvertakenError


def group_prefix(database: Database) -> str:
    return f"sink-{database.name}-"
