"""The work of `export`: a window of a pipeline's results, written as they are, as counts, or as a sheet to label."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from moodwire.analysis.figures import Slice
from moodwire.analysis.filter import Filter, requiring
from moodwire.analysis.periods import Period, period_of
from moodwire.export.output import write_results
from moodwire.export.writers import Columns, write_tables
from moodwire.fingerprint import marked_where_needed
from moodwire.results import UNKNOWN, Results
from moodwire.store import results
from moodwire.store.registry import Registry
from moodwire.store.status import await_backlog
from moodwire.store.store import Store
from moodwire.store.window import TrimWatch, Window
from moodwire.times import show_time

if TYPE_CHECKING:
    from moodwire.export.sheets import Sheet, SheetPlan

ALL_TOPICS = "(all)"


class Export:
    """Reads a window of a pipeline's results when it is iterated over. Reports and frames come through it too."""

    def __init__(self, store: Store, window: Window, only: Filter | None = None, wait: bool = False) -> None:
        """It first waits for the window's backlog: while that moves or, with `wait`, for as long as it takes."""
        self._unlabelled = await_backlog(store, window, wait)
        self._store, self._window, self._only = store, window, only or Filter()
        self._watch = TrimWatch(store, "results", window)
        self.count = 0

    def __iter__(self) -> Iterator[Results]:
        batches = results.read(self._store, self._window, self._watch)
        for batch in self._only.apply(requiring(batches, self._only.fields)):
            self.count += len(batch)
            yield batch

    def by_arrival(self) -> Iterator[Results]:
        """Reads the results, and warns if the window goes by other times than the posts' own dates."""
        return results.noting_dates(self, self._window)

    def notes(self) -> list[str]:
        return list(filter(None, [self._unlabelled, self._watch.warning]))

    def write_results(self, target: Path | BinaryIO, exact: bool = False) -> None:
        marked = (Results(marked_where_needed(batch.posts), batch.predictions) for batch in self.by_arrival())
        write_results(target, marked, exact)

    def write_counts(self, target: Path | BinaryIO, period: Period, exact: bool = False) -> None:
        """Writes a row for all the posts of each period, and then one for each of its topics."""
        from moodwire.analysis.frame import Table, by_topic, frame_of
        from moodwire.analysis.shares import shares

        labels, found = dict[str, None](), list[tuple[int, str, Slice]]()
        table = Table()
        for batch in self.by_arrival():
            labels |= dict.fromkeys(batch.predictions.classes)
            table.add(frame_of(batch, ("time", "label", "topics")))
        if table.rows:
            posts = table.scan().with_columns(period=period_of(period.starts(table.scan())))
            found += [(start, "", one) for (start,), one in shares(posts, [*labels], "period").items()]
            topics = shares(by_topic(posts), [*labels], "period", "topic")
            found += [(start, topic, one) for (start, topic), one in topics.items()]
        found.sort(key=lambda row: row[:2])
        own: Columns = {
            "time": [show_time(start * 1000) for start, _, _ in found],
            "topic": [topic or ALL_TOPICS for _, topic, _ in found],
            "posts": [one.posts for _, _, one in found],
        }
        counts = {
            f"label_{label}" if label in own else label: [one.counts().get(label, 0) for _, _, one in found]
            for label in (*labels, UNKNOWN)
        }
        write_tables(target, [own | counts], exact)

    def sheet(self, plan: "SheetPlan") -> "Sheet":
        """Draws a sheet by the doubt of the live model, which may have learned since the results were made."""
        from moodwire.analysis.frame import Table, frame_of
        from moodwire.export.sheets import COLUMNS, Sheet, draw
        from moodwire.lookup import find_model

        live = find_model("live", lambda: self._store) if Registry(self._store).live() else None
        table = Table()
        for batch in self.by_arrival():
            if live and live.id != batch.predictions.model:
                batch = Results(batch.posts, live.predict(batch.posts.texts, batch.posts.columns.get("lang")))
            table.add(frame_of(batch, COLUMNS))
        return draw(table.scan(), plan) if table.rows else Sheet({"id": [], "text": [], "label": []}, [])
