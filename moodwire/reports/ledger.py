"""Rows kept in temporary files, in parts that each fit in memory."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain

import polars as pl

from moodwire.spool import Spool

PARTS = 16
PART_MEMORY_BYTES = 1 << 20
FEWEST_READ = 100_000
"""Small parts are read together, as each query has a fixed cost."""


class Ledger(ExitStack):
    """All rows of one `cluster` are in one part, so whatever is counted by cluster can be added up over the parts."""

    def __init__(self, key: str) -> None:
        """Of rows with the same value in the column `key`, only the first is read back."""
        super().__init__()
        self._key = key
        self._parts = [self.enter_context(Spool[bytes](PART_MEMORY_BYTES)) for _ in range(PARTS)]
        self._rows = 0
        self._may_have_repeats = False
        """Once a reading has found none, later ones need not search."""

    def add(self, rows: pl.DataFrame) -> None:
        for (number,), part in rows.group_by(pl.col("cluster") % PARTS):
            self._parts[number].append(part.write_ipc(None).getvalue())
        self._rows += len(rows)
        self._may_have_repeats = True

    def parts(self, *columns: str) -> Iterator[pl.DataFrame]:
        """These columns of each part's rows."""
        wanted, count = list(dict.fromkeys([self._key, *columns])), 0
        together = max(FEWEST_READ * PARTS // max(self._rows, 1), 1)
        for start in range(0, PARTS, together):
            packed = chain(*self._parts[start : start + together])
            if frames := [pl.read_ipc(one, columns=wanted) for one in packed]:
                rows = pl.concat(frames, rechunk=True)
                frames.clear()
                if self._may_have_repeats:
                    rows = rows.filter(pl.col(self._key).is_first_distinct())
                count += len(rows)
                yield rows
        self._may_have_repeats = count < self._rows
