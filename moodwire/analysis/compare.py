"""What changed between two spans of time, and which groups, topics and themes made the change."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from moodwire.analysis.figures import OTHER, Change, Comparison, Estimate, Slice, Span, change
from moodwire.analysis.frame import Frame, by_topic, sample
from moodwire.analysis.shares import shares
from moodwire.results import UNKNOWN
from moodwire.times import show_time

if TYPE_CHECKING:
    from moodwire.analysis.themes import Themes

Bounds = tuple[int, int]
"""In Unix seconds. The end is excluded."""

SAMPLED_POSTS = 15_000
"""Of each span, for its themes."""
SLACK = 0.1
"""A span is whole if the data reaches to within this share of its length from both its ends."""


def compare(
    frame: Frame, labels: Sequence[str], before: Bounds, after: Bounds, by: str | None = None,
    themes: "Themes | None" = None, known: Bounds | None = None,
) -> Comparison:  # fmt: skip
    """Compares the posts of two spans, in all, for each value of the column `by`, for each topic and for each theme.

    `known` is the time that the data covers. Without it, that is from the frame's first post to its last.
    """
    time = pl.col("time")
    known = known or frame.lazy().select(first=time.min(), last=time.max()).fill_null(0).collect().row(0)
    sides = [frame.lazy().filter(time.is_between(*bounds, closed="left")) for bounds in (before, after)]
    earlier, later = (shares(side, labels)[()] for side in sides)
    found = Comparison(_span(before, earlier, known), _span(after, later, known), {})
    old, new = (shares(side, labels, cautious=True)[()] for side in sides)
    if not (old.labelled and new.labelled):
        return found
    found.labels = {label: change(old.labels[label], new.labels[label]) for label in labels}

    def paired(key: str, *both: pl.LazyFrame) -> dict[str, tuple[float, Slice, Slice]]:
        """Gives each name with its mean part of the posts, and its slice in each span. The largest come first."""
        olds, news = (shares(side, labels, key, cautious=True) for side in both)
        pairs = {
            name: ((one.labelled / old.labelled + other.labelled / new.labelled) / 2, one, other)
            for (name,), one in olds.items()
            if (other := news.get((name,))) and one.labelled and other.labelled
        }
        return dict(sorted(pairs.items(), key=lambda item: (item[0] == OTHER, -item[1][0], item[0])))

    if by and (groups := paired(by, *sides)):
        found.groups = _changes(groups)
        found.within = {label: _within(list(groups.values()), label) for label in labels}
    if "topics" in frame.collect_schema():
        found.topics = _changes(paired("topic", *map(by_topic, sides)))
    if themes:
        found.themes = _theme_changes(themes, *sides)
    return found


def _span(bounds: Bounds, posts: Slice, known: Bounds) -> Span:
    since, until = bounds
    slack = SLACK * (until - since)
    partial = known[0] > since + slack or known[1] < until - slack
    return Span(show_time(1000 * since), show_time(1000 * until), posts.posts, posts.unknown, posts.labels, partial)


def _changes(pairs: Mapping[str, tuple[float, Slice, Slice]]) -> dict[str, dict[str, Change]]:
    return {
        name: {label: change(old.labels[label], new.labels[label], weight) for label in old.labels}
        for name, (weight, old, new) in pairs.items()
    }


def _within(groups: Sequence[tuple[float, Slice, Slice]], label: str) -> Change:
    """Gives the change in the groups' weighted mean, with the same weights in both spans."""
    total = sum(weight for weight, _, _ in groups)

    def mean(slices: Sequence[Slice]) -> Estimate:
        own = [(weight / total, one.labels[label]) for (weight, _, _), one in zip(groups, slices, strict=True)]
        share = sum(weight * one.share for weight, one in own)
        below = math.hypot(*(weight * (one.share - one.low) for weight, one in own))
        above = math.hypot(*(weight * (one.high - one.share) for weight, one in own))
        return Estimate(share, share - below, share + above)

    return change(mean([old for _, old, _ in groups]), mean([new for _, _, new in groups]))


def _theme_changes(themes: "Themes", *sides: pl.LazyFrame) -> dict[str, dict[str, Change]]:
    """Compares the themes. Each label with each of its themes is counted as if the pair were a label."""
    listed = {label: themes.phrases(label) for label in themes.labels}
    pairs = [f"{label}\n{phrase}" for label, phrases in listed.items() for phrase in phrases]
    pair = pl.concat_str("label", pl.col("theme").fill_null(""), separator="\n")
    labelled = (side.filter(pl.col("label") != UNKNOWN).select("text", "label", "cluster") for side in sides)
    themed = (themes.assign(sample(posts, SAMPLED_POSTS)).with_columns(label=pair) for posts in labelled)
    old, new = (shares(posts, pairs, cautious=True)[()].labels for posts in themed)
    return {
        label: {one: change(old[f"{label}\n{one}"], new[f"{label}\n{one}"], among=len(phrases)) for one in phrases}
        for label, phrases in listed.items()
    }
