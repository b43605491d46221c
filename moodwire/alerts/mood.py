"""Whether a topic's negative share has risen beyond chance against its own recent past."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from moodwire.results import UNKNOWN
from moodwire.store.rollups import REPOSTS, Series, labels_only

WINDOWS = (2, 5, 15, 60)
"""Minutes. Short ones catch a sharp turn, and long ones a turn in a quiet topic."""
PAST_MINUTES = 180
HISTORY_MINUTES = PAST_MINUTES + max(WINDOWS)
LEAST_Z = 4.6
"""About two chances in a million a test, and a week has some ten thousand distinct tests of a topic."""
LEAST_RISE = 0.08
FEWEST_PAST, FEWEST_NOW = 50, 10
BLOCK_MINUTES = 5
CHANCE_MEDIAN = 0.455
"""The median squared deviation that chance alone gives."""
CALM_MINUTES = 10

Minutes = NDArray[np.int64]
"""A row for each minute, the present one last: negative posts, and all labelled posts."""


@dataclass(frozen=True)
class Rise:
    minutes: int
    posts: int
    share: float
    usual: float
    z: float


def minutes_of(series: Series, topic: str, now: float, reposts: bool) -> Minutes:
    table = np.zeros((HISTORY_MINUTES, 2), np.int64)
    for start, bucket in series.buckets.items():
        if 0 <= (age := int(now // 60) - start // 60) < HISTORY_MINUTES and start > series.complete_after:
            counts: Counter[str] = bucket.get(topic, Counter())
            own = {
                label: count - (not reposts) * counts[REPOSTS + label] for label, count in labels_only(counts).items()
            }
            table[-1 - age] = own.get("negative", 0), sum(own.values()) - own.get(UNKNOWN, 0)
    return table


def find_rise(table: Minutes, longest: float = math.inf) -> Rise | None:
    """The clearest rise over a window of at most `longest` minutes that is still going on."""
    rises = [rise for minutes in WINDOWS if minutes <= longest and (rise := _rise(table, minutes))]
    return max(rises, key=lambda rise: rise.z, default=None)


def has_calmed(table: Minutes, usual: float, share: float) -> bool:
    """Whether the share is back to nearer its usual level than its alarming one, or the topic has gone silent."""
    for minutes in (CALM_MINUTES, max(WINDOWS)):
        negative, posts = table[-minutes:].sum(axis=0)
        if posts >= 2 * FEWEST_NOW:
            return bool(negative / posts < usual + (share - usual) / 3)
    return True


def _rise(table: Minutes, minutes: int) -> Rise | None:
    past = table[-minutes - PAST_MINUTES : -minutes]
    (negative, posts), (were_negative, were) = table[-minutes:].sum(axis=0).tolist(), past.sum(axis=0).tolist()
    if posts < FEWEST_NOW or were < FEWEST_PAST or negative / posts < were_negative / were + LEAST_RISE:
        return None
    share, usual, pooled = negative / posts, were_negative / were, (negative + were_negative) / (posts + were)
    surprise = 2 * (posts * _divergence(share, pooled) + were * _divergence(usual, pooled))
    z = math.sqrt(surprise / _restlessness(past, usual))
    is_over = minutes > CALM_MINUTES and has_calmed(table, usual, share)
    return Rise(minutes, posts, share, usual, z) if z >= LEAST_Z and not is_over else None


def _divergence(share: float, expected: float) -> float:
    return sum(part * math.log(part / whole) for part, whole in ((share, expected), (1 - share, 1 - expected)) if part)


def _restlessness(past: Minutes, usual: float) -> float:
    """How many times more the share has varied from block to block than independent posts would make it."""
    blocks: Any = past.reshape(-1, BLOCK_MINUTES, 2).sum(axis=1)
    negative, posts = blocks[blocks[:, 1] >= FEWEST_NOW].T
    if len(posts) < 4 or not 0 < usual < 1:
        return 1.0
    # By the median, so that one past incident does not deafen the test; less what few blocks may show by luck.
    median = float(np.median((negative - posts * usual) ** 2 / (posts * usual * (1 - usual))))
    return max(median / CHANCE_MEDIAN / (1 + 3 / math.sqrt(len(posts))), 1.0)
