"""The kinds of model that a file can hold. Each is a text pipeline and a scorer.

To add a kind, write its two parts to the protocols here, and give it a row in KINDS and a name in choices.ALGORITHMS.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.models.classifier import Explanation
from moodwire.models.kinds.classic import StoredClassic
from moodwire.models.kinds.knn import StoredNeighbours
from moodwire.models.kinds.linear import StoredLinear
from moodwire.models.kinds.network import StoredNetwork
from moodwire.models.text.features import StoredPipeline
from moodwire.models.text.reader import StoredReader


class Pipeline(Protocol):
    """Turns texts into whatever its kind's scorer reads."""

    @property
    def recipe(self) -> str: ...

    @property
    def feature_count(self) -> int: ...

    def rows(self, texts: list[Any]) -> Any:
        """The scorer's input. Its `codes` hold LABELLED, OTHER_LANGUAGE or NO_EVIDENCE for each text."""

    def stored(self) -> msgspec.Struct:
        """Its form in a model file, whose method `restore(recipe)` gives the pipeline back."""


class Scorer(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of features and of labels."""

    def score(self, rows: Any) -> NDArray[np.float64]:
        """Each row's probabilities. The code of each row that can be labelled becomes its best class."""

    def explain(self, pipeline: Any, texts: list[str], labels: tuple[str, ...]) -> list[Explanation | None]:
        """An explanation for each text, or None where the label is `unknown`."""

    def stored(self) -> msgspec.Struct:
        """Its form in a model file, whose method `restore()` gives the scorer back."""


@dataclass(frozen=True)
class Kind:
    stored_pipeline: Any
    """The struct, or union of structs, that the file's `text` is read as."""
    stored_scorer: Any
    """The same for the file's `scorer`."""


KINDS = {
    "nb": Kind(StoredPipeline | StoredClassic, StoredLinear),
    "nb-lr": Kind(StoredPipeline | StoredClassic, StoredLinear),
    "knn": Kind(StoredPipeline | StoredClassic, StoredNeighbours),
    "network": Kind(StoredReader, StoredNetwork),
}
"""By the name of the algorithm."""
