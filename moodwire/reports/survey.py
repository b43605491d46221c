"""Takes in results a batch at a time, and keeps what a report needs of them in bounded memory."""

from collections.abc import Collection, Iterable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from functools import partial
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from moodwire.admission.names import listed
from moodwire.errors import UsageError
from moodwire.grouping import TopicLabels, topic_labels
from moodwire.posts import MENTIONS_FIELD, TIME_FIELD, find_names
from moodwire.reports.figures import Slice
from moodwire.reports.ledger import Ledger
from moodwire.reports.rows import as_frame, as_rows
from moodwire.reports.sample import TextSample
from moodwire.reports.shares import ShareCounter
from moodwire.results import Predictions, Results
from moodwire.threads import in_background

CHUNK_ROWS = 50_000
CHUNK_BYTES = 12 << 20
MENTION = pl.col("post") ^ pl.col("name").hash()
"""The same only for one post under one name."""
COUNTED = ("post", "cluster", "label", "time", "repost", "name")


class Waiting(NamedTuple):
    frame: pl.DataFrame
    predictions: Predictions
    topics: list[TopicLabels]


class Survey(ExitStack):
    """`posts` has a row for each post, whose `name` is its group. `mentions` has one for each topic of each post."""

    def __init__(self, by: str | None = None, keep_probabilities: bool = False) -> None:
        """An audit needs the probabilities."""
        super().__init__()
        self.by = by
        self.posts = self.enter_context(Ledger("post"))
        self.mentions = self.enter_context(Ledger("mention"))
        self.sample = TextSample()
        self.rows = 0
        self.labels: dict[str, None] = {}
        self.models: dict[str, tuple[str, ...]] = {}
        """The labels of each model that gave a result."""
        self._keep_probabilities = keep_probabilities
        self.columns: dict[str, None] = {}
        self._waiting: list[Waiting] = []
        self._waiting_rows = self._waiting_bytes = 0
        self._storing: Future[None] | None = None
        self.callback(self._await_storing)

    def read(self, batches: Iterable[Results]) -> Self:
        for batch in batches:
            self.add(batch)
        self.flush()
        return self

    def add(self, batch: Results) -> None:
        """Batches wait, because Polars is far quicker on many rows at once, and are then stored in the background."""
        if not len(batch):
            return
        found, columns = batch.predictions, batch.posts.columns
        self.labels |= dict.fromkeys(found.classes)
        self.models[found.model] = found.classes
        self.columns |= dict.fromkeys(columns)
        if self._keep_probabilities and tuple(self.labels) != found.classes:
            raise UsageError("These results come from models with different labels. Audit one model's window.")
        frame = as_frame(batch, self._column_in(columns))
        topics = topic_labels(batch.posts, found) if "topics" in columns else []
        self._waiting.append(Waiting(frame, found, topics))
        self.rows += len(batch)
        self._waiting_rows += len(batch)
        self._waiting_bytes += int(frame.estimated_size())
        if self._waiting_rows >= CHUNK_ROWS or self._waiting_bytes >= CHUNK_BYTES:
            self._start_storing()

    def flush(self) -> None:
        """Call it before reading the ledgers or the sample."""
        self._start_storing()
        if self._storing:
            self._storing.result()

    def _start_storing(self) -> None:
        if self._storing:
            self._storing.result()
        self._storing = in_background(partial(self._store, self._waiting, self.rows - self._waiting_rows))
        self._waiting, self._waiting_rows, self._waiting_bytes = [], 0, 0

    def _await_storing(self) -> None:
        """The ledgers must not be closed while they are written to."""
        if self._storing:
            wait([self._storing])

    def _store(self, waiting: list[Waiting], first_row: int) -> None:
        for classes, run in groupby(waiting, lambda batch: batch.predictions.classes):
            alike = list(run)
            rows = as_rows([batch.frame for batch in alike], classes, first_row)
            counted = rows.select(*COUNTED, "truth")
            if self._keep_probabilities:
                chances = np.concatenate([batch.predictions.probabilities for batch in alike], dtype=np.float32)
                counted = counted.with_columns(probabilities=chances)
            self.posts.add(counted)
            if any(batch.topics for batch in alike):
                listings = [pairs for batch in alike for pairs in batch.topics or [()] * len(batch.frame)]
                self.mentions.add(_mentions(listings, rows.select(COUNTED)))
            self.sample.add(rows)
            first_row += len(rows)

    def shares(self) -> Slice:
        """The shares of all the posts that have been added."""
        self.flush()
        counter = ShareCounter()
        for rows in self.posts.parts("cluster", "label"):
            counter.add(rows)
        return counter.whole(list(self.labels))

    def check_column(self) -> None:
        if self.by and not self._column_in(self.columns):
            names = [name for name in self.columns if name not in (TIME_FIELD, MENTIONS_FIELD)]
            raise UsageError(f"The posts have no column {self.by!r}. Give --by one of {listed(names, 40)}.")

    def _column_in(self, names: Collection[str]) -> str | None:
        """An input's column that has the name of a result's field gains `input_`."""
        if not self.by:
            return None
        found = find_names(names, self.by) or find_names(names, f"input_{self.by}")
        return found[0] if found else None


def _mentions(listings: list[TopicLabels], rows: pl.DataFrame) -> pl.DataFrame:
    """A row for each topic of each post, with the topic's name and the label toward it."""
    numbers = {pairs: number for number, pairs in enumerate(dict.fromkeys(listings))}
    schema = {"listing": pl.Int64, "name": pl.String, "label": pl.Categorical}
    topics = pl.DataFrame(
        [(number, *pair) for pairs, number in numbers.items() for pair in pairs], schema, orient="row"
    )
    listed = rows.drop("name", "label").with_columns(listing=pl.Series(list(map(numbers.get, listings))))
    return listed.join(topics, "listing", maintain_order="left").drop("listing").with_columns(mention=MENTION)
