"""95% intervals, and a test of whether two models differ."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Z = 1.959964
RESAMPLES = 1000
MOST_CELLS = 10_000_000


def wilson(hits: int, count: int) -> list[float]:
    middle = (hits + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(hits * (count - hits) / max(count, 1) + Z**2 / 4) / (count + Z**2)
    return [max(middle - reach, 0.0), min(middle + reach, 1.0)]


def resampled(table: NDArray[np.int64], measure: Callable[[NDArray[Any]], Sequence[NDArray[Any]]]) -> list[list[float]]:
    """An interval for each of a table's measures, by a seeded Bayesian bootstrap.

    Each row that has counts gains one more, spread over its cells, so that a few posts never give a narrow interval.
    """
    shape = (min(RESAMPLES, max(MOST_CELLS // table.size, 40)), *table.shape)
    tables = np.random.default_rng(0).gamma(table + table.any(-1, keepdims=True) / table.shape[-1], size=shape)
    bounds = (np.quantile(values, [0.025, 0.975]) for values in measure(tables))
    return [
        [float(min(low, seen)), float(max(high, seen))]
        for (low, high), seen in zip(bounds, measure(table), strict=True)
    ]


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the posts that just one of two models gets right."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)), 1.0)
