"""Predictions and results. A batch is a few columns; an object is built for each post only on request."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.posts import MENTIONS_FIELD, RESULT_FIELDS, TIME_FIELD, Posts, Value

UNKNOWN = "unknown"
OTHER_LANGUAGE = -1
NO_EVIDENCE = -2
EMPTY = -3
REASONS = {OTHER_LANGUAGE: "language", NO_EVIDENCE: "no_evidence", EMPTY: "empty"}
"""Why a text is `unknown`, by its code."""
MILLION = 1_000_000
"""Probabilities are whole millionths, so that they are the same in memory, on the wire and in print."""


@dataclass(slots=True, eq=False)
class Predictions:
    """What a model says of a batch of texts."""

    model: str
    classes: tuple[str, ...]
    """The model's labels, in the order of the columns of `probabilities`."""
    codes: NDArray[np.int16]
    """For each text, an index into `classes`, or one of the codes in REASONS."""
    probabilities: NDArray[np.float64]
    """A row for each text, in whole millionths. An unknown text has the same probability for every class."""
    toward: list[dict[str, str] | None] | None = None
    """For each post that is about several topics, each topic's label. None if no post has any."""

    @property
    def labels(self) -> list[str]:
        return self._by_code([*self.classes, *[UNKNOWN] * len(REASONS)])

    @property
    def reasons(self) -> list[str | None]:
        return self._by_code([*[None] * len(self.classes), *map(REASONS.get, sorted(REASONS))])

    @property
    def positions(self) -> NDArray[np.intp]:
        """Each text's label as an index into the classes followed by `unknown`."""
        return np.where(self.codes < 0, len(self.classes), self.codes).astype(np.intp)

    @property
    def confidence(self) -> NDArray[np.float64]:
        chosen = self.probabilities[np.arange(len(self)), np.maximum(self.codes, 0)]
        return np.where(self.codes < 0, 0.0, chosen)

    @property
    def scores(self) -> NDArray[np.float64] | None:
        """P(positive) − P(negative), where the model has both labels."""
        if "positive" not in self.classes or "negative" not in self.classes:
            return None
        positive, negative = (self.probabilities[:, self.classes.index(name)] for name in ("positive", "negative"))
        return np.rint((positive - negative) * MILLION) / MILLION

    def counts(self) -> dict[str, int]:
        """How many texts have each label, `unknown` last."""
        counts = np.bincount(self.positions, minlength=len(self.classes) + 1)
        return dict(zip((*self.classes, UNKNOWN), counts.tolist(), strict=True))

    def take(self, rows: Sequence[int] | slice) -> Self:
        index = rows if isinstance(rows, slice) else np.asarray(rows, dtype=np.intp)
        toward = self.toward and [self.toward[row] for row in np.arange(len(self))[index].tolist()]
        return type(self)(self.model, self.classes, self.codes[index], self.probabilities[index], toward or None)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """One model's predictions for several batches, as one."""
        if len(parts) == 1:
            return parts[0]
        codes = np.concatenate([part.codes for part in parts])
        probabilities = np.concatenate([part.probabilities for part in parts])
        toward = [labels for part in parts for labels in part.toward or [None] * len(part)]
        return cls(parts[0].model, parts[0].classes, codes, probabilities, toward if any(toward) else None)

    def _by_code(self, names: list[Any]) -> list[Any]:
        picked: list[Any] = np.array(names, dtype=object).take(self.codes).tolist()
        return picked

    def __len__(self) -> int:
        return len(self.codes)


@dataclass(slots=True)
class Result:
    """One labelled post."""

    id: str | None
    text: str
    label: str
    confidence: float
    score: float | None
    model: str
    entry: str | None
    reason: str | None
    probabilities: dict[str, float]
    fields: dict[str, Value] = field(default_factory=dict)
    """The post's other fields."""
    toward: dict[str, str] | None = None
    """Each topic's own label, if the post is about several."""
    key: str | None = None
    """For a result from a pipeline: unique there, and the same at each reading."""


@dataclass(frozen=True, slots=True)
class Results:
    """Posts with one model's predictions. Off a stream, the posts have an `entry` column."""

    posts: Posts
    predictions: Predictions

    def columns(self) -> dict[str, list[Any]]:
        """Every field but the probabilities, in the order in which results are written."""
        scores = self.predictions.scores
        own: dict[str, list[Any]] = {
            "id": self.posts.column("id"),
            "text": self.posts.texts,
            "label": self.predictions.labels,
            "confidence": self.predictions.confidence.tolist(),
            "score": [None] * len(self) if scores is None else scores.tolist(),
            "model": [self.predictions.model] * len(self),
            "entry": self.posts.column("entry"),
            "reason": self.predictions.reasons,
        }
        if self.predictions.toward:
            own["toward"] = self.predictions.toward
        hidden = TIME_FIELD, MENTIONS_FIELD
        return own | {name: column for name, column in self.posts.columns.items() if name not in hidden}

    def take(self, rows: Sequence[int]) -> Self:
        return type(self)(self.posts.take(rows), self.predictions.take(rows))

    def __iter__(self) -> Iterator[Result]:
        for row, chances in zip(Posts(self.columns()).rows(), self.predictions.probabilities.tolist(), strict=True):
            own: dict[str, Any] = {name: row.pop(name, None) for name in ("id", "text", *RESULT_FIELDS)}
            own["probabilities"] = dict(zip(self.predictions.classes, chances, strict=True))
            yield Result(**own, fields=row)

    def __len__(self) -> int:
        return len(self.posts)


def as_plain(figures: object) -> dict[str, Any]:
    """A typed report as the dicts and lists that its JSON would give."""
    return msgspec.json.decode(msgspec.json.encode(figures), type=dict[str, Any])
