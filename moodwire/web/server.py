"""Serving HTTP in a thread of the calling process."""

import re
import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Route
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from moodwire.errors import MoodwireError, UsageError
from moodwire.threads import Background
from moodwire.web.access import Access, is_loopback
from moodwire.web.bodies import json_response, refusal
from moodwire.web.routes import Api

USUAL_PORT = 8377
MAX_HEAD_BYTES = 64 << 10
SHUTDOWN_SECONDS = 3


class BoundedHead(HttpToolsProtocol):
    """uvicorn's fast parser would keep a request's line and headers however long they grew."""

    _head_bytes = 0
    """Received since the last headers ended, or since the last piece of a body."""

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"A request's headers may have {MAX_HEAD_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)


UVICORN: dict[str, Any] = {
    "http": BoundedHead,
    "loop": "uvloop",
    "ws": "none",
    "lifespan": "off",
    "log_config": None,
    "access_log": False,  # a request's URL may hold the token
    "server_header": False,
    "proxy_headers": False,
    "limit_concurrency": 1000,
    "timeout_keep_alive": 75,  # longer than load balancers keep an idle connection
    "timeout_graceful_shutdown": SHUTDOWN_SECONDS - 1,
}


@dataclass(frozen=True)
class ServerSettings:
    host: str
    port: int | None
    """None is USUAL_PORT or, if that is taken, any free one."""
    token: str | None = field(repr=False)

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[\w.~+/=-]+", self.token, re.ASCII):
            raise UsageError("--token may have letters, digits and ._~+/=- only.")


@dataclass(frozen=True)
class Site:
    """What is served beside the API."""

    routes: Sequence[BaseRoute]
    token_page: Path | None = None
    """Where a browser that has not given the token can enter it."""


API_ALONE = Site(
    [Route("/healthz", lambda _: PlainTextResponse("ok\n")), Route("/", lambda _: RedirectResponse("openapi.json"))]
)


@contextmanager
def serving(api: Api, site: Site, settings: ServerSettings, stop: threading.Event) -> Iterator[str]:
    """Yields the server's link, which holds the token only if that was made here.

    If the server fails, `stop` is set, and leaving the block raises the error.
    """
    with _listening(settings) as listener, Background(stop, SHUTDOWN_SECONDS) as background:
        address, port = listener.getsockname()[:2]
        token = settings.token or secrets.token_urlsafe(24)
        server = uvicorn.Server(uvicorn.Config(make_app(api, site, token, is_loopback(address)), **UVICORN))
        background.start(partial(server.run, [listener]))
        background.start(partial(api.model.follow, stop))
        link = f"http://{_as_host(address)}:{port}/"
        try:
            yield link if settings.token else f"{link}?token={token}"
        finally:
            server.should_exit = True


def make_app(api: Api, site: Site, token: str, on_loopback: bool) -> Starlette:
    """A route that raises one of moodwire's errors answers with its message, as JSON."""
    return Starlette(
        routes=[*api.routes(on_loopback), *site.routes],
        middleware=[Middleware(Access, token=token, on_loopback=on_loopback, token_page=site.token_page)],
        exception_handlers={MoodwireError: _refuse, HTTPException: _refuse},
    )


async def _refuse(_: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return refusal(error)
    response = json_response({"error": error.detail}, error.status_code)
    response.headers.update(error.headers or {})
    return response


def _as_host(address: str) -> str:
    if address in ("0.0.0.0", "::"):
        return "localhost"
    return f"[{address}]" if ":" in address else address


def _listening(settings: ServerSettings) -> socket.socket:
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
