"""Training the linear models, `nb` and `nb-lr`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from moodwire.models.kinds import Pipeline
from moodwire.models.kinds.linear import Linear
from moodwire.models.seen import Mask, is_sampled
from moodwire.models.text.features import FIRST_TERM, TextPipeline
from moodwire.models.trainer.corpus import Corpus, Examples
from moodwire.models.trainer.logistic import fit_logistic
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.tuning import FEWEST_ROWS, Learner
from moodwire.models.trainer.vectors import Vectors

SAMPLED_ROWS = 20_000
"""`nb` keeps about so many rows to hold out. Of the others it keeps only counts."""
C_AT_ONE_ROW = 20.0
"""The default C is this over the root of the number of rows."""
VALENCE_SCALE = 2.0
"""Valence features are few and frequent, so the penalty may hold them more loosely than their ratios would."""
LEAST_SCALE = 0.15
"""A feature that is equally common in all classes may still matter beside others."""
TOPICAL_VALENCE_SCALE, TOPICAL_PAIR_FACTOR, TOPICAL_SMOOTHING, TOPICAL_C_FACTOR = 0.2, 0.3, 0.3, 0.1
"""For labels that are topics. They were chosen on sets of 300 posts in nine classes, and scored on other posts."""
FEW_ROWS = 5_000
"""Below this, cross-validation always decides whether labels are topics, and how far to trust an adapted model."""

Counts = NDArray[np.float64]
"""A row for each feature and a column for each class."""


class BayesLearner(Learner):
    """Trains `nb`, multinomial Naive Bayes, from counts that are streamed."""

    def __init__(self, corpus: Corpus, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._counts = np.zeros((pipeline.feature_count, len(corpus.labels)))
        self._texts = np.array(list(corpus.counts.values()), np.float64)
        sample = []
        for part in corpus:
            examples = Examples.of(part, pipeline)
            self._counts += feature_counts(examples, len(corpus.labels))
            sample.append(examples.take(is_sampled(examples.hashes, SAMPLED_ROWS / corpus.rows)))
        self.examples = Examples.join(sample)

    def complete(self, settings: TrainSettings) -> TrainSettings:
        return settings.or_else(smoothing=1.0)

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        return {"smoothing": [0.1, 0.25, 0.5, 1.0, 2.0, 4.0]} if settings.tune else {}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        counts = self._counts
        if held is not None:
            counts = np.maximum(counts - feature_counts(self.examples.take(held), counts.shape[1]), 0).round(4)
        rates = log_rates(counts, settings.smoothing or 1)
        weights = (rates - rates.mean(axis=1, keepdims=True)).astype(np.float32)  # the same odds, from smaller sums
        if settings.is_classic:
            return Linear(weights, np.log(self._texts / self._texts.sum()).astype(np.float32), counts.astype(np.int32))
        # The priors are equal, since the classes' shares of a corpus say little about the stream.
        return Linear(weights, np.zeros(len(self._texts), np.float32))


class RegressionLearner(Learner):
    """Trains `nb-lr`.

    Its features are made for sentiment, and mislead when the labels are topics: a few valence features fit the rows by
    chance, and negation splits each word's evidence in two. `topical` turns those off, and holds the weights tighter.
    """

    def __init__(self, corpus: Corpus, pipeline: TextPipeline, vectors: Vectors | None = None) -> None:
        """`vectors` belong to the pipeline's last columns."""
        self.examples = Examples.join([Examples.of(part, pipeline) for part in corpus])
        self.pipeline, self._first_pair = pipeline, pipeline.first_pair
        self._labels, self._vectors = corpus.labels, vectors

    def complete(self, settings: TrainSettings) -> TrainSettings:
        if settings.topical:
            return settings.or_else(smoothing=TOPICAL_SMOOTHING, freedom=default_c(self.examples, TOPICAL_C_FACTOR))
        return settings.or_else(smoothing=1.0, freedom=default_c(self.examples))

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        tried: dict[str, list[Any]] = {}
        if FEWEST_ROWS <= len(self.examples) < FEW_ROWS and not {"positive", "negative"} <= set(self._labels):
            tried["topical"] = [False, True]
        if settings.tune:
            tried["smoothing"] = [1.0, 0.3, 3.0]
            tried["freedom"] = [default_c(self.examples, factor) for factor in (0.1, 0.3, 1, 3, 10)]
        return tried

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        examples = self.examples.without(held)
        if settings.topical:
            return self._fit_topics(examples, settings)
        scales = feature_scales(examples, len(self._labels), settings)
        return fit_logistic(examples, scales, settings.freedom or 1, self._vectors)

    def _fit_topics(self, examples: Examples, settings: TrainSettings) -> Linear:
        """Fits one weight for each word, negated or not, by reading a negated word's column as the plain one's."""
        given = examples.features
        columns = np.arange(given.shape[1], dtype=np.int32)
        columns[FIRST_TERM + 1 : self._first_pair : 2] -= 1
        features = sparse.csr_array((given.data, columns[given.indices], given.indptr), given.shape)
        pooled = replace(examples, features=features)
        scales = feature_scales(pooled, len(self._labels), settings)
        scales[:FIRST_TERM] = TOPICAL_VALENCE_SCALE
        scales[self._first_pair :] *= TOPICAL_PAIR_FACTOR
        fitted = fit_logistic(pooled, scales, settings.freedom or 1, self._vectors)
        return Linear(fitted.weights[columns], fitted.bias)


def default_c(examples: Examples, factor: float = 1) -> float:
    return float(f"{factor * C_AT_ONE_ROW / math.sqrt(examples.weights.sum()):.3g}")


def feature_scales(examples: Examples, class_count: int, settings: TrainSettings) -> NDArray[np.float64]:
    """Gives each feature a scale for each class, by its Bayes log ratio. A larger scale means a looser penalty."""
    counts, smoothing = feature_counts(examples, class_count), settings.smoothing or 1
    ratios = log_rates(counts, smoothing) - log_rates(counts.sum(axis=1, keepdims=True) - counts, smoothing)
    scales = np.where(ratios == 0, 0, np.abs(ratios) + LEAST_SCALE)
    scales[:FIRST_TERM] = VALENCE_SCALE
    return scales


def feature_counts(examples: Examples, class_count: int) -> Counts:
    weighted = np.zeros((len(examples), class_count), np.float32)
    weighted[np.arange(len(examples)), examples.classes] = examples.weights
    return np.asarray(examples.features.T @ weighted, np.float64)


def log_rates(counts: Counts, smoothing: float) -> Counts:
    """Gives log P(feature | class) for the features that occur, and 0 for the others."""
    occurs = counts.any(axis=1, keepdims=True)
    totals = counts.sum(axis=0) + smoothing * max(int(occurs.sum()), 1)
    return np.where(occurs, np.log((counts + smoothing) / totals), 0.0)
