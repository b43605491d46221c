"""Serving the page and keeping the alerts, in threads of the calling process."""

import re
import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import uvicorn

from moodwire.alerts.watcher import Watcher
from moodwire.dashboard.access import is_loopback
from moodwire.dashboard.app import dashboard_routes, make_app
from moodwire.dashboard.view import View
from moodwire.errors import MoodwireError, UsageError
from moodwire.threads import Background

USUAL_PORT = 8377
UVICORN: dict[str, Any] = {
    "http": "h11",
    "ws": "none",
    "lifespan": "off",
    "log_config": None,
    "access_log": False,  # a request's URL may hold the token
    "server_header": False,
    "h11_max_incomplete_event_size": 16 << 10,
    "limit_concurrency": 200,
    "timeout_graceful_shutdown": 1,
}
SHUTDOWN_SECONDS = 2


@dataclass(frozen=True)
class DashboardSettings:
    host: str
    port: int | None
    """None is USUAL_PORT or, if that is taken, any free one."""
    stall_after: float
    token: str | None = field(repr=False)
    webhook: str | None = field(repr=False)

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[\w.~+/=-]+", self.token, re.ASCII):
            raise UsageError("--token may have letters, digits and ._~+/=- only.")


@contextmanager
def serving(views: Sequence[View], settings: DashboardSettings, stop: threading.Event) -> Iterator[str]:
    """Yields the page's link, which holds the token only if that was made here.

    If the server or the alerts fail, `stop` is set, and leaving the block raises the error.
    """
    watchers = [Watcher(view.store, settings.stall_after, settings.webhook) for view in views]
    with _listening(settings) as listener, Background(stop, SHUTDOWN_SECONDS) as background:
        address, port = listener.getsockname()[:2]
        token = settings.token or secrets.token_urlsafe(24)
        server = uvicorn.Server(
            uvicorn.Config(make_app(dashboard_routes(views), token, is_loopback(address)), **UVICORN)
        )
        background.start(partial(server.run, [listener]))
        for watcher in watchers:
            background.start(partial(watcher.run, stop))
        link = f"http://{_as_host(address)}:{port}/"
        try:
            yield link if settings.token else f"{link}?token={token}"
        finally:
            server.should_exit = True


def _as_host(address: str) -> str:
    if address in ("0.0.0.0", "::"):
        return "localhost"
    return f"[{address}]" if ":" in address else address


def _listening(settings: DashboardSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    for port in (USUAL_PORT, 0) if settings.port is None else (settings.port,):
        try:
            listener = socket.create_server((settings.host, port), family=family)
        except OSError as error:
            failure = error
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise MoodwireError(
        f"Cannot listen on {settings.host}:{port} ({failure.strerror}). Choose another --port or --host."
    )
