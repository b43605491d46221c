"""`nb-lr`: class-balanced logistic regression on features scaled by their Bayes log ratios (Wang and Manning 2012)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from moodwire.models.kinds.linear import Linear
from moodwire.models.trainer.corpus import Examples
from moodwire.models.trainer.vectors import Vectors

Vector = NDArray[np.float32]

SEARCH = {"maxcor": 5, "maxiter": 400, "ftol": 1.5e-5}
"""L-BFGS remembers 5 steps, and ends when a step lowers the loss by less than that share of it."""
BIAS_SCALE = 10.0
"""The bias is a feature that every row has, scaled so that the penalty hardly holds it back."""
VECTOR_SCALE = 1.5
TYPICAL_CURVATURE = 0.15
"""The second derivative of one row's loss with respect to its score: p(1 - p) at a typical p."""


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


def minimise(objective: Callable[[Vector], tuple[float, Vector]], start: Vector) -> Vector:
    """Finds a minimum by L-BFGS. `objective` gives the value and the gradient at a point."""

    def in_single_precision(point: NDArray[np.float64]) -> tuple[float, Vector]:
        return objective(point.astype(np.float32))

    found = optimize.minimize(in_single_precision, start, jac=True, method="L-BFGS-B", options=SEARCH)
    return np.asarray(found.x, np.float32)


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

    def objective(point: Vector) -> tuple[float, Vector]:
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

    best = minimise(objective, np.zeros(from_units.size, np.float32))
    found = parameters.weights(best.reshape(-1, labels) * from_units)
    weights, bias = found[:feature_count], found[feature_count]
    return Linear(weights + start.weights, bias + start.bias) if start else Linear(weights, bias)


def _squared(matrix: sparse.csr_array) -> sparse.csr_array:
    """Squares each cell. Unlike `matrix.power(2)`, it shares the index arrays."""
    return sparse.csr_array((matrix.data**2, matrix.indices, matrix.indptr), shape=matrix.shape)
