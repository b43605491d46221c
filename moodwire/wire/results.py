"""Entries of the results stream, of either wire form, to results with their keys.

A result's `key` is its post's input entry and its place there, after the partition's number if that is not 0. It comes
from the input, so a result that is lost in a failover and made again has the same key.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, islice

from moodwire.errors import PayloadError
from moodwire.results import Results
from moodwire.wire import packed, plain
from moodwire.wire.plain import Entry

log = logging.getLogger("moodwire")


def decode_results(entries: Sequence[Entry], partition: int | None) -> Iterator[Results]:
    """The entries' results, in order. An entry that another program wrote is passed over.

    `partition` is the number of the one that they are from. With None, packed results are given no keys.
    """
    for part in split_by_form([entry for entry in entries if entry[1]]):
        yield from _decode_or_pass_over(part, partition)


def is_packed(entry: Entry) -> bool:
    return len(entry[1] or ()) == 2 and entry[1][0] == packed.FIELD


def split_by_form(entries: list[Entry]) -> Iterator[list[Entry]]:
    """Each packed entry alone, and each run of plain ones."""
    for are_packed, alike in groupby(entries, is_packed):
        run = list(alike)
        yield from ([entry] for entry in run) if are_packed else [run]


def _decode_or_pass_over(entries: list[Entry], partition: int | None) -> list[Results]:
    try:
        if is_packed(entries[0]):
            batch = packed.unpack_results(entries[0][1][1])
            return [batch if partition is None else keyed(batch, partition)]
        ids, batches = (entry[0] for entry in entries), plain.decode_results([entry[1] for entry in entries])
        return [_keyed_if_old(batch, partition or 0, list(islice(ids, len(batch)))) for batch in batches]
    except PayloadError as error:
        if len(entries) > 1:
            return [batch for entry in entries for batch in _decode_or_pass_over([entry], partition)]
        log.warning("Passed over entry %s: %s", entries[0][0].decode(), error, extra={"event": "bad_result"})
        return []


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


def _keyed_if_old(results: Results, partition: int, result_ids: Sequence[bytes]) -> Results:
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
