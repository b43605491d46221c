"""The trainer's rows: as texts in a temporary file, which can be read again in little memory, and as features."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, fields
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from moodwire.errors import ModelError, UsageError
from moodwire.models.kinds import Pipeline
from moodwire.models.model import MOST_LABELS
from moodwire.models.rows import Rows
from moodwire.models.scoring.scores import truth_codes
from moodwire.models.seen import Hashes, Mask, Seen, text_hashes
from moodwire.models.text.texts import as_list, cleaned
from moodwire.posts import Posts
from moodwire.results import UNKNOWN
from moodwire.spool import Spool

Batch = tuple[Iterable[str], Iterable[str]] | Posts
"""Texts and their labels. As Posts, the labels are in `truth`, and any columns `p_LABEL` hold their probabilities."""

PROBABILITY = "p_"
PART_CHARACTERS = 1 << 19
PART_ROWS = 1 << 13


FOLDS = 5
ENOUGH_HELD_OUT = 4000
"""Once so many rows have been held out, further folds are not worth their time."""


class Extra(NamedTuple):
    """A supporting corpus, whose rows each count as `weight` of a main row."""

    batches: Iterable[Batch]
    weight: float


class Part(NamedTuple):
    texts: list[str]
    classes: NDArray[np.intp]
    """The position of each text's label among the corpus's."""
    hashes: Hashes
    source: int
    weight: float
    probabilities: NDArray[np.float32] | None = None
    """A row for each text and a column for each of the corpus's labels, if any of these texts came with them."""


class Corpus:
    """Labelled texts, read in parts. The parts are the same however the rows were batched, and so is the model."""

    def __init__(self, batches: Iterable[Batch], spool: Spool[Any], extras: Sequence[Extra] = ()) -> None:
        self._spool = spool
        self._parts: list[tuple[Hashes, int, float]] = []
        self.seen = Seen()
        counts = self._add(batches, 0, 1.0)
        check_labels(counts)
        self.counts = dict(sorted(counts.items()))
        self.labels = tuple(self.counts)
        self.rows = counts.total()
        self.extras = []
        for source, extra in enumerate(extras, 1):
            counts = self._add(extra.batches, source, extra.weight)
            truth_codes(list(counts), self.labels)
            self.extras.append({"rows": counts.total(), "weight": extra.weight})
            self.rows += counts.total()
        self.digest = spool.digest()

    def _add(self, batches: Iterable[Batch], source: int, weight: float) -> Counter[str]:
        counts: Counter[str] = Counter()
        for part in parts(batches):
            texts, labels = part.texts, part.columns["truth"]
            taught = {name: part.columns[name] for name in sorted(part.columns) if name.startswith(PROBABILITY)}
            item = (texts, labels, taught) if taught else (texts, labels)
            try:
                self._spool.append(item)
            except UnicodeEncodeError:
                texts[:], labels[:] = map(cleaned, texts), map(cleaned, labels)
                self._spool.append(item)
            counts.update(labels)
            self.seen = self.seen.plus(found := text_hashes(texts))
            self._parts.append((found, source, weight))
        return counts

    def __iter__(self) -> Iterator[Part]:
        for (texts, labels, *taught), (found, source, weight) in zip(self._spool, self._parts, strict=True):
            classes = truth_codes(labels, self.labels)
            yield Part(texts, classes, found, source, weight, self._matrix(taught[0], classes) if taught else None)

    def _matrix(self, taught: dict[str, list[float | None]], classes: NDArray[np.intp]) -> NDArray[np.float32]:
        """Lays probabilities out by the corpus's labels. A row that has none is sure of its label."""
        missing = [None] * len(classes)
        matrix = np.nan_to_num(
            np.array([taught.get(PROBABILITY + name, missing) for name in self.labels], np.float32).T
        )
        sure = np.flatnonzero(~matrix.any(axis=1))
        matrix[sure, classes[sure]] = 1
        return np.ascontiguousarray(matrix / matrix.sum(axis=1, keepdims=True))


