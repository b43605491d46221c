"""A trained model: a text pipeline, a scorer, and the story of where they came from."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.errors import UsageError
from moodwire.files import replacing
from moodwire.models import layout
from moodwire.models.checks import require
from moodwire.models.choices import ALGORITHMS
from moodwire.models.fingerprints import Seen
from moodwire.models.scorers.classic import ClassicPipeline
from moodwire.models.scorers.linear import Linear
from moodwire.models.scorers.neighbours import Neighbours
from moodwire.models.text.pipeline import TextPipeline
from moodwire.models.text.tags import names_only_others
from moodwire.models.text.texts import as_list, chunks, is_missing
from moodwire.results import OTHER_LANGUAGE, UNKNOWN, Predictions

AnyPipeline = TextPipeline | ClassicPipeline
Scorer = Linear | Neighbours

MOST_LABELS = int(np.iinfo(np.int16).max)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Never changes, and may be shared between threads."""

    algorithm: str
    labels: tuple[str, ...]
    languages: tuple[str, ...]
    """Empty if the trainer could not tell. No language tag then counts as foreign."""
    pipeline: AnyPipeline
    scorer: Scorer
    provenance: dict[str, Any]
    seen: Seen

    def __post_init__(self) -> None:
        require(self.algorithm in ALGORITHMS, f"there is no algorithm {self.algorithm!r}")
        require((self.algorithm == "knn") == isinstance(self.scorer, Neighbours), "the scorer is another algorithm's")
        require(2 <= len(self.labels) <= MOST_LABELS, "there are too few or too many labels")
        require(list(self.labels) == sorted(set(self.labels) - {UNKNOWN}), "labels are repeated, reserved or unsorted")
        fitting = (self.pipeline.feature_count, len(self.labels))
        require(self.scorer.shape == fitting, "weights do not fit the features and labels")

    @cached_property
    def id(self) -> str:
        """A short hash of the model's content."""
        return layout.content_id(self.to_bytes())

    def predict(self, texts: Iterable[str | None], langs: Iterable[str | None] | None = None) -> Predictions:
        """Labels texts. `langs` gives each text's language tags, comma-separated, where the platform has any."""
        texts = as_list(texts, "texts")
        foreign = None if langs is None else self._tagged_foreign(as_list(langs, "language tags"), len(texts))
        codes, probabilities = [], []
        done = 0
        for chunk in chunks(texts):
            rows = self.pipeline.rows(chunk)
            if foreign is not None:
                rows.codes[foreign[done : done + len(chunk)]] = OTHER_LANGUAGE
                done += len(chunk)
            probabilities.append(self.scorer.score(rows))
            codes.append(rows.codes)
        if len(codes) == 1:
            return Predictions(self.id, self.labels, codes[0], probabilities[0])
        return Predictions(self.id, self.labels, np.concatenate(codes), np.concatenate(probabilities))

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
        text, scorer = layout.store_pipeline(self.pipeline), layout.store_scorer(self.scorer)
        about = self.algorithm, self.pipeline.recipe, self.labels, self.languages, self.provenance
        return layout.seal(layout.Content(*about, text, scorer, layout.store(self.seen.lowest)))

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

    def __repr__(self) -> str:
        return f"<Model {self.id}: {self.algorithm} for {', '.join(self.labels)}>"
