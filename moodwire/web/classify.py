"""Labels the texts of requests to /v1/classify: with which model, and in which batches."""

import asyncio
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import msgspec

from moodwire.errors import StreamError
from moodwire.export.output import json_tables
from moodwire.models import file as model_file
from moodwire.models.classifier import Classifier
from moodwire.posts import Posts
from moodwire.results import Results
from moodwire.store.registry import Registry
from moodwire.store.store import Store
from moodwire.threads import in_thread
from moodwire.web.schema import MAX_ITEMS
from moodwire.wire.plain import object_type
from moodwire.worker.live import LiveModel

LOOK_SECONDS = 0.5
BATCH_SIZE = 200_000
"""In characters. A batch takes further requests until it is this large."""
CHARACTERS_A_TEXT = 50
"""What a text costs beyond its length."""
LONGEST_INLINE_SECONDS = 0.01
"""Quicker work runs in the event loop, as handing it to a thread would take longer than doing it."""

_IDS = [str(place) for place in range(1, MAX_ITEMS + 1)]
_encode = msgspec.json.Encoder().encode


class ServedModel:
    """The model that was given, or else the pipeline's live one.

    While Redis is away, the last live model stays in use. If there has been no Redis yet, the shipped one is.
    """

    def __init__(self, open_store: Callable[[], Store], pinned: Classifier | None) -> None:
        self._open_store = open_store
        self._is_pinned = pinned is not None
        self._live: LiveModel | None = None
        self.current = pinned
        """None until `load`, so that a dashboard whose API nobody calls loads no model for it."""

    def load(self) -> Classifier:
        if self.current is None:
            self._look()
            self.current = self.current or model_file.shipped()
        return self.current

    def follow(self, stop: threading.Event) -> None:
        while not stop.wait(LOOK_SECONDS):
            if self.current and not self._is_pinned:
                self._look()

    def _look(self) -> None:
        with suppress(StreamError):
            registry = Registry(self._open_store())
            self._live = self._live or LiveModel(registry)
            self.current = self._live.current
            self._live.follow(registry.live())


@dataclass(eq=False)
class Job:
    texts: list[str]
    toward: list[str | None] | None
    size: int
    answer: bytes = b""


class Batcher:
    """Labels the requests that arrive together in one call to the model. No request waits for others to come."""

    def __init__(self, model: ServedModel) -> None:
        self._model = model
        self._waiting: list[Job] = []
        self._turn = asyncio.Lock()
        self._seconds_a_character: tuple[Classifier, float] | None = None
        """As measured on the last batch, with that batch's model."""

    async def classify(self, texts: list[str], characters: int, toward: list[str | None] | None = None) -> bytes:
        """Gives the JSON of the answer. The request whose turn it is also labels the texts of those behind it."""
        self._waiting.append(job := Job(texts, toward, characters + CHARACTERS_A_TEXT * len(texts)))
        try:
            await asyncio.sleep(0)  # lets in the requests that came with this one
            async with self._turn:
                if not job.answer:
                    jobs, size = self._batch_from(job)
                    if self._is_quick(size):
                        self._label(jobs, size)
                    else:
                        await in_thread(partial(self._label, jobs, size))
        finally:
            self._waiting.remove(job)
        return job.answer

    def _batch_from(self, first: Job) -> tuple[list[Job], int]:
        """Picks a batch, with its size. Jobs with subjects are kept apart, as a model may refuse those."""
        jobs, size = [first], first.size
        for job in self._waiting:
            if size < BATCH_SIZE and job is not first and not job.answer and bool(job.toward) == bool(first.toward):
                jobs.append(job)
                size += job.size
        return jobs, size

    def _is_quick(self, size: int) -> bool:
        if self._seconds_a_character is None:
            return False
        measured_model, seconds = self._seconds_a_character
        return measured_model is self._model.current and size * seconds < LONGEST_INLINE_SECONDS

    def _label(self, jobs: list[Job], size: int) -> None:
        model, started = self._model.load(), time.perf_counter()
        ids = list(chain.from_iterable(_IDS[: len(job.texts)] for job in jobs))
        posts = Posts({"id": ids, "text": list(chain.from_iterable(job.texts for job in jobs))})
        toward = list(chain.from_iterable(job.toward or () for job in jobs)) or None
        [table] = json_tables([Results(posts, model.predict(posts.texts, toward=toward))])
        results = map(object_type(tuple(table)), *table.values())
        for job in jobs:
            job.answer = _encode({"results": list(islice(results, len(job.texts)))})
        self._seconds_a_character = model, (time.perf_counter() - started) / size
