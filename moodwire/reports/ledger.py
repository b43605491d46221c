"""Rows that are kept in memory while they are few, and otherwise in temporary files, in parts that each fit there."""

from collections.abc import Iterator
from contextlib import ExitStack

import polars as pl

from moodwire.spool import Spool

PARTS = 16
HELD_BYTES = 48 << 20
"""Room for over a million posts."""


class Ledger(ExitStack):
    """All rows of one `cluster` are in one part, so whatever is counted by cluster can be added up over the parts."""

    def __init__(self, key: str) -> None:
        """Of rows with the same value in the column `key`, only the first is read back."""
        super().__init__()
        self._key = key
        self._held: list[pl.DataFrame] = []
        self._parts: list[Spool[bytes]] = []
        self._rows = 0
        self._may_have_repeats = False
        """Once a reading has found none, later ones need not search."""

    def add(self, rows: pl.DataFrame) -> None:
        self._held.append(rows)
        self._rows += len(rows)
        self._may_have_repeats = True
        if self._parts or sum(held.estimated_size() for held in self._held) > HELD_BYTES:
            self._spill()

    def parts(self, *columns: str) -> Iterator[pl.DataFrame]:
        """These columns of each part's rows."""
        wanted, count = list(dict.fromkeys([self._key, *columns])), 0
        if self._held and self._may_have_repeats:
            self._held, self._may_have_repeats = [self._without_repeats(pl.concat(self._held, rechunk=True))], False
        yield from (held.select(wanted) for held in self._held)
        for part in self._parts:
            if frames := [pl.read_ipc(one, columns=wanted) for one in part]:
                rows = pl.concat(frames, rechunk=True)
                frames.clear()
                rows = self._without_repeats(rows) if self._may_have_repeats else rows
                count += len(rows)
                yield rows
        self._may_have_repeats &= count < self._rows

    def _without_repeats(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(pl.col(self._key).is_first_distinct())

    def _spill(self) -> None:
        self._parts = self._parts or [self.enter_context(Spool[bytes](1)) for _ in range(PARTS)]
        rows, self._held = pl.concat(self._held), []
        for (number,), part in rows.group_by(pl.col("cluster") % PARTS):
            self._parts[number].append(part.write_ipc(None).getvalue())