def parts(batches: Iterable[Batch]) -> Iterator[Posts]:
    waiting: list[Posts] = []
    rows = size = 0
    for posts in map(as_posts, batches):
        start = 0
        for end, text in enumerate(posts.texts, 1):
            rows, size = rows + 1, size + len(text)
            if size >= PART_CHARACTERS or rows == PART_ROWS:
                yield Posts.join([*waiting, posts[start:end]])
                waiting, start, rows, size = [], end, 0, 0
        if start < len(posts):
            waiting.append(posts[start:])
    if waiting:
        yield Posts.join(waiting)


def as_posts(batch: Batch) -> Posts:
    if isinstance(batch, Posts):
        return batch
    texts, labels = as_list(batch[0], "texts"), as_list(batch[1], "labels")
    if len(texts) != len(labels):
        raise UsageError(f"There are {len(texts)} texts and {len(labels)} labels. Give one label a text.")
    texts = [text if type(text) is str else cleaned(text) for text in texts]
    return Posts({"text": texts, "truth": [label if type(label) is str else as_label(label) for label in labels]})


def as_label(label: object) -> str:
    if not isinstance(label, str):
        raise UsageError(f"A label must be a str, not {label!r:.40}. Give each class a name, and each row a class.")
    return cleaned(label)


def check_labels(counts: Counter[str]) -> None:
    if not counts:
        raise ModelError("There are no labelled rows to train on. Check the source and its label column.")
    if UNKNOWN in counts:
        raise ModelError(f"The label '{UNKNOWN}' is what a model says when it cannot tell. Rename or drop those rows.")
    if "" in counts:
        raise ModelError("Some rows have an empty label. Label or drop them.")
    if len(counts) == 1:
        raise ModelError(f"Every row has the label '{next(iter(counts))}'. Add rows of a second class.")
    if len(counts) > MOST_LABELS:
        raise ModelError(f"There are {len(counts):,} labels, and {MOST_LABELS:,} is the most. Check the label column.")


def require_words(words: Sized) -> None:
    if not words:
        raise ModelError("The texts have no words to learn from. Check the text column, or add rows.")


@dataclass(frozen=True, eq=False)
class Examples:
    """Training rows as a sparse matrix of features, with what is known of each row."""

    features: sparse.csr_array
    classes: NDArray[np.intp]
    sources: NDArray[np.intp]
    """0 for the main rows, and from 1 for the extra corpora."""
    weights: NDArray[np.float32]
    hashes: Hashes
    answerable: Mask
    """False where the pipeline would answer `unknown`."""

    @classmethod
    def of(cls, part: Part, pipeline: Pipeline) -> Self:
        rows, count = pipeline.rows(part.texts), len(part.texts)
        matrix = rows.used["value"].copy(), rows.used["column"].astype(np.int32), rows.offsets.astype(np.int32)
        features = sparse.csr_array(matrix, shape=(count, pipeline.feature_count))
        sources, weights = np.full(count, part.source), np.full(count, part.weight, np.float32)
        return cls(features, part.classes, sources, weights, part.hashes, rows.codes >= 0)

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
        """Weights the rows so that, within each corpus, every class counts the same."""
        cells = self.sources * class_count + self.classes
        counts = np.bincount(cells, minlength=(self.sources.max() + 1) * class_count).reshape(-1, class_count)
        fair = counts.sum(axis=1) / np.maximum((counts > 0).sum(axis=1), 1)
        return np.asarray(self.weights * fair[self.sources] / counts.ravel()[cells], np.float32)

    def folds(self) -> Iterator[Mask]:
        """Marks the rows that each fold holds out. A text's hash chooses its fold, so equal texts stay together."""
        held = 0
        for fold in range(FOLDS):
            chosen = self.hashes % FOLDS == fold
            if held < ENOUGH_HELD_OUT and chosen.any() and not chosen.all():
                held += int(chosen.sum())
                yield chosen

    def _columns(self) -> list[Any]:
        return [getattr(self, column.name) for column in fields(self)]

    def __len__(self) -> int:
        return len(self.classes)
