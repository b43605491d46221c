"""A batch of results as the columns of the table."""

from typing import Any

import numpy as np

from moodwire.admission.values import as_texts
from moodwire.grouping import moments
from moodwire.posts import plain_author
from moodwire.results import Results
from moodwire.sink.tables import LONGEST_INDEXED, RESULTS
from moodwire.wire.plain import object_type, probability_objects

Columns = dict[str, list[Any]]
"""By the table's names. A JSON column holds objects, not their text."""

JSON_COLUMNS = ("probabilities", "toward", "fields")
_DERIVED = {"pipeline", "generation", "time", "account", "probabilities", "fields"}
_COPIED = set(RESULTS.c.keys()) - _DERIVED


def table_columns(batch: Results, pipeline: str, generation: int) -> Columns:
    given = batch.columns()
    columns = {name: column for name, column in given.items() if name in _COPIED}
    others = {name: column for name, column in given.items() if name not in _COPIED}
    columns["pipeline"] = [pipeline] * len(batch)
    columns["generation"] = [generation] * len(batch)
    columns["time"] = _times(batch)
    columns["probabilities"] = probability_objects(batch.predictions)
    if authors := columns.get("author"):
        columns["account"] = [author and account_of(author) for author in authors]
    for name in columns.keys() & {"id", "repost_of"}:
        ids = columns[name] = as_texts(columns[name])
        if max(map(len, filter(None, ids)), default=0) > LONGEST_INDEXED:
            others[name] = [one if one and len(one) > LONGEST_INDEXED else None for one in ids]
            columns[name] = [one and one[:LONGEST_INDEXED] for one in ids]
    if others:
        columns["fields"] = _objects(others)
    return columns


def account_of(author: str) -> str:
    """The author as deletions name one. SQLite could not work this out, as its `lower` knows only ASCII."""
    return plain_author(author)[:LONGEST_INDEXED]


def _objects(columns: Columns) -> list[Any]:
    """An object of each row's values, or None where it has none."""
    make = object_type(tuple(columns))
    empty = make(*[None] * len(columns))
    return [None if one == empty else one for one in map(make, *columns.values())]


def _times(batch: Results) -> list[str]:
    """In ISO form. Undated posts of one entry share their time, so each distinct one is written once."""
    distinct, places = np.unique(np.rint(moments(batch.posts) * 1000).astype("datetime64[ms]"), return_inverse=True)
    times: list[str] = np.datetime_as_string(distinct, timezone="UTC").astype(object)[places].tolist()
    return times
