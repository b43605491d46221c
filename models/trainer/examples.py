"""Training rows as a sparse matrix, and splitting them for cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from moodwire.models.fingerprints import Fingerprints
from moodwire.models.rows import Rows
from moodwire.models.trainer.corpus import Part

Mask = NDArray[np.bool_]

FOLDS = 5
ENOUGH_HELD_OUT = 4000
"""Once so many rows have been held out, further folds are not worth their time."""


class Featuring(Protocol):
    """What the trainer asks of a text pipeline."""

    @property
    def feature_count(self) -> int: ...

    def rows(self, texts: list[Any]) -> Rows: ...


@dataclass(frozen=True, eq=False)
class Examples:
    features: sparse.csr_array
    classes: NDArray[np.intp]
    sources: NDArray[np.intp]
    """0 for the main rows, and from 1 for the extra corpora."""
    weights: NDArray[np.float32]
    fingerprints: Fingerprints
    answerable: Mask
    """False where the pipeline would answer `unknown`."""

    @classmethod
    def of(cls, part: Part, pipeline: Featuring) -> Self:
        rows, count = pipeline.rows(part.texts), len(part.texts)
        matrix = rows.used["value"].copy(), rows.used["column"].astype(np.int32), rows.offsets.astype(np.int32)
        features = sparse.csr_array(matrix, shape=(count, pipeline.feature_count))
        sources, weights = np.full(count, part.source), np.full(count, part.weight, np.float32)
        return cls(features, part.classes, sources, weights, part.fingerprints, rows.codes >= 0)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        features, *others = zip(*(part._columns() for part in parts), strict=True)
        return cls(sparse.vstack(features, format="csr"), *map(np.concatenate, others))

    def take(self, chosen: Mask) -> Self:
        return type(self)(*(column[chosen] for column in self._columns()))

    def without(self, held: Mask | None) -> Self:
        return self if held is None else self.take(~held)

    def rows(self) -> Rows:
        return Rows.of(self.features.indptr, self.features.indices, self.features.data)

    def importance(self, class_count: int) -> NDArray[np.float32]:
        """Row weights under which, within each corpus, every class counts the same."""
        cells = self.sources * class_count + self.classes
        counts = np.bincount(cells, minlength=(self.sources.max() + 1) * class_count).reshape(-1, class_count)
        fair = counts.sum(axis=1) / np.maximum((counts > 0).sum(axis=1), 1)
        return np.asarray(self.weights * fair[self.sources] / counts.ravel()[cells], np.float32)

    def folds(self) -> Iterator[Mask]:
        """The rows that each fold holds out. A text's fingerprint chooses its fold, so equal texts stay together."""
        held = 0
        for fold in range(FOLDS):
            chosen = self.fingerprints % FOLDS == fold
            if held < ENOUGH_HELD_OUT and chosen.any() and not chosen.all():
                held += int(chosen.sum())
                yield chosen

    def _columns(self) -> list[Any]:
        return [getattr(self, column.name) for column in fields(self)]

    def __len__(self) -> int:
        return len(self.classes)
