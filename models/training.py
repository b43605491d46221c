"""Training a model from labelled texts."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from tempfile import SpooledTemporaryFile

import msgspec
import numpy as np

from moodwire.errors import ModelError, UsageError
from moodwire.models.linear import Linear
from moodwire.models.model import ALGORITHMS, Model
from moodwire.models.text.features import FIRST_TERM
from moodwire.models.text.pipeline import TextPipeline, TextSettings
from moodwire.models.text.tags import primary_subtag
from moodwire.models.trainer import bayes, logistic
from moodwire.models.trainer.corpus import Batch, Corpus
from moodwire.models.trainer.vocabulary import build_pipeline

SPOOL_BYTES = 8 << 20
"""A larger corpus waits on disk between the passes."""
SMALL_CORPUS = 5_000
"""Below so many rows, a word seen once is worth keeping."""
FREEDOM_AT_ONE_ROW = 12.0
"""The default C is this over the root of the number of rows."""
VALENCE_SCALE = 2.0
"""Valence features are few and frequent, so the penalty may hold them more loosely than their ratios would."""


@dataclass(frozen=True, slots=True)
class TrainSettings:
    """None leaves the choice to the trainer, which records it in the model's provenance."""

    algorithm: str = "nb-lr"
    languages: tuple[str, ...] | None = None
    min_count: int | None = None
    """How often a word or a pair must occur to become a feature."""
    smoothing: float = 1.0
    """Added to each of the Bayes counts."""
    freedom: float | None = None
    """C, the inverse of the regression's penalty."""
    text: TextSettings = field(default_factory=TextSettings)

    def __post_init__(self) -> None:
        if self.algorithm not in ALGORITHMS:
            raise UsageError(f"There is no algorithm '{self.algorithm}'. Choose {' or '.join(ALGORITHMS)}.")
        for name in ("min_count", "smoothing", "freedom"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise UsageError(f"{name} cannot be {value}. Give a number above 0.")
        if self.languages is not None and not all(map(primary_subtag, self.languages)):
            raise UsageError(f"{self.languages!r} is not a list of languages. Give codes, as in ('en', 'es').")


def train(batches: Iterable[Batch], settings: TrainSettings | None = None) -> Model:
    """Trains on batches of (texts, labels). The same rows in the same order give the same model."""
    settings = settings or TrainSettings()
    with SpooledTemporaryFile(SPOOL_BYTES) as file:
        corpus = Corpus(batches, file)
        min_count = settings.min_count or (1 if corpus.rows < SMALL_CORPUS else 2)
        pipeline, languages = build_pipeline(corpus, settings.text, min_count, given_languages(settings))
        if not pipeline.terms:
            raise ModelError("The texts have no words to learn from. Check the text column, or add rows.")
        settings = replace(settings, min_count=min_count, languages=languages)
        if settings.algorithm == "nb":
            scorer = fit_nb(corpus, pipeline, settings.smoothing)
        else:
            freedom = settings.freedom or round(FREEDOM_AT_ONE_ROW / math.sqrt(corpus.rows), 4)
            settings = replace(settings, freedom=freedom)
            scorer = fit_nb_lr(corpus, pipeline, settings.smoothing, freedom)
    provenance = {
        "rows": corpus.rows,
        "rows_by_label": corpus.counts,
        "data_sha256": corpus.digest,
        "settings": msgspec.json.decode(msgspec.json.encode(asdict(settings))),
        "unicode": unicodedata.unidata_version,
    }
    return Model(settings.algorithm, corpus.labels, languages, pipeline, scorer, provenance)


def given_languages(settings: TrainSettings) -> tuple[str, ...] | None:
    if settings.languages is None:
        return None
    return tuple(sorted({code for tag in settings.languages if (code := primary_subtag(tag))}))


def fit_nb(corpus: Corpus, pipeline: TextPipeline, smoothing: float) -> Linear:
    counts = np.zeros((pipeline.feature_count, len(corpus.labels)))
    for texts, classes in corpus:
        bayes.add_counts(counts, pipeline.rows(texts), classes)
    return bayes.fit_bayes(counts, smoothing)


def fit_nb_lr(corpus: Corpus, pipeline: TextPipeline, smoothing: float, freedom: float) -> Linear:
    counts = np.zeros((pipeline.feature_count, len(corpus.labels)))
    matrices, truth = [], []
    for texts, classes in corpus:
        rows = pipeline.rows(texts)
        bayes.add_counts(counts, rows, classes)
        matrices.append(logistic.as_matrix(rows, pipeline.feature_count))
        truth.append(classes)
    scales = bayes.log_ratios(counts, smoothing)
    scales[:FIRST_TERM] = VALENCE_SCALE
    return logistic.fit_logistic(matrices, np.concatenate(truth), scales, freedom)
