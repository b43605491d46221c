"""Multinomial Naive Bayes, from counts that are streamed."""

import numpy as np
from numpy.typing import NDArray

from moodwire.models.scorers.linear import Linear
from moodwire.models.trainer.examples import Examples

Counts = NDArray[np.float64]
"""A row for each feature and a column for each class."""


def counts(examples: Examples, class_count: int) -> Counts:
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
