"""Choosing results by label, topic and confidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from moodwire.errors import UsageError
from moodwire.grouping import topic_labels
from moodwire.results import UNKNOWN, Results


@dataclass(frozen=True)
class Selection:
    labels: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    min_confidence: float = 0.0
    max_confidence: float = 1.0
    no_reposts: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= self.max_confidence <= 1:
            raise UsageError("Confidence runs from 0 to 1, and the least must not be above the most.")

    def apply(self, batches: Iterable[Results]) -> Iterator[Results]:
        if self == Selection():
            yield from batches
            return
        labels, topics = ({name.strip().lower() for name in names} for names in (self.labels, self.topics))
        for batch in batches:
            confidence = batch.predictions.confidence
            kept = (self.min_confidence <= confidence) & (confidence <= self.max_confidence)
            if topics:
                kept &= _about(batch, topics, labels)
            elif labels:
                names = (*batch.predictions.classes, UNKNOWN)
                kept &= np.array([name.lower() in labels for name in names])[batch.predictions.positions]
            if self.no_reposts:
                kept &= ~np.array(batch.posts.reposts(), np.bool_)
            if kept.any():
                yield batch.take(np.flatnonzero(kept).tolist())


def _about(batch: Results, topics: set[str], labels: set[str]) -> list[bool]:
    """Whether each post is about one of the topics and, if labels are given, has one of them toward that topic."""
    labelled = topic_labels(batch.posts, batch.predictions)
    passing = {
        pairs
        for pairs in set(labelled)
        if any(topic.lower() in topics and (not labels or label.lower() in labels) for topic, label in pairs)
    }
    return [pairs in passing for pairs in labelled]
