"""Takes in results a batch at a time, and keeps what a report needs of them in bounded memory."""

from collections.abc import Collection, Iterable
from contextlib import ExitStack
from typing import Self

import numpy as np
import polars as pl

from moodwire.admission.names import listed
from moodwire.errors import UsageError
from moodwire.grouping import split_by_topic
from moodwire.posts import MENTIONS_FIELD, NUMBERED_FIELD, TIME_FIELD, find_names
from moodwire.reports.figures import Slice
from moodwire.reports.ledger import Ledger
from moodwire.reports.rows import as_frame, label_column, with_keys
from moodwire.reports.sample import TextSample
from moodwire.reports.shares import ShareCounter
from moodwire.results import Results

CHUNK_ROWS = 100_000
CHUNK_BYTES = 24 << 20
COUNTED = ("post", "cluster", "label", "time", "repost", "name")


class Survey(ExitStack):
    """`posts` has a row for each post, whose `name` is its group. `mentions` has one for each topic of each post."""

    def __init__(self, by: str | None = None, keep_probabilities: bool = False) -> None:
        """An audit needs the probabilities."""
        super().__init__()
        self.by = by
        self.posts = self.enter_context(Ledger("post"))
        self.mentions = self.enter_context(Ledger("post", "name"))
        self.sample = TextSample()
        self.rows = 0
        self.labels: dict[str, None] = {}
        self.models: dict[str, tuple[str, ...]] = {}
        """The labels of each model that gave a result."""
        self._keep_probabilities = keep_probabilities
        self._columns: dict[str, None] = {}
        self._waiting: list[pl.DataFrame] = []
        self._waiting_mentions: list[pl.DataFrame] = []
        self._waiting_bytes = 0.0
        self._stored = 0

    def read(self, batches: Iterable[Results]) -> Self:
        for batch in batches:
            self.add(batch)
        self.flush()
        return self

    def add(self, batch: Results) -> None:
        if not len(batch):
            return
        found = batch.predictions
        self.labels |= dict.fromkeys(found.classes)
        self.models[found.model] = found.classes
        self._columns |= dict.fromkeys(batch.posts.columns)
        frame = as_frame(batch, self.rows, self._column_in(batch.posts.columns))
        if self._keep_probabilities:
            if tuple(self.labels) != found.classes:
                raise UsageError("These results come from models with different labels. Audit one model's window.")
            frame = frame.with_columns(probabilities=found.probabilities.astype(np.float32))
        for topic, (rows, own) in split_by_topic(batch.posts, found).items():
            places = np.array(rows) + (self.rows - self._stored)
            self._waiting_mentions.append(pl.DataFrame({"place": places, "name": topic, "label": label_column(own)}))
        self._waiting.append(frame)
        self._waiting_bytes += frame["text"].estimated_size()
        self.rows += len(batch)
        if self.rows - self._stored >= CHUNK_ROWS or self._waiting_bytes >= CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        """Stores the batches that have been added. They wait because Polars is far quicker on many rows at once."""
        if not self._waiting:
            return
        rows = with_keys(pl.concat(self._waiting))
        self.posts.add(rows.select(*COUNTED, "truth", pl.col("^probabilities$")))
        if self._waiting_mentions:
            mentions = pl.concat(self._waiting_mentions)
            self.mentions.add(rows.select(COUNTED)[mentions["place"]].with_columns(mentions["name"], mentions["label"]))
        self.sample.add(rows)
        self._waiting, self._waiting_mentions, self._waiting_bytes, self._stored = [], [], 0, self.rows

    def shares(self) -> Slice:
        """The shares of all the posts that have been added."""
        self.flush()
        counter = ShareCounter()
        for rows in self.posts.parts("cluster", "label"):
            counter.add(rows)
        return counter.whole(list(self.labels))

    def check_column(self) -> None:
        if self.by and not self._column_in(self._columns):
            names = [name for name in self._columns if name not in (TIME_FIELD, NUMBERED_FIELD, MENTIONS_FIELD)]
            raise UsageError(f"The posts have no column {self.by!r}. Give --by one of {listed(names, 40)}.")

    def _column_in(self, names: Collection[str]) -> str | None:
        """An input's column that has the name of a result's field gains `input_`."""
        found = find_names(names, self.by) or find_names(names, f"input_{self.by}") if self.by else []
        return found[0] if found else None
