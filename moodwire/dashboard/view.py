"""What the page shows of one pipeline."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from moodwire.alerts.book import read_book
from moodwire.dashboard import charts, drivers
from moodwire.errors import MoodwireError
from moodwire.grouping import topic_names
from moodwire.lookup import find_stored_model
from moodwire.models.classifier import Classifier
from moodwire.models.explain import leading_words
from moodwire.models.labelling import label
from moodwire.posts import Posts
from moodwire.results import Result
from moodwire.store import results
from moodwire.store.pipeline import Partition, Store
from moodwire.store.registry import Registry
from moodwire.store.rollups import totals
from moodwire.store.selection import Selection
from moodwire.store.state import Status
from moodwire.store.status import status

POSTS_SHOWN, WORDS_SHOWN, EVENTS_SHOWN = 15, 4, 6
LONGEST_SHOWN = 1000
NOW_SHARE = 0.25
"""The end of the range that the drivers take as now."""


class View:
    def __init__(self, store: Store, pinned: Classifier | None = None) -> None:
        """`pinned` is the model that the workers were given, if they do not follow the registry."""
        self.store = store
        self._pinned = pinned
        self._model: Callable[[str], Classifier] = lru_cache(maxsize=3)(
            lambda name: find_stored_model(name, lambda: store)
        )

    def has_results(self) -> bool:
        return bool(totals([self.store.first]))

    def overview(self, span: str) -> dict[str, Any]:
        report, book = status(self.store), read_book(self.store)
        partitions = self.reachable(report)
        return {
            "status": report,
            "totals": totals(partitions),
            "chart": charts.chart(partitions, span, time.time()),
            "alerts": list(book.active.values()),
            "cleared": [event for event in book.events[::-1] if event.state == "cleared"][:EVENTS_SHOWN],
        }

    def reachable(self, report: Status) -> list[Partition]:
        answering = {part.tweets for part in report.partitions}
        return [partition for partition in self.store.partitions if partition.keys.tweets in answering]

    def posts(self, wanted_label: str, topic: str) -> list[dict[str, Any]]:
        choose = Selection((wanted_label,) * bool(wanted_label), (topic,) * bool(topic)).apply
        return [self._shown(result) for batch in results.latest(self.store, POSTS_SHOWN, choose) for result in batch][
            ::-1
        ]

    def drivers(self, span: str, topic: str) -> dict[str, Any]:
        seconds = charts.RANGES.get(span) or min(filter(None, charts.RANGES.values()))
        return drivers.drivers(self.store, topic, time.time() - seconds * NOW_SHARE)

    def tried(self, text: str) -> dict[str, Any]:
        model = self._pinned or self._model(Registry(self.store).live() or "default")
        [result] = next(label(model, [Posts({"text": [text]})]))
        return self._shown(result)

    def _shown(self, result: Result) -> dict[str, Any]:
        fields = {name: str(result.fields.get(name) or "")[:LONGEST_SHOWN] for name in ("author", "url", "topics")}
        own = {name: getattr(result, name) for name in ("label", "confidence", "reason", "entry")}
        text = result.text if len(result.text) <= LONGEST_SHOWN else f"{result.text[:LONGEST_SHOWN]}…"
        return own | fields | {"text": text, "topics": topic_names(fields["topics"]), "words": self._words(result)}

    def _words(self, result: Result) -> list[str]:
        """The words that spoke for the label, if the model that gave it can still be had."""
        with suppress(MoodwireError):
            model = self._pinned if self._pinned and self._pinned.id == result.model else self._model(result.model)
            return [] if result.reason else leading_words(model, result.text, WORDS_SHOWN)
        return []
