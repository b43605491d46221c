"""A fixed hash of a text: it chooses the holdout, and lets a model say which rows it has not seen."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from moodwire.models.layout import require, require_array

Hashes = NDArray[np.uint32]

RANGE = 1 << 32
MOST_KEPT = 20_000


def text_hashes(texts: Iterable[str]) -> Hashes:
    """Letter case and spaces at the ends make no difference."""
    return np.fromiter(map(crc32, map(str.encode, map(str.lower, map(str.strip, texts)))), np.uint32)


def is_held_out(found: Hashes, fraction: float) -> NDArray[np.bool_]:
    """A smaller holdout is part of every larger one, and a row never changes sides as the data grows."""
    return found < np.float64(fraction * RANGE)


def is_sampled(found: Hashes, share: float) -> NDArray[np.bool_]:
    """About that share of the rows. It goes by the middle bits, so that it does not follow the holdout."""
    return np.asarray((found >> 8) & 0xFFFF < share * 0x10000)


@dataclass(frozen=True, eq=False)
class Seen:
    """The lowest hashes of a model's training texts.

    A holdout is the rows with the lowest hashes, so these tell which rows of any holdout the model has not seen.
    """

    lowest: Hashes = field(default_factory=lambda: np.empty(0, np.uint32))

    def __post_init__(self) -> None:
        require_array("hashes", self.lowest, np.uint32, (None,))
        require(len(self.lowest) <= MOST_KEPT and np.all(self.lowest[1:] > self.lowest[:-1]), "hashes are unsorted")

    def plus(self, more: Hashes) -> "Seen":
        merged = np.sort(np.concatenate([self.lowest, more]))
        return Seen(merged[np.diff(merged, prepend=-1) > 0][:MOST_KEPT])

    def on_top_of(self, base: "Seen") -> "Seen":
        """For an adapted model. It keeps all of its own rows if they fit, since an audit must leave those out."""
        if len(self.lowest) > MOST_KEPT // 2:
            return self.plus(base.lowest)
        return self.plus(base.lowest[: MOST_KEPT - 1 - len(self.lowest)])

    def surely_has(self, found: Hashes) -> NDArray[np.bool_]:
        return np.searchsorted(self.lowest, found, "right") > np.searchsorted(self.lowest, found, "left")

    def surely_lacks(self, found: Hashes) -> NDArray[np.bool_]:
        known_up_to = int(self.lowest[-1]) if len(self.lowest) == MOST_KEPT else RANGE
        return ~self.surely_has(found) & (found < np.int64(known_up_to))
