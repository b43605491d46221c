"""The tables that a sink keeps, and how results become their rows. docs/service.md describes the columns."""

from typing import Any

import numpy as np
from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    DateTime,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    inspect,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import JSONB

from moodwire.admission.values import as_texts
from moodwire.errors import DatabaseError
from moodwire.grouping import moments
from moodwire.posts import plain_author
from moodwire.results import Results
from moodwire.wire.deletions import authors_of
from moodwire.wire.plain import object_type, probability_objects

FORMAT = 2
"""The version of these tables."""
LONGEST_INDEXED = 500
"""Characters. PostgreSQL refuses an index entry of more than about 2,700 bytes."""

_schema = MetaData()
_json = Text().with_variant(JSONB(), "postgresql")
_time = Text().with_variant(DateTime(timezone=True), "postgresql")

RESULTS = Table(
    "results",
    _schema,
    # A key is unique only within one life of one pipeline, and a database may outlast several of each.
    Column("key", Text().with_variant(Text(collation="C"), "postgresql"), primary_key=True),
    Column("pipeline", Text, primary_key=True),
    Column("generation", BigInteger, primary_key=True),
    Column("id", Text),
    Column("text", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("confidence", Double, nullable=False),
    Column("score", Double),
    Column("reason", Text),
    Column("model", Text, nullable=False),
    Column("entry", Text, nullable=False),
    Column("time", _time, nullable=False),
    Column("author", Text),
    Column("account", Text),
    Column("lang", Text),
    Column("topics", Text),
    Column("repost_of", Text),
    Column("probabilities", _json, nullable=False),
    Column("toward", _json),
    Column("fields", _json),
    Column("numbered", Boolean),
    Column("reposted_author", Text),
)
SKIP_REPEATS = "ON CONFLICT (key, pipeline, generation) DO NOTHING"
"""It names the key, so that a row that breaks a user's own constraint is an error, and is not dropped in silence."""
Index("moodwire_results_id", RESULTS.c.id)
for _column in (RESULTS.c.account, RESULTS.c.repost_of):
    _is_filled = _column.is_not(None)
    Index(f"moodwire_results_{_column.name}", _column, sqlite_where=_is_filled, postgresql_where=_is_filled)

SINKS = Table(
    "moodwire_sinks",
    _schema,
    Column("pipeline", Text, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("consumer_group", Text, nullable=False),
    Column("erasures", BigInteger, nullable=False),
)
"""A row for each pipeline that is written here. `erasures` counts the transactions that have applied deletions."""

Columns = dict[str, list[Any]]
"""By the table's names. A JSON column holds objects, not their text."""

JSON_COLUMNS = ("probabilities", "toward", "fields")
_DERIVED = {"pipeline", "generation", "time", "account", "probabilities", "fields", "numbered"}
_COPIED = set(RESULTS.c.keys()) - _DERIVED


def make_or_check(connection: Connection, where: str) -> None:
    """Makes the tables if there are none, migrates those of an earlier release, and refuses any others."""
    found = inspect(connection)
    has_sinks = found.has_table(SINKS.name)
    if has_sinks and connection.scalar(select(SINKS.c.format).where(SINKS.c.format > FORMAT).limit(1)):
        raise DatabaseError(f"The tables in {where} were made by a later moodwire. Upgrade, or use another database.")
    if not found.has_table(RESULTS.name):
        SINKS.drop(connection, checkfirst=True)  # its groups have read results that the new table lacks
        _schema.create_all(connection)
        return
    missing = set(RESULTS.c.keys()) - {column["name"] for column in found.get_columns(RESULTS.name)}
    if has_sinks and missing == {"numbered", "reposted_author"}:  # format 1
        connection.exec_driver_sql("ALTER TABLE results ADD COLUMN numbered BOOLEAN")
        connection.exec_driver_sql("ALTER TABLE results ADD COLUMN reposted_author TEXT")
        connection.execute(update(SINKS).values(format=FORMAT))
    elif not has_sinks or missing:
        raise DatabaseError(
            f"{where} has a table `results` that is not moodwire's, so nothing was written. "
            "Rename that table, or use another database or schema."
        )


def table_columns(batch: Results, pipeline: str, generation: int) -> Columns:
    given = batch.columns()
    columns = {name: column for name, column in given.items() if name in _COPIED}
    others = {name: column for name, column in given.items() if name not in _COPIED}
    columns["pipeline"] = [pipeline] * len(batch)
    columns["generation"] = [generation] * len(batch)
    columns["time"] = _times(batch)
    columns["probabilities"] = probability_objects(batch.predictions)
    if any(authors := authors_of(batch.posts)):  # spelt as deletions do, since SQLite's `lower` knows only ASCII
        columns["account"] = [author and plain_author(author)[:LONGEST_INDEXED] for author in authors]
    if batch.posts.numbered:
        columns["numbered"] = [mark or None for mark in batch.posts.numbered]
    for name in columns.keys() & {"id", "repost_of"}:
        ids = columns[name] = as_texts(columns[name])
        if max(map(len, filter(None, ids)), default=0) > LONGEST_INDEXED:
            others[name] = [one if one and len(one) > LONGEST_INDEXED else None for one in ids]
            columns[name] = [one and one[:LONGEST_INDEXED] for one in ids]
    if others:
        columns["fields"] = _objects(others)
    return columns


def _objects(columns: Columns) -> list[Any]:
    """An object of each row's values, or None where it has none."""
    make = object_type(tuple(columns))
    empty = make(*[None] * len(columns))
    return [None if one == empty else one for one in map(make, *columns.values())]


def _times(batch: Results) -> list[str]:
    """Writes each result's time in ISO form. Undated posts of an entry share one, which is worked out once."""
    distinct, places = np.unique(np.rint(moments(batch.posts) * 1000).astype("datetime64[ms]"), return_inverse=True)
    times: list[str] = np.datetime_as_string(distinct, timezone="UTC").astype(object)[places].tolist()
    return times
