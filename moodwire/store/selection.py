"""Choosing results by label, topic and confidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from moodwire.errors import UsageError
from moodwire.grouping import rows_by_topic
from moodwire.results import UNKNOWN, Results


@dataclass(frozen=True)
class Selection:
    labels: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    min_confidence: float = 0.0
    max_confidence: float = 1.0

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
            if labels:
                kept &= np.array([name.lower() in labels for name in (*batch.predictions.classes, UNKNOWN, UNKNOWN)])[
                    batch.predictions.codes
                ]
            if topics:
                about = [
                    row for topic, rows in rows_by_topic(batch.posts).items() if topic.lower() in topics for row in rows
                ]
                kept &= np.isin(np.arange(len(batch)), about)
            if kept.any():
                yield batch.take(np.flatnonzero(kept).tolist())
