"""Which results a selection holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from moodwire.admission.mentions import MentionFinder
from moodwire.dashboard.query import Span
from moodwire.grouping import moments, split_by_topic
from moodwire.results import UNKNOWN, Results


@dataclass(frozen=True)
class Scope:
    span: Span
    topic: str = ""
    words: tuple[str, ...] = ()
    label: str = ""

    def choose(self, batch: Results) -> Results:
        """The results as they were written. With a topic, the label that must match is the one toward that topic."""
        batch = self.with_words(self.in_span(batch))
        rows, about = self._about(batch)
        if self.label:
            names = np.array([*about.predictions.classes, UNKNOWN])
            rows = np.array(rows)[(names == self.label)[about.predictions.positions]].tolist()
        return _take(batch, rows)

    def in_span(self, batch: Results) -> Results:
        if self.span == Span():
            return batch
        seconds = moments(batch.posts)
        is_inside = (seconds >= self.span.since) & (seconds < (self.span.until or np.inf))
        return _take(batch, np.flatnonzero(is_inside).tolist())

    def with_words(self, batch: Results) -> Results:
        if not self.words or not len(batch):
            return batch
        found = self._finder.find(batch.posts.texts)
        return _take(batch, sorted(row for row, mentions in found.items() if len(mentions) == len(self.words)))

    def about_topic(self, batch: Results) -> Results:
        """The topic's results, each with its label toward that topic."""
        return self._about(batch)[1]

    def _about(self, batch: Results) -> tuple[list[int], Results]:
        if not self.topic:
            return list(range(len(batch))), batch
        rows, own = split_by_topic(batch.posts, batch.predictions).get(self.topic) or ([], batch.predictions.take([]))
        return rows, Results(batch.posts.take(rows), own)

    @cached_property
    def _finder(self) -> MentionFinder:
        return MentionFinder({term: [term] for term in self.words})


def _take(batch: Results, rows: list[int]) -> Results:
    return batch if len(rows) == len(batch) else batch.take(rows)
