"""Serving the page and keeping the alerts, in threads of the calling process."""

import re
import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import uvicorn

from moodwire.alerts.watcher import Watcher
from moodwire.dashboard.access import is_loopback
from moodwire.dashboard.app import make_app
from moodwire.dashboard.view import View
from moodwire.errors import MoodwireError, UsageError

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
def serving(views: Sequence[View], settings: DashboardSettings) -> Iterator[str]:
    """Yields the page's link. It holds the token only if that was made here."""
    watchers = [Watcher(view.store, settings.stall_after, settings.webhook) for view in views]
    with _listening(settings) as listener:
        address, port = listener.getsockname()[:2]
        made = None if is_loopback(address) or settings.token else secrets.token_urlsafe(24)
        app = make_app(views, settings.token or made, is_loopback(address))
        server, stop = uvicorn.Server(uvicorn.Config(app, **UVICORN)), threading.Event()
        threads = [threading.Thread(target=watcher.run, args=[stop], daemon=True) for watcher in watchers]
        threads.append(threading.Thread(target=server.run, args=[[listener]], daemon=True))
        for thread in threads:
            thread.start()
        shown = "localhost" if address in ("0.0.0.0", "::") else f"[{address}]" if ":" in address else address
        try:
            yield f"http://{shown}:{port}/" + (f"?token={made}" if made else "")
        finally:
            server.should_exit = True
            stop.set()
            for thread in threads:
                thread.join(SHUTDOWN_SECONDS)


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
