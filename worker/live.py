"""What a worker follows while it runs: the live model, unless it was given one, and the pipeline's topics."""

import logging
from concurrent.futures import Future

from moodwire.admission.mentions import MentionFinder
from moodwire.errors import ModelError
from moodwire.models import file as model_file
from moodwire.models.classifier import Classifier
from moodwire.store.registry import Registry
from moodwire.store.store import Store
from moodwire.store.topics import tracked_terms
from moodwire.threads import in_background

log = logging.getLogger("moodwire")


def _tried(model: Classifier) -> Classifier:
    """Its kernels load or compile now, not in the middle of a batch."""
    model.predict(["ready ✓"], ["en"])
    if model.reads_toward:
        model.predict(["ready"], toward=[["ready"]])
    return model


class LiveModel:
    def __init__(self, registry: Registry, pinned: Classifier | None = None) -> None:
        self._registry = registry
        self._pinned = pinned is not None
        self._seen: str | None = None
        self._loading: Future[None] | None = None
        self.current = _tried(pinned or self._first())

    def follow(self, live: str | None) -> None:
        """Starts to load the live model if it has changed, and returns at once, since compiling can take seconds."""
        if self._loading and self._loading.done():
            finished, self._loading = self._loading, None
            finished.result()
        if live and live != self._seen and not (self._pinned or self._loading):
            self._loading = in_background(lambda: self._swap(live))

    def _swap(self, live: str) -> None:
        """Lanes pick the new model up between batches."""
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
        """The live model. If that is damaged, the last good one before it, which running workers still use."""
        history = self._registry.history()
        for model_id in reversed(history):
            if model := self._load(model_id):
                self._seen = history[-1]
                return model
        self._seen = history[-1] if history else None
        return model_file.shipped()


class LiveTopics:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._terms: dict[str, tuple[str, ...]] = {}
        self.finder: MentionFinder | None = None
        self.follow()

    def follow(self) -> None:
        if (terms := tracked_terms(self._store)) != self._terms:
            self._terms, self.finder = terms, MentionFinder(terms) if terms else None
            log.info("Now tracking %d topic(s).", len(terms), extra={"event": "topics_changed"})
