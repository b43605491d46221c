"""The results that a report or a sheet is made of: from labelling some posts, or from a pipeline."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from functools import cache
from typing import TYPE_CHECKING, Self

import numpy as np

from moodwire.errors import ModelError, UsageError
from moodwire.grouping import CLOCK_SLACK_SECONDS, moments
from moodwire.models.classifier import Classifier
from moodwire.models.labelling import label, toward_topics
from moodwire.posts import Posts
from moodwire.producer.options import SourceOptions
from moodwire.reports.wording import counted, show_moment
from moodwire.results import Results
from moodwire.threads import overlapped
from moodwire.times import Time, to_id

if TYPE_CHECKING:
    from moodwire.store.pipeline import Store

THREADS = 2
ROW_FIELD = "moodwire_row"


@dataclass(frozen=True)
class Written:
    """A span of time in which posts were written. A date or time with no zone is in `zone`."""

    since: Time | None = None
    until: Time | None = None
    zone: tzinfo = UTC

    def bounds(self) -> tuple[float, float]:
        first = -np.inf if self.since is None else to_id(self.since, zone=self.zone)[0] / 1000
        last = np.inf if self.until is None else to_id(self.until, end=True, zone=self.zone)[0] / 1000
        if last < first:
            raise UsageError(f"The window ends ({self.until}) before it starts ({self.since}). Swap since and until.")
        return first, last


@dataclass
class Material:
    """It can be read once."""

    name: str
    batches: Iterable[Results]
    account: Callable[[], list[str]]
    """What was skipped. It is complete once the batches have been read."""
    find_model: Callable[[str], Classifier]
    """By the id that results carry."""
    written: Written = field(default_factory=Written)
    terms: Sequence[str] = ()
    """Those of a pipeline's own topics, which make no themes."""
    count: int = 0
    model_name: str | None = None
    _undated: int = 0
    _outside: int = 0
    _span: tuple[float, float] = (np.inf, -np.inf)
    """When the posts outside the window were written."""

    @classmethod
    def of_posts(
        cls, name: str, batches: Iterable[Posts], model: Classifier, written: Written,
        account: Callable[[], list[str]] = list,
    ) -> Self:  # fmt: skip
        labelled = overlapped(lambda posts: next(label(model, [posts])), batches, THREADS)
        return cls(name, (results for _, results in labelled), account, lambda _: model, written)

    @classmethod
    def of_pipeline(
        cls, store: "Store", written: Written, options: SourceOptions, partial: bool = False, wait: bool = False
    ) -> Self:
        """Of `options`, the filters and the limit apply."""
        from moodwire.export.job import Export
        from moodwire.lookup import find_stored_model
        from moodwire.store.topics import tracked_terms
        from moodwire.store.window import TrimWatch, Window

        def arrived_from(seconds: float) -> Window:
            return Window((round(max(seconds, 0) * 1000), 0), None, partial)

        # A post arrives at any time after it is written, or just before if its clock is fast. That slack is given up
        # where the cap has cut into it, or the --since that the message about a hole suggests would be refused too.
        window = arrived_from(written.bounds()[0] - CLOCK_SLACK_SECONDS)
        if TrimWatch(store, "results", replace(window, partial=True)).dropped:
            window = arrived_from(written.bounds()[0])
        export = Export(store, window, wait=wait)
        find_model = cache(lambda name: find_stored_model(name, lambda: store))
        batches = _filtered(export, options)
        if len(options.track) > 1:
            batches = (_read_toward_topics(batch, find_model) for batch in batches)
        terms = [term for terms in tracked_terms(store).values() for term in terms]
        return cls(f"pipeline {store.name}", batches, export.notes, find_model, written, terms)

    def __iter__(self) -> Iterator[Results]:
        first, last = self.written.bounds()
        for batch in self.batches:
            if self.written.since is not None or self.written.until is not None:
                times = moments(batch.posts)
                self._undated += int(np.isnan(times).sum())
                if len(outside := times[(times < first) | (times > last)]):
                    self._outside += len(outside)
                    self._span = min(self._span[0], outside.min()), max(self._span[1], outside.max())
                batch = batch.take(np.flatnonzero((first <= times) & (times <= last)).tolist())
            self.count += len(batch)
            if len(batch):
                yield batch

    def notes(self) -> list[str]:
        notes = []
        if self._outside:
            first, last = (show_moment(end, self.written.zone) for end in self._span)
            notes.append(
                f"Left out {counted(self._outside, 'post')} from outside the window, written {first} to {last}."
            )
        if self._undated:
            notes.append(f"Left out {counted(self._undated, 'post')} with no date, as --since and --until go by date.")
        return [*notes, *self.account()]


def _filtered(batches: Iterable[Results], options: SourceOptions) -> Iterator[Results]:
    chosen, count = options.filter(), 0
    for batch in batches:
        posts = chosen.apply(batch.posts.with_columns(batch.posts.columns | {ROW_FIELD: list(range(len(batch)))}))
        if options.limit is not None:
            posts = posts[: options.limit - count]
        rows = posts.columns.pop(ROW_FIELD)
        yield Results(posts, batch.predictions.take(rows))
        if (count := count + len(rows)) == options.limit:
            return


def _read_toward_topics(batch: Results, find_model: Callable[[str], Classifier]) -> Results:
    """The workers did not know the report's own topics, so the model that they used reads the posts toward those."""
    with suppress(ModelError):  # A worker may have used a file that the registry never saw.
        if "topics" in batch.posts.columns and (model := find_model(batch.predictions.model)).reads_toward:
            batch.predictions.toward = toward_topics(model, batch.posts, batch.predictions)
    return batch
