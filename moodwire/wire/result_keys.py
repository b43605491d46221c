"""A result's `key`: its post's input entry and its place there, after the partition's number if that is not 0.

It comes from the input, so a result that is lost in a failover and made again has the same key.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from moodwire.results import Results


def keyed(results: Results, partition: int) -> Results:
    """Gives keys to all the results of some input entries."""
    prefix, entries = _prefix(partition), results.posts.columns["entry"]
    if entries[0] == entries[-1]:
        start = f"{prefix}{entries[0]}."
        return _with(results, key=[start + place for place in _numerals(len(entries).bit_length())[: len(entries)]])
    keys, places = [], dict.fromkeys(entries, 0)
    for entry in entries:
        keys.append(f"{prefix}{entry}.{places[entry]}")
        places[entry] += 1
    return _with(results, key=keys)


def keyed_if_old(results: Results, partition: int, result_ids: Sequence[bytes]) -> Results:
    """Plain results of moodwire 0.1.0 have no key, or their post's own field of that name. They go by their own ids."""
    prefix, posts = _prefix(partition), results.posts
    keys = posts.column("key")
    are_ours = [
        bool(key) and key.startswith(f"{prefix}{entry}.")
        for key, entry in zip(keys, posts.columns["entry"], strict=True)
    ]
    if all(are_ours):
        return results
    own = [None if is_ours else key for key, is_ours in zip(keys, are_ours, strict=True)]
    rows = zip(keys, are_ours, result_ids, strict=True)
    results = _with(results, key=[key if is_ours else f"{prefix}{result.decode()}" for key, is_ours, result in rows])
    return _with(results, input_key=own) if any(own) else results


@cache
def _numerals(bits: int) -> list[str]:
    return list(map(str, range(1 << bits)))


def _prefix(partition: int) -> str:
    return f"{partition}:" if partition else ""


def _with(results: Results, **columns: list[str] | list[str | None]) -> Results:
    return replace(results, posts=results.posts.with_columns(results.posts.columns | columns))
