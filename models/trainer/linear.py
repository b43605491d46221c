"""Training the linear models, `nb` and `nb-lr`.

`nb-lr` is class-balanced logistic regression on features scaled by their Bayes log ratios (Wang and Manning 2012).
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from moodwire.models.kinds import Pipeline
from moodwire.models.kinds.linear import Linear
from moodwire.models.seen import Mask, is_sampled
from moodwire.models.text.features import FIRST_TERM, TextPipeline
from moodwire.models.trainer.corpus import Corpus, Examples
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
SEARCH = {"maxcor": 5, "maxiter": 400, "ftol": 1.5e-5}
"""L-BFGS remembers 5 steps, and ends when a step lowers the loss by less than that share of it."""
BIAS_SCALE = 10.0
"""The bias is a feature that every row has, scaled so that the penalty hardly holds it back."""
VECTOR_SCALE = 1.5
TYPICAL_CURVATURE = 0.15
"""The second derivative of one row's loss with respect to its score: p(1 - p) at a typical p."""

Vector = NDArray[np.float32]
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


class Parameters:
    """The regression's parameters: one for each feature, a bias for each corpus, and one for each vector direction.

    The last features are each word plain and negated. They have no parameters of their own: a word's weights are its
    vector times the directions' parameters, which is how a word that no text has gets a weight.
    """

    def __init__(self, feature_count: int, corpora: int, vectors: Vectors | None) -> None:
        self._vectors = np.empty((0, 0), np.float32) if vectors is None else vectors
        self.free = feature_count - 2 * len(self._vectors)
        self._features, self._corpora = feature_count, corpora

    def scales(self, of_features: NDArray[np.float64]) -> NDArray[np.float64]:
        shared = [BIAS_SCALE] * self._corpora + [VECTOR_SCALE] * 2 * self._vectors.shape[1]
        return np.vstack([of_features[: self.free], np.outer(shared, np.ones(of_features.shape[1]))])

    def weights(self, parameters: Vector) -> Vector:
        """A row for each feature, and then one for each corpus."""
        labels, first = parameters.shape[1], self.free + self._corpora
        words = self._vectors @ parameters[first:].reshape(self._vectors.shape[1], 2 * labels)
        return np.vstack([parameters[: self.free], words.reshape(-1, labels), parameters[self.free : first]])

    def gather(self, by_weight: Vector, power: int = 1) -> Vector:
        """From a value for each weight, such as a gradient, to one for each parameter."""
        labels = by_weight.shape[1]
        vectors = self._vectors if power == 1 else self._vectors**power
        directions = vectors.T @ by_weight[self.free : self._features].reshape(len(vectors), 2 * labels)
        return np.vstack([by_weight[: self.free], by_weight[self._features :], directions.reshape(-1, labels)])


def fit_logistic(
    examples: Examples,
    scales: NDArray[np.float64],
    c: float,
    vectors: Vectors | None = None,
    start: Linear | None = None,
) -> Linear:
    """Fits a multinomial logistic regression, in which each class counts the same.

    `scales` has a row for each feature and a column for each class. `c` is C, the inverse of the penalty.
    With `start`, the penalty pulls the weights toward that model's instead of toward zero. Each corpus has its own
    bias, because each puts the boundaries between labels in a different place. The model keeps the first corpus's.
    """
    rows, (feature_count, labels) = len(examples), scales.shape
    corpora = int(examples.sources.max()) + 1
    features, members = examples.features, np.eye(corpora, dtype=np.float32)[examples.sources]
    importance, truth = examples.importance(labels), (examples.classes, np.arange(rows))
    given = examples.features @ start.weights + start.bias if start else 0
    parameters = Parameters(feature_count, corpora, vectors)

    # Preconditioning: each parameter is scaled by its curvature, which cuts the number of steps several times.
    mass = np.concatenate([_squared(features).T @ importance, importance @ members])
    mass, scales = parameters.gather(mass[:, np.newaxis], power=2), parameters.scales(scales)
    units = 1 / np.sqrt(1 / c + TYPICAL_CURVATURE * mass * scales**2)
    from_units = (scales * units).astype(np.float32)
    stiffness = (units**2 / c).astype(np.float32).ravel()

    def objective(tried: NDArray[np.float64]) -> tuple[float, Vector]:
        point = tried.astype(np.float32)
        weights, biases = np.split(parameters.weights(point.reshape(-1, labels) * from_units), [feature_count])
        scores = np.ascontiguousarray((features @ weights + members @ biases + given).T)
        scores -= scores.max(axis=0)
        chances = np.exp(scores)
        totals = chances.sum(axis=0)
        loss = np.sum(importance * (np.log(totals) - scores[truth]), dtype=np.float64)
        errors = chances / totals
        errors[truth] -= 1
        errors *= importance
        gradients = parameters.gather(np.vstack([features.T @ errors.T, (errors @ members).T])) * from_units
        pull = stiffness * point
        return float(loss + np.sum(pull * point, dtype=np.float64) / 2), gradients.ravel() + pull

    best = optimize.minimize(objective, np.zeros(from_units.size), jac=True, method="L-BFGS-B", options=SEARCH).x
    found = parameters.weights(best.astype(np.float32).reshape(-1, labels) * from_units)
    weights, bias = found[:feature_count], found[feature_count]
    return Linear(weights + start.weights, bias + start.bias) if start else Linear(weights, bias)


def _squared(matrix: sparse.csr_array) -> sparse.csr_array:
    """Squares each cell. Unlike `matrix.power(2)`, it shares the index arrays."""
    return sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
