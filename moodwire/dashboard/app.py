"""The web application. access.py says who may use which route."""

from collections.abc import Sequence
from pathlib import Path

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from moodwire.dashboard.access import Access
from moodwire.dashboard.bodies import refusal
from moodwire.dashboard.metrics import Metrics
from moodwire.dashboard.page_routes import PageRoutes
from moodwire.dashboard.view import View
from moodwire.errors import MoodwireError


def make_app(routes: Sequence[BaseRoute], token: str, on_loopback: bool) -> Starlette:
    """A route that raises one of moodwire's errors answers with its message, as JSON."""
    return Starlette(
        routes=routes,
        middleware=[Middleware(Access, token=token, on_loopback=on_loopback)],
        exception_handlers={MoodwireError: lambda _, error: refusal(error)},
    )


def dashboard_routes(views: Sequence[View]) -> list[BaseRoute]:
    """The last one takes every path, so further routes go before these."""

    def metrics(_: Request) -> Response:
        return Response(generate_latest(Metrics(views)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def health(_: Request) -> Response:
        try:
            views[0].store.refresh()
        except MoodwireError:
            return PlainTextResponse("Redis does not answer\n", 503)
        return PlainTextResponse("ok\n")

    return [
        *PageRoutes(views).routes(),
        Route("/metrics", metrics),
        Route("/healthz", health),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
