"""95% intervals, and a test of whether two models differ."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Z = 1.959964
RESAMPLES = 1000
FEWEST_RESAMPLES = 40
MOST_CELLS = 10_000_000

Measure = Callable[[NDArray[Any]], NDArray[Any]]
"""Turns a table of counts into a number, and a stack of tables into a number for each."""


class Interval(NamedTuple):
    low: float
    high: float


def wilson(share: float, count: float) -> Interval:
    """For a share of `count` independent trials. Unlike the usual rule, it holds for few trials and near 0 and 1."""
    if count <= 0:
        return Interval(0.0, 1.0)
    middle = (share * count + Z**2 / 2) / (count + Z**2)
    reach = Z * math.sqrt(count * share * (1 - share) + Z**2 / 4) / (count + Z**2)
    return Interval(max(min(middle - reach, share), 0.0), min(max(middle + reach, share), 1.0))


def standard_error(table: NDArray[Any], measure: Measure) -> float:
    """How much the measure varies among tables like this one, by a seeded Poisson bootstrap."""
    resamples = min(RESAMPLES, max(MOST_CELLS // table.size, FEWEST_RESAMPLES))
    return float(measure(np.random.default_rng(0).poisson(table, (resamples, *table.shape))).std())


def smoothed(table: NDArray[np.int64], pseudocounts: NDArray[np.float64]) -> NDArray[np.float64]:
    """The table with the same row totals, but no empty cell, so that a few posts that agree never look certain."""
    padded = table + pseudocounts
    return np.asarray(padded / padded.sum(-1, keepdims=True) * table.sum(-1, keepdims=True))


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value, from the posts that just one of two models gets right."""
    from scipy.special import bdtr

    return min(2 * float(bdtr(min(only_first, only_second), only_first + only_second, 0.5)), 1.0)
