"""Labels the texts of requests that arrive together in one call to the model. No request waits for others to come."""

import asyncio
import time
from collections import deque
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import msgspec

from moodwire.export.output import json_tables
from moodwire.models.classifier import Classifier
from moodwire.models.labelling import predict_posts
from moodwire.posts import Posts
from moodwire.results import Results
from moodwire.threads import in_thread
from moodwire.web.schema import MAX_ITEMS
from moodwire.web.served_model import ServedModel
from moodwire.wire.plain import object_type

BATCH_SIZE = 200_000
"""In characters. A batch takes further requests until it is this large."""
CHARACTERS_A_TEXT = 50
"""What a text costs beyond its length."""
LONGEST_INLINE_SECONDS = 0.01
"""Quicker work runs in the event loop, as handing it to a thread would take longer than doing it."""

_IDS = [str(place) for place in range(1, MAX_ITEMS + 1)]
_encode = msgspec.json.Encoder().encode


class Job(NamedTuple):
    texts: list[str]
    size: int
    answer: asyncio.Future[bytes]


class Batcher:
    def __init__(self, model: ServedModel) -> None:
        self._model = model
        self._waiting: deque[Job] = deque()
        self._working: asyncio.Task[None] | None = None
        self._seconds_a_character: tuple[Classifier, float] | None = None
        """As measured on the last batch, with that batch's model."""

    def classify(self, texts: list[str], characters: int) -> asyncio.Future[bytes]:
        """The JSON of the answer. Work starts in the loop's next turn, with all that has come by then."""
        loop = asyncio.get_running_loop()
        job = Job(texts, characters + CHARACTERS_A_TEXT * len(texts), loop.create_future())
        self._waiting.append(job)
        self._working = self._working or loop.create_task(self._work())
        return job.answer

    async def _work(self) -> None:
        while self._waiting:
            jobs, size = self._next_batch()
            try:
                if self._is_quick(size):
                    answers = self._label(jobs, size)
                else:
                    answers = await in_thread(partial(self._label, jobs, size))
            except Exception as error:
                for job in jobs:
                    if not job.answer.cancelled():
                        job.answer.set_exception(error)
                continue
            for job, answer in zip(jobs, answers, strict=True):
                if not job.answer.cancelled():
                    job.answer.set_result(answer)
        self._working = None

    def _next_batch(self) -> tuple[list[Job], int]:
        jobs, size = [], 0
        while self._waiting and size < BATCH_SIZE:
            jobs.append(self._waiting.popleft())
            size += jobs[-1].size
        return jobs, size

    def _is_quick(self, size: int) -> bool:
        if self._seconds_a_character is None:
            return False
        measured_model, seconds = self._seconds_a_character
        return measured_model is self._model.current and size * seconds < LONGEST_INLINE_SECONDS

    def _label(self, jobs: list[Job], size: int) -> list[bytes]:
        model, started = self._model.load(), time.perf_counter()
        ids = list(chain.from_iterable(_IDS[: len(job.texts)] for job in jobs))
        posts = Posts({"id": ids, "text": list(chain.from_iterable(job.texts for job in jobs))})
        [table] = json_tables([Results(posts, predict_posts(model, posts))])
        results = map(object_type(tuple(table)), *table.values())
        answers = [_encode({"results": list(islice(results, len(job.texts)))}) for job in jobs]
        self._seconds_a_character = model, (time.perf_counter() - started) / size
        return answers
