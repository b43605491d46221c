"""The routes."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from moodwire.dashboard.access import Access
from moodwire.dashboard.bodies import refusal
from moodwire.dashboard.charts import RANGES
from moodwire.dashboard.metrics import Metrics
from moodwire.dashboard.view import View
from moodwire.errors import MoodwireError

MAX_TRIED_BYTES = 200_000


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def make_app(views: Sequence[View], token: str, on_loopback: bool) -> Starlette:
    named = {view.store.name: view for view in views}

    def view_for(request: Request) -> View:
        """Unless one is asked for, the first pipeline that has any results."""
        if name := request.query_params.get("pipeline"):
            if name not in named:
                raise HTTPException(404, "This dashboard has no such pipeline.")
            return named[name]
        return next((view for view in views if view.has_results()), views[0])

    def api(answer: Callable[[View, dict[str, str]], Any]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            asked = {"range": "auto", "label": "", "topic": ""} | dict(request.query_params)
            if asked["range"] not in ("auto", *RANGES):
                raise HTTPException(400, f"range is one of {', '.join(RANGES)}.")
            return _json(answer(view_for(request), asked))

        return endpoint

    async def try_text(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_TRIED_BYTES:
                raise HTTPException(413, f"A text to try may have {MAX_TRIED_BYTES:,} bytes.")
        return _json(await run_in_threadpool(lambda: view_for(request).tried(body.decode(errors="replace"))))

    def health(_: Request) -> Response:
        try:
            views[0].store.refresh()
        except MoodwireError:
            return PlainTextResponse("Redis does not answer\n", 503)
        return PlainTextResponse("ok\n")

    routes = [
        Route("/api/overview", api(lambda view, asked: view.overview(asked["range"]) | {"pipelines": list(named)})),
        Route("/api/posts", api(lambda view, asked: view.posts(asked["label"], asked["topic"]))),
        Route("/api/drivers", api(lambda view, asked: view.drivers(asked["range"], asked["topic"]))),
        Route("/api/try", try_text, methods=["POST"]),
        Route("/metrics", lambda _: Response(generate_latest(Metrics(views)), media_type=CONTENT_TYPE_PLAIN_0_0_4)),
        Route("/healthz", health),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Access, token=token, on_loopback=on_loopback)],
        exception_handlers={MoodwireError: lambda _, error: refusal(error)},
    )
