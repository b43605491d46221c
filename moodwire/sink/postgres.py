"""What is particular to PostgreSQL."""

import re

import msgspec
import psycopg
from sqlalchemy import URL, Connection, Engine, create_engine

from moodwire.errors import DatabaseError
from moodwire.sink.tables import SKIP_REPEATS, Columns
from moodwire.wire.plain import object_type

CONNECTION_DEFAULTS = {
    "application_name": "moodwire sink",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
"""With these, a server that has gone silent is noticed within half a minute. The URL can override them."""
TABLES_LOCK = int.from_bytes(b"moodwire")
REQUIRE_DURABLE_COMMIT = (
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
)

# An error from connecting has no SQLSTATE, so only its words tell a refusal from an absence.
_REFUSED = re.compile(
    r"authentication failed|no password|pg_hba|does not exist|denied|not permitted|invalid|certificate"
)


class Postgres:
    def open(self, url: URL) -> Engine:
        url = url.set(drivername="postgresql+psycopg", query={**CONNECTION_DEFAULTS, **url.query})
        return create_engine(url, connect_args={"prepare_threshold": None})  # a pooler may change the session

    def begin(self, connection: Connection, changes_tables: bool) -> None:
        connection.exec_driver_sql(REQUIRE_DURABLE_COMMIT)
        if changes_tables:
            if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                raise DatabaseError(
                    f"The database's encoding is {encoding}, which cannot hold every post. "
                    "Make one that can: createdb --encoding UTF8 --template template0 NAME"
                )
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({TABLES_LOCK})")

    def insert(self, connection: Connection, columns: Columns) -> int:
        """The rows travel as one JSON text, which msgspec writes far faster than the driver binds values."""
        rows = msgspec.json.encode(list(map(object_type(tuple(columns)), *columns.values())))
        if rb"\u0000" in rows:  # once backslashes are out of the way, every match is a NUL
            rows = rows.replace(rb"\\", rb"\u005c").replace(rb"\u0000", rb"\ufffd")
        names = ",".join(columns)
        statement = (
            f"INSERT INTO results ({names}) SELECT {names} FROM json_populate_recordset(NULL::results, %s::json) "
            + SKIP_REPEATS
        )
        return connection.exec_driver_sql(statement, (rows.decode(),)).rowcount

    def as_stored(self, text: str) -> str:
        """PostgreSQL's text cannot hold NUL."""
        return text.replace("\0", "\ufffd")

    def wipe_deleted(self, connection: Connection) -> None:
        """That is left to the server's vacuum."""

    def will_pass(self, error: BaseException) -> bool:
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):  # a standby, during a failover
            return True
        if not isinstance(error, psycopg.OperationalError) or isinstance(error, psycopg.errors.ProgramLimitExceeded):
            return False
        return error.sqlstate is not None or not _REFUSED.search(str(error))
