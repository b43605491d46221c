"""The kinds of model that a file can hold. Each is a text pipeline and a scorer, and both are a `layout.Component`."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from moodwire.models.choices import NETWORK
from moodwire.models.classifier import Explanation
from moodwire.models.kinds.classic import ClassicPipeline, LemmaPipeline
from moodwire.models.kinds.knn import Neighbours
from moodwire.models.kinds.linear import Linear
from moodwire.models.kinds.network import Network
from moodwire.models.layout import Component
from moodwire.models.text.features import TextPipeline

PIPELINES: dict[str, type[Component]] = {kind.recipe: kind for kind in (TextPipeline, ClassicPipeline, LemmaPipeline)}
"""By the name of the recipe. A network has a Reader instead."""
SCORERS: dict[str, type[Component]] = {"nb": Linear, "nb-lr": Linear, "knn": Neighbours, NETWORK: Network}
"""By the name of the algorithm."""


class Pipeline(Protocol):
    """Turns texts into whatever its kind's scorer reads."""

    @property
    def recipe(self) -> str: ...

    @property
    def feature_count(self) -> int: ...

    def rows(self, texts: list[Any]) -> Any:
        """Makes the scorer's input. Its `codes` hold LABELLED, OTHER_LANGUAGE or NO_EVIDENCE for each text."""


class Scorer(Protocol):
    """Turns what its pipeline gives into probabilities."""

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of features and of labels."""

    def score(self, rows: Any) -> NDArray[np.float64]:
        """Gives each row's probabilities. The code of each row that can be labelled becomes its best class."""

    def explain(self, pipeline: Any, texts: list[str], labels: tuple[str, ...]) -> list[Explanation | None]:
        """Gives an explanation for each text, or None where the label is `unknown`."""
