"""What the rest of moodwire asks of a model, wherever it comes from."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from moodwire.errors import UsageError
from moodwire.results import Predictions

Explanation = dict[str, Any]
"""What `classify --explain --json` prints for one text. docs/training.md describes it."""


class Classifier(Protocol):
    """A model of any kind. Labelling takes only `id`, `labels`, `reads_toward` and `predict`."""

    @property
    def id(self) -> str:
        """The name that results carry. Models with the same id give the same answers."""

    @property
    def labels(self) -> tuple[str, ...]:
        """In alphabetical order, and without `unknown`."""

    @property
    def reads_toward(self) -> bool:
        """Whether `predict` takes `toward`."""

    def predict(
        self,
        texts: Iterable[str | None],
        langs: Iterable[str | None] | None = None,
        *,
        toward: Iterable[Sequence[str] | None] | None = None,
    ) -> Predictions:
        """Labels texts. `langs` has each text's language tags, and `toward` the subject to judge in each."""

    @property
    def algorithm(self) -> str: ...

    def describe(self) -> dict[str, Any]:
        """What `moodwire model show` prints."""

    def explain(self, texts: list[str]) -> list[Explanation | None]:
        """An explanation for each text, or None where the model has none."""


def cannot_read_toward(model: Classifier) -> UsageError:
    return UsageError(
        f"The model {model.id} ({model.algorithm}) labels only whole texts, not the mood toward a subject. "
        "Use --model default, or leave out --toward."
    )
