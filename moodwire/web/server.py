"""Serving HTTP in a thread of the calling process."""

import re
import secrets
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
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

from moodwire.errors import MoodwireError, UsageError
from moodwire.store.store import Store
from moodwire.threads import Background
from moodwire.web.access import Access, is_loopback
from moodwire.web.bodies import json_response, refusal
from moodwire.web.connection import IDLE_SECONDS, MOST_CONNECTIONS, Connection
from moodwire.web.routes import Api

USUAL_PORT = 8377
SHUTDOWN_SECONDS = 3

UVICORN: dict[str, Any] = {
    "http": Connection,
    "loop": "uvloop",
    "ws": "none",
    "lifespan": "off",
    "log_config": None,
    "access_log": False,  # a request's URL may hold the token
    "server_header": False,
    "proxy_headers": False,
    "limit_concurrency": MOST_CONNECTIONS + 1,  # uvicorn refuses at its limit, and not only above it
    "timeout_keep_alive": IDLE_SECONDS,
    "timeout_graceful_shutdown": SHUTDOWN_SECONDS - 1,
}


@dataclass(frozen=True)
class ServerSettings:
    host: str
    port: int | None
    """None is USUAL_PORT or, if that is taken, any free one."""
    token: str | None = field(repr=False)
    """The one that the user has set."""
    default_token: str = field(default_factory=partial(secrets.token_urlsafe, 24), repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[\w.~+/=-]+", self.token, re.ASCII):
            raise UsageError("--token may have letters, digits and ._~+/=- only.")


@dataclass(frozen=True)
class Site:
    """What is served beside the API."""

    routes: Sequence[BaseRoute]
    token_page: Path | None = None
    """Where a browser that has not given the token can enter it."""
    stores: Sequence[Store] = ()
    """The pipelines that it shows, and is unhealthy without."""


API_ALONE = Site([Route("/", lambda _: RedirectResponse("openapi.json"))])


@contextmanager
def serving(api: Api, site: Site, settings: ServerSettings, stop: threading.Event) -> Iterator[str]:
    """Yields the server's link, which holds the token unless the user has set that.

    If the server fails, `stop` is set, and leaving the block raises the error.
    """
    with _listening(settings) as listener, Background(stop, SHUTDOWN_SECONDS) as background:
        address, port = listener.getsockname()[:2]
        token = settings.token or settings.default_token
        trusts_loopback = not settings.token and is_loopback(address)
        app = Starlette(
            routes=[*api.routes(trusts_loopback), *_monitoring(api, site.stores), *site.routes],
            middleware=[Middleware(Access, token, trusts_loopback, site.token_page)],
            exception_handlers={MoodwireError: _refuse, HTTPException: _refuse},
        )
        server = uvicorn.Server(uvicorn.Config(app, **UVICORN))
        background.start(partial(server.run, [listener]))
        background.start(partial(api.model.follow, stop))
        link = f"http://{_as_host(address)}:{port}/"
        try:
            yield link if settings.token else f"{link}?token={token}"
        finally:
            server.should_exit = True


def _monitoring(api: Api, stores: Sequence[Store]) -> list[Route]:
    pipelines = {store.name: _given(store) for store in stores} or {api.pipeline: api.open_store}
    return [Route("/metrics", partial(api.metrics.answer, pipelines)), Route("/healthz", partial(_health, stores[:1]))]


def _given(store: Store) -> Callable[[], Store]:
    return lambda: store


def _health(stores: Sequence[Store], _: Request) -> Response:
    try:
        for store in stores:
            store.refresh()
    except MoodwireError:
        return PlainTextResponse("Redis does not answer\n", 503)
    return PlainTextResponse("ok\n")


async def _refuse(_: Request, error: Exception) -> Response:
    """Answers an error of moodwire's, or of routing, with its message as JSON."""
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
