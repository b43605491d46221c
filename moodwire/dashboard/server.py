"""Serves the page and its routes under /api, and keeps the alerts, in threads of the calling process.

Each route takes the selection's parameters, and `pipeline`. The page is their only user, so they may change between
releases. web/access.py says who may use them.
"""

import mimetypes
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from moodwire.alerts.watcher import Watcher
from moodwire.dashboard import posts
from moodwire.dashboard.counts import selected
from moodwire.dashboard.query import Query
from moodwire.dashboard.selection import Selection
from moodwire.dashboard.view import View
from moodwire.store import topics
from moodwire.store.rollups import totals
from moodwire.threads import Background
from moodwire.web import server
from moodwire.web.bodies import RefusedError, json_response, read_json
from moodwire.web.routes import Api
from moodwire.web.server import Site

STATIC = Path(__file__).with_name("static")
MAX_BODY_BYTES = 200_000


class TopicChange(Struct):
    name: str
    terms: str = ""
    """Separated by commas. They are added to any that the topic has, unless they `replace` those."""
    replace: bool = False
    remove: bool = False
    is_theme: bool = False


def dashboard_site(views: Sequence[View]) -> Site:
    names = [view.store.name for view in views]

    def view_for(request: Request) -> View:
        """Unless one is asked for, it is the first pipeline that has any results."""
        if not (name := request.query_params.get("pipeline")):
            return next((view for view in views if totals([view.store.first])), views[0])
        if name not in names:
            raise RefusedError(404, f"This dashboard serves only {', '.join(names)}.")
        return views[names.index(name)]

    def route(path: str, answer: Callable[[View, Any], object], body: type[Struct] | None = None) -> Route:
        """Makes a route whose answer is given the request's parameters, or for a POST its body."""

        async def endpoint(request: Request) -> Response:
            given = await read_json(request, MAX_BODY_BYTES, body) if body else request.query_params
            found = await run_in_threadpool(lambda: answer(view_for(request), given))
            return found if isinstance(found, Response) else json_response(found)

        return Route(f"/api/{path}", endpoint, methods=["POST" if body else "GET"])

    def selecting(path: str, answer: Callable[[Selection], object]) -> Route:
        return route(path, lambda view, given: answer(Selection(view, Query.parse(given))))

    routes = [
        route("overview", lambda view, _: view.overview(names)),
        selecting("selection", selected),
        selecting("posts", posts.listed),
        selecting("sample", posts.drawn),
        selecting("posts.csv", partial(_download, "posts.csv", posts.write_csv)),
        selecting("report.html", partial(_download, "report.html", posts.write_report)),
        route("labels", posts.give_label, posts.Labelling),
        route("topics", _change_topic, TopicChange),
        route("try", posts.tried, posts.Trial),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    return Site(routes, STATIC / "token.html", [view.store for view in views])


def _change_topic(view: View, change: TopicChange) -> None:
    if change.remove:
        topics.untrack(view.store, [change.name])
        return
    known = {name.lower(): terms for name, terms in topics.tracked_terms(view.store).items()}
    kept = () if change.replace and change.terms.strip() else known.get(change.name.strip().lower(), ())
    topics.track(view.store, {change.name: [*kept, *change.terms.split(",")]}, change.is_theme)


def _download(name: str, write: Callable[[Selection, Path], None], selection: Selection) -> Response:
    """Writes the file whole before it is sent, so that a failure cannot pass for a short one."""
    with tempfile.TemporaryDirectory(prefix="moodwire-") as folder:
        write(selection, Path(folder, name))
        # The open file outlives its folder, and goes however the sending ends.
        file = Path(folder, name).open("rb")  # noqa: SIM115
    headers = {
        "Content-Disposition": f'attachment; filename="moodwire-{selection.view.store.name}-{name}"',
        "Content-Length": str(os.fstat(file.fileno()).st_size),
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=mimetypes.guess_type(name)[0])


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk


@dataclass(frozen=True)
class DashboardSettings(server.ServerSettings):
    stall_after: float
    webhook: str | None = field(repr=False)


@contextmanager
def serving(views: Sequence[View], api: Api, settings: DashboardSettings, stop: threading.Event) -> Iterator[str]:
    """Yields the page's link, which holds the token only if that was made here.

    If the server or the alerts fail, `stop` is set, and leaving the block raises the error.
    """
    watchers = [Watcher(view.store, settings.stall_after, settings.webhook) for view in views]
    with (
        Background(stop, server.SHUTDOWN_SECONDS) as background,
        server.serving(api, dashboard_site(views), settings, stop) as link,
    ):
        for view, watcher in zip(views, watchers, strict=True):
            background.start(partial(watcher.run, stop))
            background.start(partial(view.cache.keep_tidy, stop))
        yield link
