"""The words that set negative and positive posts apart, now against before."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from moodwire.export.shortlist import gist
from moodwire.grouping import moments
from moodwire.posts import is_repost
from moodwire.results import Results
from moodwire.store import results
from moodwire.store.pipeline import Store
from moodwire.store.selection import Selection

NOW_POSTS, BEFORE_POSTS = 600, 2000
LONGEST_TEXT = 1000
TERMS_SHOWN = 7
SIDES = ("negative", "positive")
PRIOR = 0.5

_NOISE = re.compile(r"https?://\S+|@\w+")
_WORD = re.compile(r"[^\W\d_][\w'’]{2,30}")
_FILLERS = """the and for that this with was were are has have had you your they their them from but its it's i'm i've
our out off about just all been will would what when who how than then there into one get got his her she him can
because"""


class Sampled(NamedTuple):
    moment: float
    label: str
    text: str
    is_repost: bool


def drivers(store: Store, topic: str, boundary: float) -> dict[str, Any]:
    """Now is the latest posts, and before is those up to the boundary, in seconds. A post's reposts count once."""
    choose = Selection(SIDES, (topic,) * bool(topic)).apply
    newest = _sampled(results.latest(store, NOW_POSTS + BEFORE_POSTS, choose))
    now = [post for post in newest if post.moment > boundary][-NOW_POSTS:]
    before = [post for post in newest if post.moment <= boundary]
    if not before:
        before = _sampled(
            results.latest(store, BEFORE_POSTS, choose, [(int(boundary * 1000), 0)] * len(store.partitions))
        )
    if not (now and before):  # everything came at once, or long ago
        half = min(len(newest) // 2, BEFORE_POSTS)
        before, now = newest[:half], newest[half:]
    (words, posts), (old_words, old_posts) = _counted(now, topic), _counted(before, topic)
    report = {}
    for side, other in (SIDES, SIDES[::-1]):
        scores = {
            word: _apart(count, posts[side], words[other][word], posts[other])
            for word, count in words[side].items()
            if count > 1
        }
        report[side] = [
            {
                "term": word,
                "now": words[side][word] / posts[side],
                "before": old_words[side][word] / old_posts[side] if old_posts[side] else None,
            }
            for word in sorted(scores, key=lambda word: (-scores[word], word))[:TERMS_SHOWN]
            if scores[word] > 0
        ]
    return report


def _sampled(batches: Iterable[Results]) -> list[Sampled]:
    return [
        Sampled(moment, label, text[:LONGEST_TEXT], is_repost(mark))
        for batch in batches
        for moment, label, text, mark in zip(
            moments(batch.posts).tolist(),
            batch.predictions.labels,
            batch.posts.texts,
            batch.posts.column("repost"),
            strict=True,
        )
    ]


def _counted(posts: list[Sampled], topic: str) -> tuple[dict[str, Counter[str]], Counter[str]]:
    words, sides = {side: Counter[str]() for side in SIDES}, Counter[str]()
    ignored = {*_FILLERS.split(), topic.lower()}
    for _, label, text, _ in {
        gist(post.text) if post.is_repost else at: post for at, post in enumerate(posts)
    }.values():
        words[label].update(set(_WORD.findall(_NOISE.sub(" ", text.lower()))) - ignored)
        sides[label] += 1
    return words, sides


def _apart(here: int, posts: int, there: int, others: int) -> float:
    """The log odds ratio of a word's being on this side, in standard errors."""
    odds = (here + PRIOR) / (posts - here + PRIOR) / ((there + PRIOR) / (others - there + PRIOR))
    return math.log(odds) / math.sqrt(1 / (here + PRIOR) + 1 / (there + PRIOR))
