"""What `moodwire run` does: sends posts through a temporary pipeline, and writes their results in input order."""

import time
from array import array
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from msgspec import Struct

from moodwire.analysis.filter import Filter, requiring
from moodwire.export.output import write_results
from moodwire.fingerprint import NO_FINGERPRINT, fingerprints
from moodwire.grouping import split_by_topic
from moodwire.local.in_order import InOrder
from moodwire.local.temporary import TemporaryPipeline
from moodwire.models.unknowns import Unknowns
from moodwire.posts import MAX_TOPICS
from moodwire.producer.inputs import Inputs
from moodwire.results import UNKNOWN, Results


class DeadPost(Struct):
    id: str
    reason: str


class TrueLabels(Struct):
    """Of the posts whose true label is one of the model's: how many have each, and how many the model gives each."""

    count: int
    labels: dict[str, int]
    model: dict[str, int]
    agreed: int


class RunSummary(Struct):
    count: int
    repeats: int
    """Rows that are the same post as an earlier one. They are written and counted too."""
    empty: int
    """Of the unknown posts, those that have no text."""
    written: int
    labels: dict[str, int]
    topics: dict[str, dict[str, int]]
    """The busiest first."""
    model: str | None
    dead: int
    dead_letters: list[DeadPost]
    """The first few."""
    input: dict[str, Any]
    seconds: float
    rate: int
    output: str | None
    truth: TrueLabels | None
    notes: list[str]
    """Why most posts are unknown, if they are."""


class Run:
    def __init__(self, inputs: Inputs, only: Filter, exact: bool = False) -> None:
        """`only` keeps posts by their columns, and chooses the labels to write. `exact` is as for `write_results`."""
        self._only = only
        self._written = 0
        self._fingerprints = array("Q")
        self._exact = exact
        self._inputs = inputs
        self._labels = Counter[str]()
        self._topics: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._truths = Counter[tuple[str | None, str]]()
        self._unknowns = Unknowns()
        self._model: str | None = None

    @property
    def count(self) -> int:
        """Posts that have been labelled so far."""
        return self._labels.total()

    def write(self, output: Path | BinaryIO, pipeline: TemporaryPipeline, started: float) -> RunSummary:
        """`started` is on the monotonic clock."""
        in_order = InOrder(pipeline.store, pipeline.checks)
        kept = Filter(where=self._only.where).apply(requiring(in_order.results(self._inputs), self._only.fields))
        chosen = replace(self._only, where=()).apply(map(self._counted, kept))
        write_results(output, map(self._count_written, chosen), self._exact)
        (posts := np.frombuffer(self._fingerprints, np.uint64)).sort()
        seconds = time.monotonic() - started
        return RunSummary(
            count=self.count,
            repeats=int(np.count_nonzero(posts[1:] == posts[:-1])),
            empty=self._unknowns.empty,
            written=self._written,
            labels=dict(self._labels),
            topics={
                name: dict(counts) for name, counts in sorted(self._topics.items(), key=lambda one: -one[1].total())
            },
            model=self._model,
            dead=in_order.dead,
            dead_letters=[DeadPost(letter.post_id, letter.reason) for letter in in_order.letters],
            input=self._inputs.tally.as_dict(),
            seconds=round(seconds, 3),
            rate=round(self.count / seconds),
            output=str(output) if isinstance(output, Path) else None,
            truth=self._true_labels(),
            notes=self._unknowns.notes(),
        )

    def _true_labels(self) -> TrueLabels | None:
        spelled = {label.lower(): label for label in self._labels if label != UNKNOWN}
        true, said, agreed = dict.fromkeys(spelled.values(), 0), dict.fromkeys(self._labels, 0), 0
        for (truth, label), count in self._truths.items():
            if known := spelled.get((truth or "").lower()):
                true[known] += count
                said[label] += count
                if known == label:
                    agreed += count
        return TrueLabels(sum(true.values()), true, said, agreed) if any(true.values()) else None

    def _count_written(self, batch: Results) -> Results:
        self._written += len(batch)
        return batch

    def _counted(self, batch: Results) -> Results:
        self._only.require_labels(batch.predictions.classes)
        posts = fingerprints(batch.posts)
        self._fingerprints.frombytes(posts[posts != NO_FINGERPRINT].tobytes())
        self._labels.update(batch.predictions.counts())
        self._unknowns.add(batch.predictions)
        self._model = batch.predictions.model
        if truths := batch.posts.columns.get("truth"):
            self._truths.update(zip(truths, batch.predictions.labels, strict=True))
        for topic, (_, own) in split_by_topic(batch.posts, batch.predictions).items():
            if topic in self._topics or len(self._topics) < MAX_TOPICS:
                self._topics[topic].update(own.counts())
        return batch
