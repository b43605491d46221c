"""Labelled rows, kept in a temporary file so that the trainer can read them more than once in little memory."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from moodwire.errors import ModelError, UsageError
from moodwire.models.fingerprints import Fingerprints, Seen, fingerprints
from moodwire.models.model import MOST_LABELS
from moodwire.models.scoring.scores import truth_codes
from moodwire.models.text.texts import as_list, cleaned
from moodwire.results import UNKNOWN

Batch = tuple[Iterable[str], Iterable[str]]

PART_CHARACTERS = 1 << 19
PART_ROWS = 1 << 13


class Extra(NamedTuple):
    """A supporting corpus, whose rows each count as `weight` of a main row."""

    batches: Iterable[Batch]
    weight: float


class Part(NamedTuple):
    texts: list[str]
    classes: NDArray[np.intp]
    """The position of each text's label among the corpus's."""
    fingerprints: Fingerprints
    source: int
    weight: float


class Corpus:
    """Its parts have the same bounds however the rows were batched, so the same rows give the same model."""

    def __init__(self, batches: Iterable[Batch], file: IO[bytes], extras: Sequence[Extra] = ()) -> None:
        self._file = file
        self._hash = hashlib.sha256()
        self._parts: list[tuple[int, int, int, float]] = []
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
        self.digest = self._hash.hexdigest()

    def _add(self, batches: Iterable[Batch], source: int, weight: float) -> Counter[str]:
        counts: Counter[str] = Counter()
        for texts, labels in parts(batches):
            packed = pack(texts, labels)
            counts.update(labels)
            self._hash.update(packed)
            self.seen = self.seen.plus(found := fingerprints(texts))
            self._parts.append((self._file.write(packed), self._file.write(found.tobytes()), source, weight))
        return counts

    def __iter__(self) -> Iterator[Part]:
        self._file.seek(0)
        for rows_size, fingerprints_size, source, weight in self._parts:
            texts, labels = msgspec.msgpack.decode(self._file.read(rows_size))
            found = np.frombuffer(self._file.read(fingerprints_size), np.uint32)
            yield Part(texts, truth_codes(labels, self.labels), found, source, weight)


def parts(batches: Iterable[Batch]) -> Iterator[tuple[list[str], list[str]]]:
    texts: list[str] = []
    labels: list[str] = []
    size = 0
    for batch in batches:
        for text, label in rows_of(*batch):
            texts.append(text if type(text) is str else cleaned(text))
            labels.append(label if type(label) is str else as_label(label))
            size += len(texts[-1])
            if size >= PART_CHARACTERS or len(texts) == PART_ROWS:
                yield texts, labels
                texts, labels, size = [], [], 0
    if texts:
        yield texts, labels


def rows_of(texts: Iterable[Any], labels: Iterable[Any]) -> Iterator[tuple[Any, Any]]:
    texts, labels = as_list(texts, "texts"), as_list(labels, "labels")
    if len(texts) != len(labels):
        raise UsageError(f"There are {len(texts)} texts and {len(labels)} labels. Give one label a text.")
    return zip(texts, labels, strict=True)


def as_label(label: object) -> str:
    if not isinstance(label, str):
        raise UsageError(f"A label must be a str, not {label!r:.40}. Give each class a name, and each row a class.")
    return cleaned(label)


def pack(texts: list[str], labels: list[str]) -> bytes:
    try:
        return msgspec.msgpack.encode((texts, labels))
    except UnicodeEncodeError:
        texts[:], labels[:] = map(cleaned, texts), map(cleaned, labels)
        return msgspec.msgpack.encode((texts, labels))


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
