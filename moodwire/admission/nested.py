"""Values inside objects, as columns with dotted names."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from moodwire.admission.names import TEXT, rank
from moodwire.posts import MAX_FIELDS, fold

Columns = dict[str, list[Any]]
Record = dict[str, Any]

MAX_COLUMNS = MAX_FIELDS - 2
"""A post gains an id, and a result its entry."""
SEARCHED_DEPTH = 8
SEARCHED_PATHS = 5000

_WHOLE_TEXT = re.compile(r"retweetedstatus(result)?|notetweet|extendedtweet")
"""Folded names of the objects in which X keeps the whole of a text that it has cut short."""


def as_columns(records: Sequence[Mapping[str, Any]], names: Iterable[str]) -> Columns:
    return {name: [record.get(name) for record in records] for name in names}


def as_records(columns: Columns) -> Iterator[Record]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def keys_of(records: Iterable[Mapping[str, Any]]) -> dict[str, None]:
    return dict.fromkeys(chain.from_iterable(records))


def flattened(records: list[Record], paths: Iterable[str] = ()) -> Columns:
    """A column for every value that is no object. Lists are looked into only along the given paths."""
    is_flat = {dict, list}.isdisjoint(map(type, chain.from_iterable(map(dict.values, records))))
    flat = records if is_flat else [dict(_leaves(record, "", SEARCHED_DEPTH)) for record in records]
    columns = as_columns(flat, islice(keys_of(flat), SEARCHED_PATHS))
    for path in paths:
        cells = [value_at(record, path) for record in records]
        if path not in columns and any(cells) and dict not in map(type, cells):
            columns[path] = cells
    return columns


def _leaves(record: Record, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if not isinstance(value, dict):
            yield f"{prefix}{key}", unformatted(value) if key == "text" else value
        elif depth:
            yield from _leaves(value, f"{prefix}{key}.", depth - 1)


def unformatted(value: Any) -> Any:
    """Joins a formatted text, which is a list like Telegram's `["So ", {"type": "bold", "text": "good"}]`."""
    if not isinstance(value, list) or not any(isinstance(part, dict) and "type" in part for part in value):
        return value
    parts = [part.get("text") if isinstance(part, dict) else part for part in value]
    texts = [part for part in parts if isinstance(part, str)]
    return "".join(texts) if len(texts) == len(parts) else value


def value_at(value: Any, path: str) -> Any:
    """None if there is no such path. A number in it picks an item of a list."""
    while isinstance(value, dict | list):
        key, dot, rest = path.partition(".")
        if isinstance(value, list):
            value = value[int(key)] if key.isdecimal() and len(key) < 10 and int(key) < len(value) else None
        elif path in value:
            return value[path]
        else:
            value = value.get(key)
        if not dot:
            return value
        path = rest
    return None


def column_at(columns: Columns, path: str) -> list[Any] | None:
    """The column of that name, or the values at that path inside a column of objects."""
    if path in columns:
        return columns[path]
    outer = max((name for name in columns if path.startswith(f"{name}.")), key=len, default=None)
    return None if outer is None else [value_at(cell, path[len(outer) + 1 :]) for cell in columns[outer]]


def opened(columns: Columns, path: str) -> Columns:
    """Replaces each object on the way to a nested value with a column for each of its keys."""
    parts = path.split(".")
    for outer in (".".join(parts[:depth]) for depth in range(1, len(parts))):
        if path not in columns and dict in map(type, columns.get(outer, ())):
            records = [cell if isinstance(cell, dict) else {} for cell in columns[outer]]
            if len(keys := keys_of(records)) + len(columns) < MAX_COLUMNS:
                inner = {f"{outer}.{key}": column for key, column in as_columns(records, keys).items()}
                columns = {name: column for name, column in columns.items() if name != outer} | inner
    return columns


def with_whole_texts(texts: list[Any], columns: Columns) -> list[Any]:
    """For a retweet or a long post in a capture of X's site: the text that lies in an object beside the short one."""
    for name, column in columns.items():
        if _WHOLE_TEXT.fullmatch(fold(name.rpartition(".")[2])):
            texts = [_longest_text(cell) or text for text, cell in zip(texts, column, strict=True)]
    return texts


def repost_marks(columns: Columns) -> list[bool] | None:
    """X's reposts hold their original, and the items of a Bluesky feed give reposting as their `reason`."""
    for name, column in columns.items():
        if fold(name.rpartition(".")[2]).startswith("retweetedstatus") and dict in map(type, column):
            return [isinstance(cell, dict) for cell in column]
    reasons = [str(cell.get("$type")) if isinstance(cell, dict) else "" for cell in columns.get("reason", ())]
    return [reason.endswith("#reasonRepost") for reason in reasons] if any(reasons) else None


def _longest_text(cell: Any) -> str | None:
    leaves = _leaves(cell, "", SEARCHED_DEPTH) if isinstance(cell, dict) else ()
    texts = (value for path, value in leaves if "quoted" not in path and rank(path, TEXT[:2]) is not None)
    return max((text for text in texts if isinstance(text, str)), key=len, default=None)
