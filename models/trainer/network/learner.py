"""The network behind the trainer's one interface for algorithms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from moodwire.errors import ModelError
from moodwire.models.choices import DEFAULT_RECIPE
from moodwire.models.kinds.linear import Linear
from moodwire.models.kinds.network import Network
from moodwire.models.rows import Rows
from moodwire.models.seen import Mask, is_sampled
from moodwire.models.text.reader import FIRST_WORD, Reader
from moodwire.models.text.subjects import MARK, from_written
from moodwire.models.trainer.census import Census
from moodwire.models.trainer.corpus import ENOUGH_HELD_OUT, Corpus, Examples, Part, require_words
from moodwire.models.trainer.names import targets_of
from moodwire.models.trainer.network.batches import Readings
from moodwire.models.trainer.network.vocabulary import build_reader
from moodwire.models.trainer.settings import Report, TrainSettings
from moodwire.models.trainer.tuning import Learner
from moodwire.models.trainer.vectors import Encoder, Vectors, shortened

EPOCHS = 4
VECTOR_LENGTH = 5
"""Pretrained vectors are stretched to this, so that they lead the words' own embeddings from the first steps."""
CALIBRATING_SHARE, FEWEST_CALIBRATING = 0.1, 20


class MarkedCorpus(Corpus):
    """A corpus whose rows may be about a subject, which they spell $T$."""

    def __iter__(self) -> Iterator[Part]:
        return (part._replace(texts=list(map(from_written, part.texts))) for part in super().__iter__())


@dataclass(frozen=True)
class OutputFeatures:
    """A network up to its output layer, as a text pipeline: to the trainer, that layer is a linear model like any."""

    reader: Reader
    network: Network
    recipe: str = DEFAULT_RECIPE

    @property
    def feature_count(self) -> int:
        return len(self.network.output.weights)

    def rows(self, texts: list[Any]) -> Rows:
        return self.network.features(self.reader.rows(texts))


class NetworkLearner(Learner):
    """Trains the network once. Its `examples` are the rows that were kept from it, for calibration.

    Rows with probabilities are never kept back: the network learns its confidence from them.
    """

    network: Network

    def __init__(self, corpus: Corpus, census: Census, settings: TrainSettings, report: Report) -> None:
        from moodwire.models.trainer.network.module import fit_network

        reader, words = build_reader(corpus, census, with_listed=settings.encoder is not None)
        require_words(words)
        vectors = _vectors(words, Encoder(settings.encoder, report)) if settings.encoder else None
        report("Making features")
        readings, kept_back = _split(corpus, reader, settings.shifts(corpus.labels))
        module = fit_network(readings, reader.row_count, vectors, settings.epochs or EPOCHS, report)
        self.pipeline, self.network = reader, module.folded()
        self.examples = Examples.join([Examples.of(part, OutputFeatures(reader, self.network)) for part in kept_back])

    def complete(self, settings: TrainSettings) -> TrainSettings:
        return settings.or_else(epochs=EPOCHS)

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        return self.network.output


def require_torch() -> None:
    try:
        import torch  # noqa: F401
    except ImportError as error:
        raise ModelError(
            "Training a network needs PyTorch. In the moodwire checkout: pip install '.[network]'. "
            "Adapting the shipped one, with --from default, needs nothing more."
        ) from error


def _vectors(words: list[str], encoder: Encoder) -> Vectors:
    """Gives a vector for each row of the table. Those before the words have none."""
    return np.pad(VECTOR_LENGTH * shortened(encoder.vectors(words)), ((FIRST_WORD, 0), (0, 0)))


def _targets(part: Part, shifts: Vectors) -> Vectors:
    """Gives the rows' probabilities. --bias is only for whole posts, so it is taken off the rows about a subject."""
    targets = targets_of(part, len(shifts))
    shifted = targets * np.exp(-shifts.astype(np.float64))
    is_aimed = np.array([MARK in text for text in part.texts])
    return np.where(is_aimed[:, np.newaxis], shifted / shifted.sum(axis=1, keepdims=True), targets).astype(np.float32)


def _split(corpus: Corpus, reader: Reader, shifts: Vectors) -> tuple[Readings, list[Part]]:
    """Splits the corpus into the rows to learn from, and those that are kept back."""
    counts = np.array(list(corpus.counts.values()))
    balance = (counts.mean() / counts).astype(np.float32)
    wanted = min(CALIBRATING_SHARE * counts.sum(), ENOUGH_HELD_OUT)
    share = wanted / counts.sum() if wanted >= FEWEST_CALIBRATING else 0
    readings, kept_back = [], []
    for part in corpus:
        has_labels = part.probabilities is None
        held = is_sampled(part.hashes, share) & has_labels & (part.source == 0)
        weights = part.weight * (balance if has_labels else 1)
        sequences = reader.rows(part.texts)
        readings.append(Readings.of(sequences, _targets(part, shifts) * weights, ~held))
        texts = [part.texts[row] for row in np.flatnonzero(held)]
        kept_back.append(Part(texts, part.classes[held], part.hashes[held], part.source, part.weight))
    return Readings.join(readings), kept_back
