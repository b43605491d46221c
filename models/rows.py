"""What a text pipeline hands to an algorithm."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(slots=True, eq=False)
class Rows:
    """A sparse row of features for each text. A column that occurs twice in a row counts twice."""

    offsets: NDArray[np.int64]
    """Text i has the entries from offsets[i] up to offsets[i + 1]."""
    entries: NDArray[Any]
    """Records of `column` and `value`. Those past the last offset mean nothing."""
    codes: NDArray[np.int16]
    """For each text 0, or OTHER_LANGUAGE or NO_EVIDENCE."""
