"""What posts are grouped by when they are counted: their topics, their time, their gist and their other columns."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.posts import LATEST_SECONDS, MAX_TOPIC_LENGTH, MAX_TOPICS, TIME_FIELD, Posts, find_names
from moodwire.results import Predictions

TopicLabels = tuple[tuple[str, str], ...]
"""Pairs of a topic and a label."""

SHORT_LISTING = 100
"""A hundred topics come in thousands of combinations. Those of fewer characters than this are parsed only once."""
CLOCK_SLACK_SECONDS = 60
"""A post that is dated later than this after its arrival is dated wrongly."""
OPENING, VARYING = r"^(?:'+|rt +)", r"(?:https?://[!-~]+|@[a-z0-9_]+:?) *"
"""What differs between a post and its reposts or copies, once it is in lower case.

A leading `'` is CSV's guard against formulas, which stays in the text when a sheet is saved again as a workbook.
"""


def gist(text: str) -> str:
    """What a post and its reposts have in common."""
    return re.sub(f"{OPENING}|{VARYING}", "", text.lower()).strip()


def find_field(names: Collection[str], given: str) -> str | None:
    """The column that a user means. An input's column that has the name of a result's field has gained `input_`."""
    return next(iter(find_names(names, given) or find_names(names, f"input_{given}")), None)


def topic_names(listed: str | None) -> tuple[str, ...]:
    """The names in a post's field `topics`."""
    if not listed:
        return ()
    return _remembered_names(listed) if len(listed) < SHORT_LISTING else _names(listed)


def _names(listed: str) -> tuple[str, ...]:
    names = (name.strip()[:MAX_TOPIC_LENGTH] for name in listed[: MAX_TOPICS * (MAX_TOPIC_LENGTH + 1)].split(","))
    return tuple(dict.fromkeys(filter(None, names)))[:MAX_TOPICS]


_remembered_names = lru_cache(maxsize=1 << 13)(_names)


def rows_by_topic(posts: Posts) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for row, listed in enumerate(posts.columns.get("topics", ())):
        for topic in topic_names(listed):
            rows[topic].append(row)
    return rows


def topic_labels(posts: Posts, found: Predictions) -> list[TopicLabels]:
    """For each post, its topics with the label that it counts as for each: the topic's own, or else the post's.

    Whatever counts or filters by topic goes through this, so that "X was great but Y lost my bag" counts for X and
    against Y.
    """
    keys = list(zip(posts.column("topics"), found.labels, strict=True))
    shared = {(listed, label): tuple((name, label) for name in topic_names(listed)) for listed, label in set(keys)}
    labelled = list(map(shared.__getitem__, keys))
    for row, own in enumerate(found.toward or ()):
        if own:
            labelled[row] = tuple((name, own.get(name, label)) for name, label in labelled[row])
    return labelled


def split_by_topic(posts: Posts, found: Predictions) -> dict[str, tuple[list[int], Predictions]]:
    """Each topic's rows, and their predictions with the labels of `topic_labels`. Probabilities stay the post's."""
    split = {topic: (rows, found.take(rows)) for topic, rows in rows_by_topic(posts).items()}
    if found.toward:
        labelled, codes = topic_labels(posts, found), {label: code for code, label in enumerate(found.classes)}
        for topic, (rows, own) in split.items():
            own.codes = np.array([codes.get(dict(labelled[row])[topic], found.codes[row]) for row in rows], np.int16)
    return split


def moments(posts: Posts) -> NDArray[np.float64]:
    """In seconds: when a post from a file was written, or else when it arrived. NaN if it has neither."""
    written, entries = written_times(posts), posts.columns.get("entry")
    if not entries:
        return np.full(len(posts), np.nan) if written is None else written
    alike = entries[:1] if entries[0] == entries[-1] else entries  # a packed entry's posts share one
    arrived = np.array([int(entry.partition("-")[0]) for entry in alike], np.float64) / 1000
    arrived = np.broadcast_to(np.minimum(arrived, LATEST_SECONDS), len(posts))
    return arrived if written is None else np.where(written <= arrived + CLOCK_SLACK_SECONDS, written, arrived)


def written_times(posts: Posts) -> NDArray[np.float64] | None:
    """In seconds, with NaN for a post that has no date. None if none has."""
    if (column := posts.columns.get(TIME_FIELD)) is None:
        return None
    try:
        seconds = np.array(column, np.float64)
    except ValueError:
        seconds = np.fromiter(map(_number, column), np.float64, len(posts))
    return np.where((seconds > 0) & (seconds < LATEST_SECONDS), seconds, np.nan)


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError):
        return np.nan
