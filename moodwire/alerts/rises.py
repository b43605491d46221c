"""Whether a topic's negative share has risen beyond chance against its own recent past."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.analysis.figures import distance, divergence, labelled_in, share_of
from moodwire.store.rollups import Series, labels_only, without_reposts

WINDOWS = (2, 5, 15, 60)
"""Minutes. Short ones catch a sharp turn, and long ones a turn in a quiet topic."""
PAST_MINUTES = 180
HISTORY_MINUTES = PAST_MINUTES + max(WINDOWS)
LEAST_Z = 4.6
"""Chance gives this about twice in a million tests, and a week has some ten thousand distinct tests of a topic."""
LEAST_RISE = 0.08
FEWEST_PAST, FEWEST_NOW = 50, 10
BLOCK_MINUTES = 5
CHANCE_MEDIAN = 0.455
"""The median of a squared standard normal deviation, which is what chance alone would give."""
CALM_MINUTES = 10
SMALLEST_USUAL = 0.001
LATEST_POSTS = 40
"""The share among so many of the latest posts tells whether a rise is still there."""
LATE_MINUTES = 2
"""Posts may take this long to be counted."""

Minutes = NDArray[np.int64]
"""A row for each minute, the present one last: negative posts, and all labelled posts."""


@dataclass(frozen=True)
class Rise:
    """The negative share of the last so many minutes, against the usual one."""

    minutes: int
    posts: int
    share: float
    usual: float

    @property
    def extra_negatives(self) -> float:
        return self.posts * (self.share - self.usual)


def minutes_of(series: Series, topic: str, now: float, reposts: bool) -> Minutes:
    table = np.zeros((HISTORY_MINUTES, 2), np.int64)
    for start, bucket in series.buckets.items():
        if 0 <= (age := int(now // 60) - start // 60) < HISTORY_MINUTES and start > series.complete_after:
            counts: Counter[str] = bucket.get(topic, Counter())
            own = labels_only(counts) if reposts else without_reposts(counts)
            table[-1 - age] = own.get("negative", 0), labelled_in(own)
    return table


def find_rise(table: Minutes, longest: float = math.inf) -> Rise | None:
    """Finds a rise that is beyond chance and still going on, measured from when it most likely began."""
    tested = [(_standard_errors(table, minutes), minutes) for minutes in WINDOWS if minutes <= longest]
    errors, minutes = max(tested, default=(0.0, 0))
    if errors < LEAST_Z:
        return None
    usual = _usual(table, minutes)
    onsets = (measure(table, length, usual) for length in range(1, int(min(max(WINDOWS), longest)) + 1))
    rises = (rise for rise in onsets if rise.posts >= FEWEST_NOW and rise.share > usual)
    return max(rises, key=lambda rise: rise.posts * divergence(rise.share, max(usual, SMALLEST_USUAL)))


def measure(table: Minutes, minutes: int, usual: float) -> Rise:
    negative, posts = table[-minutes:].sum(axis=0).tolist()
    return Rise(minutes, posts, share_of(negative, posts), usual)


def within(table: Minutes, general: Rise) -> Rise:
    """Measures a topic during a rise in all posts. One with too short a past is held to their usual share."""
    has_past = _past(table, general.minutes)[:, 1].sum() >= FEWEST_PAST
    return measure(table, general.minutes, _usual(table, general.minutes) if has_past else general.usual)


def stands_out(rise: Rise, share: float) -> bool:
    """Tells whether a rise goes beyond this share by more than chance."""
    return 0 < share < rise.share and 2 * rise.posts * divergence(rise.share, share) >= LEAST_Z**2


def is_ongoing(table: Minutes, rise: Rise) -> bool:
    """Tells whether a rise is still there: its posts keep coming, and the latest are not back near the usual share.

    While a backlog is being labelled, the newest minutes are empty, and a rise among the earlier ones is old news.
    """
    negative, posts = table[-rise.minutes :][::-1].cumsum(axis=0).T
    silent_minutes = int(posts.searchsorted(1))
    if (silent_minutes - LATE_MINUTES) * rise.posts / rise.minutes > FEWEST_NOW:
        return False
    latest = min(int(posts.searchsorted(LATEST_POSTS)), len(posts) - 1)
    return bool(negative[latest] >= posts[latest] * _calm_share(rise.usual, rise.share))


def _calm_share(usual: float, share: float) -> float:
    return usual + (share - usual) / 3


def has_calmed(table: Minutes, usual: float, share: float) -> bool:
    """Tells whether the share is nearer its usual level than its alarming one again, or the topic is silent."""
    for minutes in (CALM_MINUTES, max(WINDOWS)):
        if (latest := measure(table, minutes, usual)).posts >= 2 * FEWEST_NOW:
            return latest.share < _calm_share(usual, share)
    return True


def _past(table: Minutes, minutes: int) -> Minutes:
    return table[-minutes - PAST_MINUTES : -minutes]


def _usual(table: Minutes, minutes: int) -> float:
    return share_of(*_past(table, minutes).sum(axis=0).tolist())


def _standard_errors(table: Minutes, minutes: int) -> float:
    """Measures how far the last minutes lie above the past. It gives 0 if the rise is small or over."""
    past, now = _past(table, minutes), measure(table, minutes, _usual(table, minutes))
    earlier = int(past[:, 1].sum())
    if now.posts < FEWEST_NOW or earlier < FEWEST_PAST or now.share < now.usual + LEAST_RISE:
        return 0.0
    if not is_ongoing(table, now):
        return 0.0
    return distance((now.share, now.posts), (now.usual, earlier)) / math.sqrt(_restlessness(past, now.usual))


def _restlessness(past: Minutes, usual: float) -> float:
    """Tells how many times more the share has varied between blocks than independent posts would make it."""
    blocks: Any = past.reshape(-1, BLOCK_MINUTES, 2).sum(axis=1)
    negative, posts = blocks[blocks[:, 1] >= FEWEST_NOW].T
    if len(posts) < 4 or not 0 < usual < 1:
        return 1.0
    # The median keeps one past incident from raising the bar. The last divisor allows for luck among few blocks.
    median = float(np.median((negative - posts * usual) ** 2 / (posts * usual * (1 - usual))))
    return max(median / CHANCE_MEDIAN / (1 + 3 / math.sqrt(len(posts))), 1.0)
