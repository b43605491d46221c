"""One pipeline's part of a database: its rows, and the consumer group through which they come."""

import logging
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from moodwire.sink.database import Database
from moodwire.sink.tables import FORMAT, LONGEST_INDEXED, RESULTS, SINKS, Columns, make_or_check
from moodwire.wire.deletions import Deletion, Deletions, Identity, different_posts

log = logging.getLogger("moodwire")

NAME_COLUMNS = ("id", "repost_of", "account")
"""What a feed's delete can know a row by."""
ROWS_A_PAGE = 5000
KEYS_SHOWN = 20

RowKey = tuple[str, int]
"""A row's key and generation."""


class OvertakenError(Exception):
    """Since the results in hand were read, another sink has applied deletions, or the tables were made anew."""


class PipelineRows:
    def __init__(self, database: Database, pipeline: str) -> None:
        """The group's name is kept in the database, so each database has its own, whatever URL leads to it."""
        self._database = database
        self._pipeline = pipeline
        self._is_own_row = SINKS.c.pipeline == pipeline
        with database.transaction(changes_tables=True) as connection:
            make_or_check(connection, database.shown)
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
            return sum(self._database.insert(connection, columns) for columns in batches)

    def names(self) -> Iterator[list[str | None]]:
        """The ids and accounts that the rows have, a page at a time."""
        named = select(*(RESULTS.c[name] for name in NAME_COLUMNS)).where(RESULTS.c.pipeline == self._pipeline)
        with self._database.transaction() as connection:
            for rows in connection.execute(named.execution_options(yield_per=ROWS_A_PAGE)).partitions():
                yield list(chain.from_iterable(rows))

    def erase(self, announced: Sequence[Deletion]) -> int:
        """Deletes the covered rows and their reposts, in every generation of the pipeline, and returns how many."""
        deletions = [self._as_stored(deletion) for deletion in announced]
        with self._database.transaction() as connection:
            self._take_turn(connection, self._erasures + 1)
            covered = self._covered(connection, deletions)
            if gone := [{"its_key": key, "its_generation": generation} for key, generation in covered]:
                row = RESULTS.c
                is_gone = row.key == bindparam("its_key"), row.generation == bindparam("its_generation")
                connection.execute(delete(RESULTS).where(row.pipeline == self._pipeline, *is_gone), gone)
        self._erasures += 1
        if gone:
            self._database.wipe_deleted()
        return len(gone)

    def _as_stored(self, deletion: Deletion) -> Deletion:
        stored = self._database.as_stored
        post_id, author = (name and stored(name[:LONGEST_INDEXED]) for name in (deletion.id, deletion.author))
        return replace(deletion, id=post_id, author=author)

    def _covered(self, connection: Connection, deletions: list[Deletion]) -> set[RowKey]:
        """Finds the covered rows. SQL narrows them down, and the deletions themselves decide."""
        row, ids = RESULTS.c, {one.id for one in deletions if one.id is not None}
        by_author = [one for one in deletions if one.id is None and one.author]
        keys = {one.key for one in deletions if one.key and one.id is None}
        authors = row.account.in_({one.author for one in by_author})
        posts = dict(self._posts(connection, row.id.in_(ids), row.repost_of.in_(ids), authors, row.key.in_(keys)))
        # No index covers whose text a repost holds. Only `forget` needs that, as a feed's reposts name an id.
        if reposted := {one.author for one in by_author if one.reason == "forgotten"}:
            is_repost = row.text.like("RT @%") | row.reposted_author.is_not(None)
            posts |= {key: post for key, post in self._posts(connection, is_repost) if post.original_author in reposted}
        hits: defaultdict[Deletion, dict[RowKey, Identity]] = defaultdict(dict)
        index = Deletions(deletions)
        for key, post in posts.items():
            for deletion in index.covering(post):
                if deletion.key in (None, key[0]):
                    hits[deletion][key] = post
        covered = {key for key in posts if key[0] in keys}
        for deletion, found in hits.items():
            covered.update(() if _is_ambiguous(deletion, found) else found)
        originals = {
            post.id: one for one in by_author for post in hits[one].values() if one.names(post) and post.has_own_id
        }
        named = list(originals)
        pages = (row.repost_of.in_(named[at : at + ROWS_A_PAGE]) for at in range(0, len(named), ROWS_A_PAGE))
        for key, post in self._posts(connection, *pages):
            if replace(originals[post.repost_of], id=post.repost_of).covers(post):
                covered.add(key)
        return covered

    def _posts(self, connection: Connection, *any_of: ColumnElement[bool]) -> Iterator[tuple[RowKey, Identity]]:
        """The rows that meet any of the conditions. Each has a query of its own, so that it can use an index."""
        row = RESULTS.c
        identity = row.id, row.account, row.entry, row.text, row.repost_of, row.reposted_author, row.numbered
        for condition in any_of:
            query = select(row.key, row.generation, *identity).where(row.pipeline == self._pipeline, condition)
            for key, generation, *fields in connection.execute(query.execution_options(yield_per=ROWS_A_PAGE)):
                yield (key, generation), Identity(*fields)

    def _take_turn(self, connection: Connection, erasures: int) -> None:
        """Locks the pipeline's row until the commit, so that no sink writes a post that another has just deleted."""
        is_unchanged = self._is_own_row, SINKS.c.consumer_group == self.group, SINKS.c.erasures == self._erasures
        if not connection.execute(update(SINKS).where(*is_unchanged).values(erasures=erasures)).rowcount:
            raise OvertakenError


def _is_ambiguous(deletion: Deletion, found: dict[RowKey, Identity]) -> bool:
    """Whether `forget` gave only an id, and the table has several posts with it, of which Redis knew one at most."""
    own = {key: post for (key, _), post in found.items() if deletion.names(post)}
    is_bare_id = deletion.reason == "forgotten" and deletion.id is not None and not (deletion.author or deletion.entry)
    if is_ambiguous := is_bare_id and len(different_posts(own.values())) > 1:
        log.error(
            "The id %r names several posts in the table, which stay. Erase one with `moodwire forget --key`: %s",
            *(deletion.id, " ".join(list(own)[:KEYS_SHOWN])),
            extra={"event": "ambiguous_id"},
        )
    return is_ambiguous


def group_prefix(database: Database) -> str:
    return f"sink-{database.name}-"
