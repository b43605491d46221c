"""Counting 64-bit keys."""

import numpy as np
from numpy.typing import NDArray

from moodwire.models.text.table import Keys

SIEVE_SIZE = 1 << 18


class KeyCounts:
    """Distinct keys in order, with their counts."""

    def __init__(self) -> None:
        self.keys: Keys = np.empty(0, np.uint64)
        self.counts: NDArray[np.int64] = np.empty(0, np.int64)

    def add(self, keys: Keys) -> None:
        distinct, counts = np.unique(keys, return_counts=True)
        places, known = locate(self.keys, distinct)
        self.counts[places[known]] += counts[known]
        self.keys = np.insert(self.keys, places[~known], distinct[~known])
        self.counts = np.insert(self.counts, places[~known], counts[~known])


def locate(ordered: Keys, keys: Keys) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each key belongs among the ordered ones, and whether it is there."""
    places = np.searchsorted(ordered, keys)
    if not len(ordered):
        return places, np.zeros(len(keys), np.bool_)
    return places, ordered.take(places, mode="clip") == keys


def find_examples(keys: Keys, wanted: Keys) -> NDArray[np.intp]:
    """The first position in `keys` of each of the ordered keys `wanted`."""
    sieve = np.zeros(SIEVE_SIZE, np.bool_)
    sieve[wanted % SIEVE_SIZE] = True
    likely = np.flatnonzero(sieve[keys % SIEVE_SIZE])  # a filter that spares most keys the search
    distinct, first = np.unique(keys[likely], return_index=True)
    return likely[first[locate(wanted, distinct)[1]]]
