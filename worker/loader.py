"""The model that a worker uses: one it was given, or whichever the registry says is live."""

import logging

from moodwire.errors import ModelError
from moodwire.models import file as model_file
from moodwire.models.classifier import Classifier
from moodwire.store.registry import Registry

log = logging.getLogger("moodwire")


def _tried(model: Classifier) -> Classifier:
    """Its kernels load or compile now, not in the middle of a batch."""
    model.predict(["ready ✓"], ["en"])
    return model


class LiveModel:
    def __init__(self, registry: Registry, pinned: Classifier | None = None) -> None:
        self._registry = registry
        self._pinned = pinned is not None
        self._seen: str | None = None
        self.current = _tried(pinned or self._first())

    def follow(self, live: str | None) -> None:
        """Take the live model if it has changed. Lanes pick it up between batches."""
        if self._pinned or live is None or live == self._seen:
            return
        if model := self._load(live):
            self.current = model
            log.info("Now labelling with model %s.", model.id, extra={"event": "model_swapped"})

    def _load(self, model_id: str) -> Classifier | None:
        try:
            model = _tried(model_file.from_bytes(self._registry.fetch(model_id)))
        except ModelError as error:
            model = None
            log.error("Model %s was not taken. %s", model_id, error, extra={"event": "model_refused"})
        self._seen = model_id
        return model

    def _first(self) -> Classifier:
        """The live model or, if that is damaged, the one that workers already running have kept."""
        history = self._registry.history()
        for model_id in reversed(history):
            if model := self._load(model_id):
                self._seen = history[-1]
                return model
        self._seen = history[-1] if history else None
        return model_file.shipped()
