"""The work of `export`: a window of a pipeline's results, written as they are, as counts, or as a sheet to label."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from moodwire.export.counts import count_tables
from moodwire.export.output import write_results
from moodwire.export.writers import write_tables
from moodwire.fingerprint import marked_where_needed
from moodwire.results import Results
from moodwire.store import results
from moodwire.store.backlog import await_backlog
from moodwire.store.pipeline import Store
from moodwire.store.registry import Registry
from moodwire.store.selection import Selection
from moodwire.store.window import TrimWatch, Window

if TYPE_CHECKING:
    from moodwire.export.drawing import Sheet


class Export:
    """Iterating over it reads the results. `report` reads a pipeline through it too."""

    def __init__(self, store: Store, window: Window, selection: Selection | None = None, wait: bool = False) -> None:
        """It first waits for the window's backlog: while that moves or, with `wait`, for as long as it takes."""
        self._unlabelled = await_backlog(store, window, wait)
        self._store, self._window, self._selection = store, window, selection or Selection()
        self._watch = TrimWatch(store, "results", window)
        self.count = 0

    def __iter__(self) -> Iterator[Results]:
        for batch in self._selection.apply(results.read(self._store, self._window, self._watch)):
            self.count += len(batch)
            yield batch

    def notes(self) -> list[str]:
        return list(filter(None, [self._unlabelled, self._watch.warning]))

    def write_results(self, target: Path | BinaryIO, exact: bool = False) -> None:
        marked = (Results(marked_where_needed(batch.posts), batch.predictions) for batch in self._by_arrival())
        write_results(target, marked, exact)

    def write_counts(self, target: Path | BinaryIO, seconds: int, exact: bool = False) -> None:
        write_tables(target, count_tables(self._by_arrival(), seconds), exact)

    def write_sheet(self, target: Path | BinaryIO, sheet: "Sheet", exact: bool = False) -> None:
        from moodwire.lookup import find_model

        live = find_model("live", lambda: self._store) if Registry(self._store).live() else None
        sheet.offer_results(self._by_arrival(), live)
        write_tables(target, [sheet.table()], exact)

    def _by_arrival(self) -> Iterator[Results]:
        return results.noting_dates(self, self._window)
