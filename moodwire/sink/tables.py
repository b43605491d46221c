"""The tables that a sink keeps. docs/service.md describes their columns."""

from sqlalchemy import (
    BigInteger,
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
)
from sqlalchemy.dialects.postgresql import JSONB

from moodwire.errors import DatabaseError

FORMAT = 1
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


def make_or_check(connection: Connection, where: str) -> None:
    """Makes the tables if there are none, and refuses any that a sink of this version did not make."""
    found = inspect(connection)
    has_sinks = found.has_table(SINKS.name)
    if has_sinks and connection.scalar(select(SINKS.c.format).where(SINKS.c.format > FORMAT).limit(1)):
        raise DatabaseError(f"The tables in {where} were made by a later moodwire. Upgrade, or use another database.")
    if not found.has_table(RESULTS.name):
        SINKS.drop(connection, checkfirst=True)  # its groups have read results that the new table lacks
        _schema.create_all(connection)
    elif not has_sinks or set(RESULTS.c.keys()) - {column["name"] for column in found.get_columns(RESULTS.name)}:
        raise DatabaseError(
            f"{where} has a table `results` that is not moodwire's, so nothing was written. "
            "Rename that table, or use another database or schema."
        )
