"""The dashboard's routes. web/access.py says who may use which."""

from collections.abc import Sequence
from pathlib import Path

from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from moodwire.dashboard.page_routes import PageRoutes
from moodwire.dashboard.view import View
from moodwire.web.server import Site

STATIC = Path(__file__).with_name("static")


def dashboard_site(views: Sequence[View]) -> Site:
    routes = [*PageRoutes(views).routes(), Mount("/", StaticFiles(directory=STATIC, html=True))]
    return Site(routes, STATIC / "token.html", [view.store for view in views])
