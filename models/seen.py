"""Which texts a model was trained on. A fixed hash of each text answers that, and also chooses the holdout."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from moodwire.models.layout import require, require_array
from moodwire.models.scoring.intervals import wilson

Hashes = NDArray[np.uint32]
Mask = NDArray[np.bool_]

RANGE = 1 << 32
MOST_KEPT = 20_000
MOST_OWN = MOST_KEPT // 2
"""An adapted model remembers all of its own rows if they are no more than this. Its base's sample gets the rest."""
CHANCE_OVERLAP = 0.05
"""Unrelated data may share a few common texts, such as "thanks!", with a model's training rows."""


def text_hashes(texts: Iterable[str]) -> Hashes:
    """Hashes each text. Letter case and spaces at the ends make no difference."""
    return np.fromiter(map(crc32, map(str.encode, map(str.lower, map(str.strip, texts)))), np.uint32)


def is_held_out(hashes: Hashes, fraction: float) -> Mask:
    """Chooses a holdout. A smaller one is part of every larger one, and no row changes sides as the data grows."""
    return hashes < np.float64(fraction * RANGE)


def is_sampled(hashes: Hashes, share: float) -> Mask:
    """Chooses about that share of the rows. It goes by the middle bits, so that it does not follow the holdout."""
    return np.asarray((hashes >> 8) & 0xFFFF < share * 0x10000)


@dataclass(frozen=True, eq=False)
class Seen:
    """The lowest hashes of a model's training texts, which its file keeps.

    A holdout is the rows with the lowest hashes, so these tell which rows of any holdout the model has not seen.
    """

    lowest: Hashes = field(default_factory=lambda: np.empty(0, np.uint32))

    def __post_init__(self) -> None:
        require_array("hashes", self.lowest, np.uint32, (None,))
        require(len(self.lowest) <= MOST_KEPT and np.all(self.lowest[1:] > self.lowest[:-1]), "hashes are unsorted")

    @property
    def is_sample(self) -> bool:
        """Whether the model had more texts than it can remember."""
        return len(self.lowest) == MOST_KEPT

    @property
    def complete_to(self) -> int:
        """The hash below which it has every one of the model's texts, and of its base's."""
        if len(self.lowest) < MOST_OWN:
            return RANGE
        # `on_top_of` keeps at least MOST_KEPT - MOST_OWN - 1 of the base's, so that many of the lowest have no gap.
        return int(self.lowest[-1 if self.is_sample else MOST_KEPT - MOST_OWN - 2])

    def plus(self, more: Hashes) -> "Seen":
        merged = np.sort(np.concatenate([self.lowest, more]))
        return Seen(merged[np.diff(merged, prepend=-1) > 0][:MOST_KEPT])

    def on_top_of(self, base: "Seen") -> "Seen":
        """Joins an adapted model's hashes to its base's. It keeps all of its own if they fit, for audits."""
        if len(self.lowest) > MOST_OWN:
            return self.plus(base.lowest)
        return self.plus(base.lowest[: MOST_KEPT - 1 - len(self.lowest)])

    def surely_has(self, hashes: Hashes) -> Mask:
        return np.searchsorted(self.lowest, hashes, "right") > np.searchsorted(self.lowest, hashes, "left")

    def surely_lacks(self, hashes: Hashes) -> Mask:
        return ~self.surely_has(hashes) & (hashes < np.int64(self.complete_to))


class Overlap:
    """Tells whether any of some models was trained on some texts, which it reads a batch at a time.

    A model of few rows remembers them all, so those can be left out of a score. A model of very many can answer for
    only a sample of any data (`default` for 0.6%), and that sample speaks for the rest.
    """

    def __init__(self, models: Sequence[object], names: Sequence[str] = ()) -> None:
        """`names` are what the warning calls the models. A model that keeps no record is taken to have seen nothing."""
        self._seen: list[Seen] = [getattr(model, "seen", Seen()) for model in models]
        self._names = names or ["The model"] * len(models)
        self._hits: list[set[int]] = [set() for _ in models]
        self._misses = [0 for _ in models]
        self._distinct = 0
        self.remembered = 0
        """How many of the texts so far one of the models remembers."""

    def add(self, texts: Sequence[str]) -> Mask:
        """Takes in more texts, and marks those that one of the models remembers."""
        distinct, places = np.unique(text_hashes(texts), return_inverse=True)  # so that one common text cannot decide
        remembered = np.zeros(len(texts), np.bool_)
        for number, seen in enumerate(self._seen):
            has = seen.surely_has(distinct)
            remembered |= has[places]
            self._hits[number].update(distinct[has].tolist())
            self._misses[number] += int((distinct[~has] < np.int64(seen.complete_to)).sum())
        self._distinct += len(distinct)
        self.remembered += int(remembered.sum())
        return remembered

    @property
    def warning(self) -> str | None:
        """Says why scores on the texts so far are void, if a model learned more of them than it can point out."""
        for number, name in enumerate(self._names):
            if share := self._learned_share(number):
                return (
                    f"{name} was trained on about {share:.0%} of these posts, judging by the few that it remembers, "
                    "so it will score lower on new ones."
                )
        return None

    def unseen(self, texts: Sequence[str]) -> Mask:
        """Marks the texts that can judge all the models fairly. Call it once all the texts have been added."""
        hashes, unseen = text_hashes(texts), np.ones(len(texts), np.bool_)
        for number, seen in enumerate(self._seen):
            unseen &= seen.surely_lacks(hashes) if self._learned_share(number) else ~seen.surely_has(hashes)
        return unseen

    def _learned_share(self, number: int) -> float:
        """Estimates from a model's sample what share of the texts it learned.

        It is 0 unless it is clearly more than chance explains, together with the rows that the model keeps whole.
        """
        seen, remembered = self._seen[number], self._hits[number]
        if not (hits := sum(map(seen.complete_to.__ge__, remembered))):
            return 0
        checked = hits + self._misses[number]
        explained = CHANCE_OVERLAP + (0 if seen.is_sample else len(remembered) / self._distinct)
        return hits / checked if wilson(hits / checked, checked).low > explained else 0
