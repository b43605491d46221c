"""A read-only hash table from 64-bit keys to their positions in a sorted array.

A key's home slot grows with the key, so slots stay sorted: the table is laid out without a loop, and a search stops
at the first key that is not smaller. The last quarter is no key's home, so every search meets an empty slot.
"""

import numpy as np
from numpy.typing import NDArray

from moodwire.models.compiled import step
from moodwire.models.intrinsics import prefetch
from moodwire.models.layout import require, require_array
from moodwire.models.text.blocks import ALL_BITS, HALF

Keys = NDArray[np.uint64]
HashTable = NDArray[np.uint64]

POSITION_MASK = np.uint64((1 << 24) - 1)
"""A slot is a key with its position in place of its lowest bits, so that more of the table stays in the cache.

With the 40 bits that remain, about one absent key in ten million is taken for another.
"""
MOST_KEYS = int(POSITION_MASK)
SLOTS_PER_KEY = 4
ABSENT = -1


def require_keys(name: str, keys: Keys) -> None:
    require_array(name, keys, np.uint64, (None,))
    require(len(keys) < MOST_KEYS, f"there are over {MOST_KEYS:,} {name}")
    require(np.all(keys[1:] > keys[:-1]), f"{name} are out of order")


def build_table(keys: Keys) -> HashTable:
    table = np.full(SLOTS_PER_KEY * (len(keys) + 1), ALL_BITS)
    positions = np.arange(len(keys))
    homes = home.py_func(table, keys).astype(np.int64)  # type: ignore[attr-defined]
    slots = np.maximum.accumulate(homes - positions) + positions
    table[slots] = keys & ~POSITION_MASK | positions.astype(np.uint64)
    return table


@step
def home(table: HashTable, key: np.uint64) -> np.uint64:
    return ((key >> HALF) * np.uint64(len(table) - len(table) // SLOTS_PER_KEY)) >> HALF


@step
def find(table: HashTable, key: np.uint64) -> int:
    slot, wanted = home(table, key), key & ~POSITION_MASK
    slot += np.uint64(table[slot] < wanted)  # the usual second step, taken without a branch
    while table[slot] < wanted:
        slot += np.uint64(1)
    position = table[slot] - wanted
    return int(np.int64(position) | -np.int64(position >= POSITION_MASK))


@step
def expect(table: HashTable, key: np.uint64) -> None:
    """Starts fetching a key's slot from memory, so that a later `find` need not wait."""
    prefetch(table, home(table, key))
