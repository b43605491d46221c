"""A trained model: a text pipeline, a scorer, and the story of where they came from."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import UsageError
from moodwire.files import replacing
from moodwire.languages import names_only_others
from moodwire.models import layout
from moodwire.models.classifier import Explanation, cannot_read_toward
from moodwire.models.kinds import Pipeline, Scorer
from moodwire.models.kinds.network import Network
from moodwire.models.layout import require
from moodwire.models.seen import Seen
from moodwire.models.text.languages import ONE_LANGUAGE
from moodwire.models.text.reader import Reader
from moodwire.models.text.subjects import with_marks
from moodwire.models.text.texts import as_list, chunks, is_blank, is_missing
from moodwire.results import EMPTY, OTHER_LANGUAGE, UNKNOWN, Predictions

MOST_LABELS = int(np.iinfo(np.int16).max)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A Classifier that can be stored. It never changes, and may be shared between threads."""

    algorithm: str
    labels: tuple[str, ...]
    languages: tuple[str, ...]
    """Empty if the trainer could not tell. No language tag then counts as foreign."""
    pipeline: Pipeline
    scorer: Scorer
    provenance: dict[str, Any]
    seen: Seen

    def __post_init__(self) -> None:
        require(2 <= len(self.labels) <= MOST_LABELS, "there are too few or too many labels")
        require(list(self.labels) == sorted(set(self.labels) - {UNKNOWN}), "labels are repeated, reserved or unsorted")
        fitting = (self.pipeline.feature_count, len(self.labels))
        require(self.scorer.shape == fitting, "weights do not fit the features and labels")
        if isinstance(self.pipeline, Reader) and isinstance(self.scorer, Network):
            require(self.pipeline.row_count == len(self.scorer.table), "the table does not fit the words")

    @cached_property
    def id(self) -> str:
        """A short hash of the model's content."""
        return layout.content_id(self.to_bytes())

    @property
    def reads_toward(self) -> bool:
        return isinstance(self.pipeline, Reader) and self.pipeline.reads_toward

    def predict(
        self,
        texts: Iterable[str | None],
        langs: Iterable[str | None] | None = None,
        *,
        toward: Iterable[Sequence[str] | None] | None = None,
    ) -> Predictions:
        """Labels texts. `langs` gives each text's language tags, comma-separated, where the platform has any.

        `toward` gives each text the term, or terms, for the subject to judge. Without a mention, the whole text counts.
        """
        texts = as_list(texts, "texts")
        subjects = None if toward is None else as_list(toward, "subjects")
        if subjects is not None and len(subjects) != len(texts):
            raise UsageError(
                f"There are {len(texts)} texts and {len(subjects)} subjects. Give `toward` one, or None, for each text."
            )
        foreign = None if langs is None else self._tagged_foreign(as_list(langs, "language tags"), len(texts))
        codes, probabilities = [], []
        done = 0
        for chunk in chunks(texts):
            span = slice(done, done := done + len(chunk))
            rows = self.pipeline.rows(chunk if subjects is None else self.marked(chunk, subjects[span]))
            if foreign is not None:
                rows.codes[foreign[span]] = OTHER_LANGUAGE
            for row in (rows.codes < 0).nonzero()[0].tolist():
                if is_blank(chunk[row]):
                    rows.codes[row] = EMPTY
            probabilities.append(self.scorer.score(rows))
            codes.append(rows.codes)
        if len(codes) == 1:
            return Predictions(self.id, self.labels, codes[0], probabilities[0])
        return Predictions(self.id, self.labels, np.concatenate(codes), np.concatenate(probabilities))

    def marked(self, texts: list[Any], subjects: list[Any]) -> list[str]:
        """The texts as the model reads them toward these subjects, with a mark for each mention."""
        if not (isinstance(self.pipeline, Reader) and self.reads_toward):
            raise cannot_read_toward(self)
        return with_marks(texts, subjects, self.pipeline.alphabet)

    def explain(self, texts: list[str]) -> list[Explanation | None]:
        """The words behind each text's score, or the neighbours behind its vote. None where the label is `unknown`."""
        return [one for chunk in chunks(texts) for one in self.scorer.explain(self.pipeline, chunk, self.labels)]

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "algorithm": self.algorithm,
            "recipe": self.pipeline.recipe,
            "labels": list(self.labels),
            "languages": list(self.languages),
            "features": self.pipeline.feature_count,
            "provenance": deepcopy(self.provenance),
        }

    def to_bytes(self) -> bytes:
        text, scorer = layout.encode(self.pipeline), layout.encode(self.scorer)
        about = self.algorithm, self.pipeline.recipe, self.labels, self.languages, self.provenance
        has_senses = isinstance(self.pipeline, Reader) and self.pipeline.senses is not ONE_LANGUAGE
        content = layout.Content(*about, text, scorer, layout.store(self.seen.lowest))
        return layout.seal(content, layout.VERSION if has_senses else 1)

    def save(self, path: str | Path) -> None:
        with replacing(Path(path)) as file:
            file.write(self.to_bytes())

    def _tagged_foreign(self, langs: list[Any], count: int) -> NDArray[np.bool_] | None:
        if len(langs) != count:
            raise UsageError(f"There are {count} texts and {len(langs)} language tags. Give one, or None, a text.")
        try:
            distinct = {tags for tags in set(langs) if not is_missing(tags)}
            others = {tags for tags in distinct if names_only_others(tags, self.languages)}
        except (TypeError, AttributeError):
            raise UsageError("A language tag must be a str or None. Join several with commas, as in 'en,fr'.") from None
        if not others or not self.languages:
            return None
        return np.fromiter(map(others.__contains__, langs), np.bool_, count)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the model as its file's bytes, which scikit-learn and multiprocessing need."""
        from moodwire.models.file import from_bytes

        return from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Model {self.id}: {self.algorithm} for {', '.join(self.labels)}>"
