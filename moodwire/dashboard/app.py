"""The dashboard's routes. web/access.py says who may use which."""

from collections.abc import Sequence
from pathlib import Path

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from moodwire.dashboard.metrics import Metrics
from moodwire.dashboard.page_routes import PageRoutes
from moodwire.dashboard.view import View
from moodwire.errors import MoodwireError
from moodwire.web.server import Site

STATIC = Path(__file__).with_name("static")


def dashboard_site(views: Sequence[View]) -> Site:
    def metrics(_: Request) -> Response:
        return Response(generate_latest(Metrics(views)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def health(_: Request) -> Response:
        try:
            views[0].store.refresh()
        except MoodwireError:
            return PlainTextResponse("Redis does not answer\n", 503)
        return PlainTextResponse("ok\n")

    routes = [
        *PageRoutes(views).routes(),
        Route("/metrics", metrics),
        Route("/healthz", health),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    return Site(routes, STATIC / "token.html")
