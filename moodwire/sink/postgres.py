"""What is particular to PostgreSQL."""

import re
from itertools import zip_longest
from typing import Any

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import Connection, create_engine

from moodwire.errors import DatabaseError, UsageError
from moodwire.sink.database import Database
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

# An error from connecting has no SQLSTATE, so only its words tell one kind from another.
_NOT_YET = re.compile(r"database system is|too many c|connection slots")
_REFUSED = re.compile(
    r"authentication failed|no password|pg_hba|does not exist|denied|not permitted|invalid|certificate|support"
)


class Postgres(Database):
    def __init__(self, url: str) -> None:
        given = _parameters(url)
        places = zip_longest(*(given.get(name, "").split(",") for name in ("host", "port")), fillvalue="")
        hosts = ",".join(f"{host}:{port}" if port else host for host, port in places)
        self.shown, self.name = f"postgresql://{hosts}/{given.get('dbname', '')}", given.get("dbname", "database")
        no_prepared_statements = {"prepare_threshold": None}  # a pooler may change the session
        self.engine = create_engine(
            "postgresql+psycopg://", connect_args=CONNECTION_DEFAULTS | given | no_prepared_statements
        )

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
        """Replaces NUL, which PostgreSQL's text cannot hold."""
        return text.replace("\0", "\ufffd")

    def will_pass(self, error: BaseException) -> bool:
        """At the first connection, only a server that is starting or busy is waited for."""
        if not self.has_worked:
            return bool(_NOT_YET.search(str(error)))
        if isinstance(error, psycopg.errors.ReadOnlySqlTransaction):  # a standby, during a failover
            return True
        if not isinstance(error, psycopg.OperationalError) or isinstance(error, psycopg.errors.ProgramLimitExceeded):
            return False
        return error.sqlstate is not None or not _REFUSED.search(str(error))

    def explain(self, error: BaseException) -> str:
        """Gives libpq's whole word on a connection, but not a statement's details, which may quote a post."""
        return (error.diag.message_primary if isinstance(error, psycopg.Error) else None) or str(error)


def _parameters(url: str) -> dict[str, Any]:
    """The connection's parameters, as libpq reads them. Unlike libpq, it lets a value in the query have an `=`."""
    address, mark, query = url.partition("?") if url.startswith("postgresql://") else (url, "", "")
    query = re.sub(r"(?<==)[^&]+", lambda value: value[0].replace("=", "%3D"), query)
    cure = "Percent-encode any of @ / ? % in the password, such as @ as %40."
    try:
        given: dict[str, Any] = conninfo_to_dict(address + mark + query)
    except (psycopg.ProgrammingError, UnicodeError) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else str(error).strip()
        if not re.fullmatch(r'invalid (URI query parameter:|connection option) "\w+"', cause):
            cause = cause.partition('"')[0].rstrip(": ")  # any other quotation may hold the password
        raise UsageError(f"The database's URL cannot be read ({cause}). {cure}") from None
    # With an @ or / left in the password, the rest of it would be taken for the host, port or database, and shown.
    if re.match(r"postgresql://[^/@]*[/@].*@", address) or not re.fullmatch(r"[\d,]*", given.get("port", "")):
        raise UsageError(f"The database's URL cannot be read. {cure}")
    return given
