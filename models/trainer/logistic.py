"""`nb-lr`: class-balanced logistic regression on features scaled by their Bayes log ratios (Wang and Manning 2012)."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from moodwire.models.linear import Linear
from moodwire.models.rows import Rows
from moodwire.models.trainer.descent import Vector, minimise

BIAS_SCALE = 10.0
"""The bias is a feature that every row has, scaled so that the penalty hardly holds it back."""
TYPICAL_CURVATURE = 0.15
"""Of the loss in one row's score: p(1 - p) at a usual p."""


def as_matrix(rows: Rows, feature_count: int) -> sparse.csr_array:
    entries = rows.entries[: rows.offsets[-1]]
    parts = entries["value"].copy(), entries["column"].astype(np.int32), rows.offsets.astype(np.int32)
    return sparse.csr_array(parts, shape=(len(rows.codes), feature_count))


def fit_logistic(
    parts: list[sparse.csr_array], classes: NDArray[np.intp], scales: NDArray[np.float64], freedom: float
) -> Linear:
    """`scales` has a row for each feature and a column for each class. `freedom` is the usual C."""
    features = sparse.vstack(parts, format="csr")
    rows, labels = len(classes), scales.shape[1]
    importance = (rows / labels / np.bincount(classes))[classes].astype(np.float32)
    truth = classes, np.arange(rows)

    # Each unknown is measured in units of its own curvature, which cuts the number of steps several times.
    squares = sparse.csr_array((features.data**2, features.indices, features.indptr), shape=features.shape)
    mass = np.append(squares.T @ importance, rows)[:, np.newaxis]
    scales = np.vstack([scales, np.full(labels, BIAS_SCALE)])
    units = 1 / np.sqrt(1 / freedom + TYPICAL_CURVATURE * mass * scales**2)
    to_weights = (scales * units).astype(np.float32)
    stiffness = (units**2 / freedom).astype(np.float32).ravel()

    def objective(point: Vector) -> tuple[float, Vector]:
        weights = point.reshape(-1, labels) * to_weights
        scores = np.ascontiguousarray((features @ weights[:-1] + weights[-1]).T)
        scores -= scores.max(axis=0)
        chances = np.exp(scores)
        totals = chances.sum(axis=0)
        loss = np.sum(importance * (np.log(totals) - scores[truth]), dtype=np.float64)
        errors = chances / totals
        errors[truth] -= 1
        errors *= importance
        slopes = np.vstack([features.T @ errors.T, errors.sum(axis=1)]) * to_weights
        pull = stiffness * point
        return float(loss + np.sum(pull * point, dtype=np.float64) / 2), slopes.ravel() + pull

    weights = minimise(objective, np.zeros(to_weights.size, np.float32)).reshape(-1, labels) * to_weights
    return Linear(weights[:-1], weights[-1])
