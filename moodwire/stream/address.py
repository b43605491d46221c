"""Redis URLs, and the one place that makes connections."""

from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import urlsplit

from redis import ConnectionPool
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.retry import Retry

from moodwire.errors import UsageError

BLOCK_MS = 1000
SOCKET_TIMEOUT = 5.0


def _greet(connection: Any) -> None:
    """Until a first reply has been read, TLS 1.3's session tickets look to the pool like stray data."""
    connection.on_connect()
    connection.send_command("PING")
    connection.read_response()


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
    "max_connections": 1 << 16,
    "socket_read_size": 1 << 20,
}
FORMS = "redis://[USER:PASSWORD@]HOST:PORT[/DB], rediss://... for TLS, or unix:///PATH"


@dataclass(frozen=True)
class Address:
    shown: str
    """The URL without its credentials or options: safe for a log."""
    options: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            options = parse_url(url)
            if parts.scheme != "unix" and "@" in parts.path + parts.fragment:
                raise ValueError("the password was read as a host")
            options["socket_timeout"] = max(options.get("socket_timeout", SOCKET_TIMEOUT), 2 * BLOCK_MS / 1000)
            address = cls(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}", options | FIXED)
            address.pool().make_connection()
        except (ValueError, TypeError):
            # The library's message may quote the password.
            raise UsageError(
                f"The Redis URL cannot be read. Write it as {FORMS}, with known options only and any of /?#@ in a "
                "password percent-encoded."
            ) from None
        return address

    def pool(self, **node: Any) -> ConnectionPool:
        return ConnectionPool(**self.options | node)
