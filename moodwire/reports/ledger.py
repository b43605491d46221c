"""Rows kept in temporary files, in parts that each fit in memory."""

from collections.abc import Iterator
from contextlib import ExitStack

import polars as pl

from moodwire.spool import Spool

PARTS = 8


class Ledger(ExitStack):
    """All rows of one `cluster` are in one part, so whatever is counted by cluster can be added up over the parts."""

    def __init__(self, *key: str) -> None:
        """Of rows with the same `key`, only the first is read back."""
        super().__init__()
        self._key = key
        self._parts = [self.enter_context(Spool[bytes]()) for _ in range(PARTS)]

    def add(self, rows: pl.DataFrame) -> None:
        for (number,), part in rows.group_by(pl.col("cluster") % PARTS):
            self._parts[number].append(part.write_ipc(None).getvalue())

    def parts(self, *columns: str) -> Iterator[pl.DataFrame]:
        """The rows of each part, with these columns or, if none is named, with all."""
        wanted = list(dict.fromkeys([*self._key, *columns])) if columns else None
        for spool in self._parts:
            if frames := [pl.read_ipc(packed, columns=wanted) for packed in spool]:
                yield pl.concat(frames).unique(self._key, keep="first")
