"""What a text pipeline hands to an algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step

CELL = np.dtype([("column", np.uint32), ("value", np.float32), ("token", np.uint32)])
"""`token` is the position of the word that the feature came from, for explanations."""
Cells = NDArray[Any]

Codes = NDArray[np.int16]


Offsets = NDArray[np.int64]

LABELLED = 0


@dataclass(slots=True, eq=False)
class Rows:
    """A sparse row of features for each text. A column that occurs twice in a row counts twice."""

    offsets: Offsets
    """Text i has the cells from offsets[i] up to offsets[i + 1]."""
    cells: Cells
    """Those past the last offset mean nothing."""
    codes: Codes
    """For each text LABELLED, OTHER_LANGUAGE or NO_EVIDENCE."""

    @classmethod
    def of(cls, offsets: Any, columns: Any, values: Any) -> "Rows":
        cells = np.zeros(len(columns), CELL)
        cells["column"], cells["value"] = columns, values
        return cls(np.asarray(offsets, np.int64), cells, np.full(len(offsets) - 1, LABELLED, np.int16))

    @property
    def used(self) -> Cells:
        return self.cells[: self.offsets[-1]]

    def spans(self) -> Iterator[slice | None]:
        """For each text the slice of its cells, or None if it cannot be labelled."""
        for code, (first, end) in zip(self.codes.tolist(), pairwise(self.offsets.tolist()), strict=True):
            yield slice(first, end) if code >= 0 else None


@step
def add(cells: Cells, count: int, token: int, column: int, value: float) -> int:
    """Writes a cell after the first `count`, and returns the new count."""
    cell = cells[np.uint64(count)]
    cell["column"] = column
    cell["value"] = value
    cell["token"] = token
    return count + 1
