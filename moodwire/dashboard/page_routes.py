"""The routes under /api, which the page uses. Each takes the selection's parameters, and `pipeline`."""

import mimetypes
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from moodwire.dashboard import downloads
from moodwire.dashboard.query import Query
from moodwire.dashboard.view import View
from moodwire.errors import UsageError
from moodwire.store.labels import Draw
from moodwire.store.topics import track, untrack
from moodwire.web.bodies import RefusedError, json_response, read_json

MAX_BODY_BYTES = 200_000
USUAL_POSTS, MOST_POSTS = 20, 100


class Labelling(msgspec.Struct):
    post: str
    label: str | None
    draw: Draw | None = None


class Shown(msgspec.Struct):
    posts: Annotated[list[str], msgspec.Meta(max_length=MOST_POSTS)]


class TopicChange(msgspec.Struct):
    name: str
    terms: str = ""
    """Separated by commas."""
    remove: bool = False


class Trial(msgspec.Struct):
    text: str


class PageRoutes:
    def __init__(self, views: Sequence[View]) -> None:
        self._views = {view.store.name: view for view in views}

    def routes(self) -> list[Route]:
        return [
            Route("/api/overview", self.overview),
            Route("/api/selection", self.selection),
            Route("/api/posts", self.posts),
            Route("/api/newer", self.newer),
            Route("/api/sample", self.sample),
            Route("/api/posts.csv", self.csv),
            Route("/api/report.html", self.report),
            Route("/api/missing", self.missing, methods=["POST"]),
            Route("/api/labels", self.label, methods=["POST"]),
            Route("/api/topics", self.change_topic, methods=["POST"]),
            Route("/api/try", self.try_text, methods=["POST"]),
        ]

    def view_for(self, request: Request) -> View:
        """Unless one is asked for, the first pipeline that has any results."""
        views = list(self._views.values())
        if not (name := request.query_params.get("pipeline")):
            return next((view for view in views if view.has_results()), views[0])
        if name not in self._views:
            raise RefusedError(404, f"This dashboard serves only {', '.join(self._views)}.")
        return self._views[name]

    def overview(self, request: Request) -> Response:
        return json_response(self.view_for(request).overview(list(self._views)))

    def selection(self, request: Request) -> Response:
        return json_response(self.view_for(request).selection(_query(request)))

    def posts(self, request: Request) -> Response:
        count = request.query_params.get("count", str(USUAL_POSTS))
        if count not in map(str, range(1, MOST_POSTS + 1)):
            raise UsageError(f"A page has 1 to {MOST_POSTS} posts.")
        return json_response(self.view_for(request).posts(_query(request), _cursor(request), int(count)))

    def newer(self, request: Request) -> Response:
        return json_response(self.view_for(request).newer(_query(request), _cursor(request)))

    def sample(self, request: Request) -> Response:
        return json_response(self.view_for(request).sample(_query(request)))

    def csv(self, request: Request) -> Response:
        return self._download(request, "posts.csv", downloads.write_csv)

    def report(self, request: Request) -> Response:
        return self._download(request, "report.html", downloads.write_report)

    async def missing(self, request: Request) -> Response:
        body = await read_json(request, MAX_BODY_BYTES, Shown)
        return json_response(await run_in_threadpool(lambda: self.view_for(request).missing(body.posts)))

    async def label(self, request: Request) -> Response:
        body = await read_json(request, MAX_BODY_BYTES, Labelling)
        await run_in_threadpool(lambda: self.view_for(request).give_label(body.post, body.label, body.draw))
        return json_response({})

    async def change_topic(self, request: Request) -> Response:
        body = await read_json(request, MAX_BODY_BYTES, TopicChange)
        store = (await run_in_threadpool(self.view_for, request)).store
        if body.remove:
            await run_in_threadpool(untrack, store, [body.name])
        else:
            await run_in_threadpool(track, store, {body.name: body.terms.split(",")})
        return json_response({})

    async def try_text(self, request: Request) -> Response:
        body = await read_json(request, MAX_BODY_BYTES, Trial)
        return json_response(await run_in_threadpool(lambda: self.view_for(request).tried(body.text)))

    def _download(self, request: Request, name: str, write: Callable[[Path, downloads.Download], None]) -> Response:
        """The file is written whole before it is sent, so that a failure cannot pass for a short one."""
        view = self.view_for(request)
        with tempfile.TemporaryDirectory(prefix="moodwire-") as folder:
            write(Path(folder, name), view.download(_query(request)))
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


def _query(request: Request) -> Query:
    return Query.parse(request.query_params)


def _cursor(request: Request) -> str:
    return request.query_params.get("cursor", "")
