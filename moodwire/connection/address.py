"""Redis URLs, and the one place that makes connections."""

from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import SplitResult, unquote, urlsplit

from redis import ConnectionPool
from redis.backoff import NoBackoff
from redis.connection import DefaultParser, parse_url
from redis.retry import Retry

from moodwire.connection.failures import ReplyTooLargeError
from moodwire.errors import UsageError

BLOCK_MS = 1000
SOCKET_TIMEOUT = 5.0


def _greet(connection: Any) -> None:
    """Sends a PING on each new connection. Otherwise the pool takes TLS 1.3's session tickets for a stray reply."""
    connection.on_connect()
    connection.send_command("PING")
    connection.read_response()


class MeteredParser(DefaultParser):  # type: ignore[misc, valid-type]
    """Counts the bytes of a reply as they arrive, and gives up on one that passes a limit."""

    received = 0
    limit: int | None = None

    def read_from_socket(self, *arguments: Any, **options: Any) -> Any:
        before = self._reader.len()
        outcome = super().read_from_socket(*arguments, **options)
        self.received += self._reader.len() - before
        if self.limit and self.received > self.limit:
            raise ReplyTooLargeError  # redis-py then closes the connection, and Redis drops the rest
        return outcome


# These override the URL. A retry behind our back would repeat a write whose reply was lost, and the others change
# the shape of replies.
FIXED: dict[str, Any] = {
    "retry": Retry(NoBackoff(), 0),
    "retry_on_timeout": False,
    "retry_on_error": [],
    "health_check_interval": 0,
    "protocol": 2,
    "decode_responses": False,
    "encoding": "utf-8",
    "driver_info": None,
    "redis_connect_func": _greet,
    "parser_class": MeteredParser,
    "max_connections": 1 << 16,
    "socket_read_size": 1 << 20,
}
FORMS = (
    "redis://[USER:PASSWORD@]HOST:PORT[/DB], rediss://... for TLS, unix:///PATH, "
    "or redis+sentinel://HOST:PORT,HOST:PORT/NAME"
)
SENTINEL_SCHEMES = {"sentinel": "redis", "redis+sentinel": "redis", "rediss+sentinel": "rediss"}
SENTINEL_PORT = 26379

Node = tuple[str, int] | None
"""A server's host and port. None is the one that the URL names."""


@dataclass(frozen=True)
class Address:
    shown: str
    """The URL without its credentials or options: safe for a log."""
    options: dict[str, Any] = field(repr=False)
    waits_for_replica: bool = True
    service: str | None = None
    """The name by which `sentinels` know the primary."""
    sentinels: tuple[Node, ...] = ()
    sentinel_login: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            address = cls._from_parts(urlsplit(url))
            address.pool(None).make_connection()
        except (ValueError, TypeError):
            # The library's message may quote the password.
            raise UsageError(
                f"The Redis URL cannot be read. Write it as {FORMS}, with known options only and any of /?#@ in a "
                "password percent-encoded."
            ) from None
        return address

    @classmethod
    def _from_parts(cls, parts: SplitResult) -> Self:
        if parts.scheme != "unix" and "@" in parts.path + parts.fragment + parts.query.partition("=")[0]:
            raise ValueError("the password was read as a host")
        login, at, hosts = parts.netloc.rpartition("@")
        shown, service, sentinels = f"{parts.scheme}://{hosts}{parts.path}", None, []
        if parts.scheme in SENTINEL_SCHEMES:
            service, _, database = parts.path.strip("/").partition("/")
            sentinels = [
                (one.hostname or "", one.port or SENTINEL_PORT)
                for one in (urlsplit(f"//{host}") for host in hosts.split(","))
            ]
            if not service:
                raise ValueError("the primary's name is missing")
            parts = parts._replace(
                scheme=SENTINEL_SCHEMES[parts.scheme], netloc=f"{login}{at}primary", path=f"/{database}"
            )
        options = parse_url(f"{parts.scheme}://{parts.netloc}{parts.path}?{parts.query}")
        options["socket_timeout"] = max(options.get("socket_timeout", SOCKET_TIMEOUT), 2 * BLOCK_MS / 1000)
        sentinel_login = {name: options.pop(f"sentinel_{name}", None) for name in ("username", "password")}
        waits = options.pop("wait_for_replica", "yes").lower() not in ("no", "false", "0")
        return cls(
            shown, options | FIXED, waits, service and unquote(service), tuple(sentinels), sentinel_login | {"db": 0}
        )

    def pool(self, node: Node) -> ConnectionPool:
        place: dict[str, Any] = {"host": node[0], "port": node[1]} if node else {}
        return ConnectionPool(**self.options | place | (self.sentinel_login if node in self.sentinels else {}))
