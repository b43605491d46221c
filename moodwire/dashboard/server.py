"""Serves the page and its routes under /api, and keeps the alerts, in threads of the calling process.

Each route takes the selection's parameters, and `pipeline`. The page is their only user, so they may change between
releases. web/access.py says who may use them.
"""

import mimetypes
import os
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from moodwire.dashboard.query import Query
from moodwire.dashboard.view import View
from moodwire.errors import UsageError
from moodwire.store import topics
from moodwire.store.labels import Draw
from moodwire.store.rollups import totals
from moodwire.threads import Background
from moodwire.web import server
from moodwire.web.bodies import RefusedError, json_response, read_json
from moodwire.web.routes import Api
from moodwire.web.server import Site

STATIC = Path(__file__).with_name("static")
MAX_BODY_BYTES = 200_000
USUAL_POSTS, MOST_POSTS = 20, 100


class Labelling(Struct):
    post: str
    label: str | None
    draw: Draw | None = None


class TopicChange(Struct):
    name: str
    terms: str = ""
    """Separated by commas. They are added to any that the topic has, unless they `replace` those."""
    replace: bool = False
    remove: bool = False
    is_theme: bool = False


class Trial(Struct):
    text: str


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

    routes = [
        route("overview", lambda view, _: view.overview(names)),
        route("selection", _selection),
        route("posts", _posts),
        route("sample", _sample),
        route("posts.csv", lambda view, given: _download(view, given, "posts.csv")),
        route("report.html", lambda view, given: _download(view, given, "report.html")),
        route("labels", _label, Labelling),
        route("topics", _change_topic, TopicChange),
        route("try", _try, Trial),
        Mount("/", StaticFiles(directory=STATIC, html=True)),
    ]
    return Site(routes, STATIC / "token.html", [view.store for view in views])


def _selection(view: View, given: Mapping[str, str]) -> object:
    return view.explorer.selected(view.explorer.select(Query.parse(given)), is_quick="quick" in given)


def _posts(view: View, given: Mapping[str, str]) -> object:
    from moodwire.dashboard.posts import listed

    if (count := given.get("count", str(USUAL_POSTS))) not in map(str, range(1, MOST_POSTS + 1)):
        raise UsageError(f"A page has 1 to {MOST_POSTS} posts.")
    return listed(view, Query.parse(given), given.get("cursor", ""), int(count), given.get("sort") == "pressing")


def _sample(view: View, given: Mapping[str, str]) -> object:
    from moodwire.dashboard.posts import drawn

    return drawn(view, Query.parse(given))


def _label(view: View, body: Labelling) -> None:
    from moodwire.dashboard.posts import give_label

    give_label(view, body.post, body.label, body.draw)


def _try(view: View, body: Trial) -> object:
    from moodwire.dashboard.posts import tried

    return tried(view, body.text)


def _change_topic(view: View, change: TopicChange) -> None:
    if change.remove:
        topics.untrack(view.store, [change.name])
        return
    known = {name.lower(): terms for name, terms in topics.tracked_terms(view.store).items()}
    kept = () if change.replace and change.terms.strip() else known.get(change.name.strip().lower(), ())
    topics.track(view.store, {change.name: [*kept, *change.terms.split(",")]}, change.is_theme)


def _download(view: View, given: Mapping[str, str], name: str) -> Response:
    """Writes the file whole before it is sent, so that a failure cannot pass for a short one."""
    from moodwire.dashboard.posts import write_csv, write_report

    with tempfile.TemporaryDirectory(prefix="moodwire-") as folder:
        (write_csv if name == "posts.csv" else write_report)(view, Query.parse(given), Path(folder, name))
        # The open file outlives its folder, and goes however the sending ends.
        file = Path(folder, name).open("rb")  # noqa: SIM115
    headers = {
        "Content-Disposition": f'attachment; filename="moodwire-{view.store.name}-{name}"',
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
        for watcher in watchers:
            background.start(partial(watcher.run, stop))
        for view in views:
            background.start(partial(view.keep_tidy, stop))
        yield link
