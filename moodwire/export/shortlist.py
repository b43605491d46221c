"""The few posts that rank highest out of many, with no repeats."""

import re
from collections.abc import Callable, Container, Hashable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")

OPENING, VARYING = r"^(?:'+|rt +)", r"(?:https?://[!-~]+|@[a-z0-9_]+:?) *"
"""What differs between a post and its reposts or copies, once it is in lower case.

A leading `'` is CSV's guard against formulas, which stays in the text when a sheet is saved again as a workbook.
"""


def gist(text: str) -> str:
    """What a post and its reposts have in common."""
    return re.sub(f"{OPENING}|{VARYING}", "", text.lower()).strip()


class Shortlist(Generic[Item]):
    def __init__(self, size: int, left_out: Container[Hashable] = ()) -> None:
        self._size = size
        self._left_out = left_out
        self._kept: dict[Hashable, tuple[float, Item]] = {}
        self._floor = -np.inf

    def offer(self, ranks: NDArray[Any], key_of: Callable[[int], Hashable], item_of: Callable[[int], Item]) -> None:
        """Of rows with one key, the first is kept. A rank of minus infinity rules a row out."""
        for row in np.flatnonzero(ranks > self._floor).tolist():
            if ranks[row] <= self._floor or (key := key_of(row)) in self._kept or key in self._left_out:
                continue
            self._kept[key] = ranks[row], item_of(row)
            if len(self._kept) >= 2 * self._size:
                self._kept = dict(self._best())
                self._floor = min(rank for rank, _ in self._kept.values())

    def items(self) -> list[Item]:
        return [item for _, (_, item) in self._best()]

    def _best(self) -> list[tuple[Hashable, tuple[float, Item]]]:
        return sorted(self._kept.items(), key=lambda pair: -pair[1][0])[: self._size]
