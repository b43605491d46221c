"""One pipeline as the dashboard serves it: its state, its models, and the explorer of its results."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from moodwire.dashboard.overview import Overview, overview
from moodwire.errors import MoodwireError
from moodwire.lookup import find_model
from moodwire.models.classifier import Classifier
from moodwire.models.explain import leading_words
from moodwire.store.pipeline import Store
from moodwire.store.registry import Registry
from moodwire.store.status import status

if TYPE_CHECKING:
    from moodwire.dashboard.explorer import Explorer

WORDS_SHOWN = 4
LONGEST_START_SECONDS = 300
TIDY_SECONDS = 2


class View:
    def __init__(self, store: Store, pinned: Classifier | None = None, starts_workers: bool = False) -> None:
        """`pinned` is the model that the workers were given, if they do not follow the registry."""
        self.store = store
        self._pinned = pinned
        self._starting_until = time.monotonic() + LONGEST_START_SECONDS if starts_workers else 0.0
        self._model: Callable[[str], Classifier] = lru_cache(maxsize=3)(lambda name: find_model(name, lambda: store))
        self._explorer: Explorer | None = None
        self._lock = threading.Lock()

    @property
    def explorer(self) -> "Explorer":
        """Is made when a page first asks, because Polars would slow the start of every dashboard."""
        from moodwire.dashboard.explorer import Explorer

        with self._lock:
            self._explorer = self._explorer or Explorer(self.store)
            return self._explorer

    def keep_tidy(self, stop: threading.Event) -> None:
        """Takes erased posts out of the explorer's cache, even while no page is open."""
        while not stop.wait(TIDY_SECONDS):
            if self._explorer:
                with suppress(MoodwireError):  # an outage has its own alert
                    self._explorer.tidy()

    def overview(self, pipelines: list[str]) -> Overview:
        if (report := status(self.store)).workers:
            self._starting_until = 0.0
        return overview(self.store, pipelines, report, starting=time.monotonic() < self._starting_until)

    def live_model(self) -> Classifier:
        return self._pinned or self._model(Registry(self.store).live() or "default")

    def explain(self, model_id: str, text: str) -> list[str]:
        """Gives the words that spoke for a text's label, if the model that gave it can still be had."""
        if self._pinned and self._pinned.id == model_id:
            return leading_words(self._pinned, text, WORDS_SHOWN)
        # Only an id is looked up. Any other name would open a file, or load a Hugging Face model.
        if re.fullmatch("[0-9a-f]+", model_id):
            with suppress(MoodwireError):
                return leading_words(self._model(model_id), text, WORDS_SHOWN)
        return []
