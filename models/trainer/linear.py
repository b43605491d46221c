"""Training the linear models: `nb`, `nb-lr`, and the regression that adapts another model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.models.kinds.linear import Linear
from moodwire.models.seen import Mask, is_sampled
from moodwire.models.text.features import FIRST_TERM
from moodwire.models.trainer.corpus import Corpus, Examples, Featuring
from moodwire.models.trainer.logistic import fit_logistic
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.vectors import Vectors

SAMPLED_ROWS = 20_000
"""`nb` keeps about so many rows to hold out. Of the others it keeps only counts."""
C_AT_ONE_ROW = 20.0
"""The default C is this over the root of the number of rows."""
VALENCE_SCALE = 2.0
"""Valence features are few and frequent, so the penalty may hold them more loosely than their ratios would."""
UNIT_SCALE = 0.5
"""The same for the hidden units of a network that is being adapted."""
LEAST_SCALE = 0.15
"""A feature that is equally common in all classes may still matter beside others."""

Counts = NDArray[np.float64]
"""A row for each feature and a column for each class."""


class BayesLearner:
    def __init__(self, corpus: Corpus, pipeline: Featuring) -> None:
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
        return {"smoothing": [0.1, 0.25, 0.5, 1.0, 2.0, 4.0]}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        counts = self._counts
        if held is not None:
            counts = np.maximum(counts - feature_counts(self.examples.take(held), counts.shape[1]), 0).round(4)
        scorer = fit_bayes(counts, settings.smoothing or 1)
        if settings.is_classic:
            return Linear(
                scorer.weights, np.log(self._texts / self._texts.sum()).astype(np.float32), counts.astype(np.int32)
            )
        return scorer


class RegressionLearner:
    def __init__(self, corpus: Corpus, pipeline: Featuring, vectors: Vectors | None = None) -> None:
        """`vectors` belong to the pipeline's last columns."""
        self.examples = Examples.join([Examples.of(part, pipeline) for part in corpus])
        self._class_count = len(corpus.labels)
        self._vectors = vectors
        self._units = 0

    def complete(self, settings: TrainSettings) -> TrainSettings:
        return settings.or_else(smoothing=1.0, freedom=self._c(1))

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        return {"smoothing": [1.0, 0.3, 3.0], "freedom": [self._c(times) for times in (0.1, 0.3, 1, 3, 10)]}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        return self._fit_from(None, settings, held)

    def _fit_from(self, start: Linear | None, settings: TrainSettings, held: Mask | None) -> Linear:
        examples = self.examples.without(held)
        ratios = log_ratios(feature_counts(examples, self._class_count), settings.smoothing or 1)
        scales = np.where(ratios == 0, 0, np.abs(ratios) + LEAST_SCALE)
        scales[:FIRST_TERM] = VALENCE_SCALE
        scales[len(scales) - self._units :] = UNIT_SCALE
        return fit_logistic(examples, scales, settings.freedom or 1, self._vectors, start)

    def _c(self, times: float) -> float:
        return float(f"{times * C_AT_ONE_ROW / math.sqrt(self.examples.weights.sum()):.3g}")


class AdaptingLearner(RegressionLearner):
    """Only the features that the rows have can move, so the examples and the trial fits leave out all others."""

    def __init__(self, corpus: Corpus, pipeline: Featuring, start: Linear, units: int = 0) -> None:
        """The last `units` features are a network's hidden units."""
        super().__init__(corpus, pipeline)
        self._start, self._units = start, units
        always = np.r_[:FIRST_TERM, pipeline.feature_count - units : pipeline.feature_count]
        self._moving = np.union1d(always, self.examples.features.indices)
        self.examples = replace(self.examples, features=self.examples.features[:, self._moving])

    def complete(self, settings: TrainSettings) -> TrainSettings:
        return super().complete(settings.or_else(trust=1.0))

    def grid(self, settings: TrainSettings) -> dict[str, list[Any]]:
        return {"trust": [1.0, 0.5, 0.1], "freedom": [self._c(times) for times in (0.01, 0.05, 0.25, 1)]}

    def fit(self, settings: TrainSettings, held: Mask | None = None) -> Linear:
        trust = settings.trust or 1
        start = Linear(self._start.weights[self._moving], self._start.bias).scaled(trust)
        moved = self._fit_from(start, settings, held)
        if held is not None:
            return moved
        weights = self._start.scaled(trust).weights
        weights[self._moving] = moved.weights
        return Linear(weights, moved.bias)


def feature_counts(examples: Examples, class_count: int) -> Counts:
    weighted = np.zeros((len(examples), class_count), np.float32)
    weighted[np.arange(len(examples)), examples.classes] = examples.weights
    return np.asarray(examples.features.T @ weighted, np.float64)


def log_rates(counts: Counts, smoothing: float) -> Counts:
    """log P(feature | class) over the features that occur, and 0 for the others."""
    occurs = counts.any(axis=1, keepdims=True)
    totals = counts.sum(axis=0) + smoothing * max(int(occurs.sum()), 1)
    return np.where(occurs, np.log((counts + smoothing) / totals), 0.0)


def log_ratios(counts: Counts, smoothing: float) -> Counts:
    """How much likelier each feature is in a class than in all the others."""
    return log_rates(counts, smoothing) - log_rates(counts.sum(axis=1, keepdims=True) - counts, smoothing)


def fit_bayes(counts: Counts, smoothing: float) -> Linear:
    """Classes are equally likely beforehand: their shares of a corpus say little about the stream."""
    rates = log_rates(counts, smoothing)
    centred = rates - rates.mean(axis=1, keepdims=True)  # the same odds, from sums that stay small
    return Linear(centred.astype(np.float32), np.zeros(counts.shape[1], np.float32))
