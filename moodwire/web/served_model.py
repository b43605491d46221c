"""The model that the API labels with: one that it was given, or the pipeline's live one."""

import threading
from collections.abc import Callable
from contextlib import suppress

from moodwire.errors import StreamError
from moodwire.models import file as model_file
from moodwire.models.classifier import Classifier
from moodwire.store.pipeline import Store
from moodwire.store.registry import Registry
from moodwire.worker.loader import LiveModel

LOOK_SECONDS = 0.5


class ServedModel:
    """While Redis is away, the last live model stays in use. If there has been no Redis yet, the shipped one is."""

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
