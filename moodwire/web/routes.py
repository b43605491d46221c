"""The API's routes."""

from collections.abc import Callable, Sized
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Mount, Route

from moodwire.admission.limits import size_fault
from moodwire.models.classifier import Classifier
from moodwire.posts import MAX_TEXT_BYTES
from moodwire.store.erasure.forget import forget
from moodwire.store.store import Store
from moodwire.threads import in_thread
from moodwire.web.bodies import RefusedError, as_unprocessable, json_response, read_json, read_query
from moodwire.web.classify import Batcher, ServedModel
from moodwire.web.intake import Intake
from moodwire.web.metrics import Metrics
from moodwire.web.results import results_page
from moodwire.web.schema import MAX_BODY_BYTES, MAX_ITEMS, Erased, Forget, NewPosts, ResultsQuery, Texts, description

MOST_PUSHES = 64
"""At a time. Each has a thread, and may be waiting for Redis."""
LONGEST_UTF8 = 4


class Api:
    def __init__(
        self, open_store: Callable[[], Store], pinned: Classifier | None = None, pipeline: str = "main"
    ) -> None:
        """`open_store` is called only when Redis is needed, and may fail. `pinned` replaces the live model."""
        self.open_store, self.pipeline = open_store, pipeline
        self.metrics = Metrics()
        self.model = ServedModel(open_store, pinned)
        self._batcher = Batcher(self.model)
        self._intake = Intake(open_store)
        self._pushes = 0

    def routes(self, is_classify_open: bool) -> list[BaseRoute]:
        endpoints = [
            ("POST", "/classify", self._classify),
            ("POST", "/posts", self._push),
            ("POST", "/forget", self._forget),
            ("GET", "/results", self._results),
        ]
        version_1 = [
            Route(path, self.metrics.counting(f"/v1{path}", endpoint), methods=[method])
            for method, path, endpoint in endpoints
        ]
        return [
            Mount("/v1", routes=version_1),
            Route("/openapi.json", lambda _: json_response(description(is_classify_open))),
        ]

    async def _classify(self, request: Request) -> Response:
        body = await read_json(request, MAX_BODY_BYTES, Texts)
        texts = body.texts
        toward: list[str | None] | None = [body.toward] * len(texts) if isinstance(body.toward, str) else body.toward
        if toward is not None and len(toward) != len(texts):
            raise RefusedError(422, f"There are {len(texts):,} texts, and `toward` lists {len(toward):,} subjects.")
        if not texts:
            return json_response({"results": []})
        _check_count(texts)
        characters = sum(map(len, texts))
        if characters * LONGEST_UTF8 > MAX_TEXT_BYTES:
            _check_lengths(texts)
        return Response(await self._batcher.classify(texts, characters, toward), media_type="application/json")

    async def _push(self, request: Request) -> Response:
        body, key = await read_json(request, MAX_BODY_BYTES, NewPosts), request.headers.get("Idempotency-Key")
        _check_count(body.posts)
        if self._pushes >= MOST_PUSHES:
            raise RefusedError(429, f"{MOST_PUSHES} requests are being pushed. Send fewer, with more posts in each.")
        self._pushes += 1
        try:
            return json_response(await in_thread(partial(self._intake.push, body, key)))
        finally:
            self._pushes -= 1

    async def _results(self, request: Request) -> Response:
        query = read_query(request.query_params, ResultsQuery)
        with as_unprocessable():
            return await run_in_threadpool(lambda: json_response(results_page(self.open_store(), query)))

    async def _forget(self, request: Request) -> Response:
        named = await read_json(request, MAX_BODY_BYTES, Forget)
        with as_unprocessable():
            return json_response(Erased(await in_thread(partial(self._erase, named))))

    def _erase(self, named: Forget) -> int:
        store = self.open_store()
        store.set_up()  # so that posts can be forgotten before any has arrived
        return forget(store, list(map(str, named.ids)), named.authors, named.keys)[0].posts


def _check_count(items: Sized) -> None:
    if len(items) > MAX_ITEMS:
        raise RefusedError(413, f"A request may have {MAX_ITEMS:,} items, and this has {len(items):,}. Split it.")


def _check_lengths(texts: list[str]) -> None:
    for place, text in enumerate(texts, 1):
        if fault := size_fault(1, len(text.encode())):
            raise RefusedError(413, f"Text {place} is {fault}.")
