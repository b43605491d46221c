"""The figures that every command and page shows, and the rules for a share and for a change in one."""

import math
from collections.abc import Iterable, Mapping
from statistics import NormalDist
from typing import Literal, Self

from msgspec import Struct

from moodwire.models.scoring.intervals import Interval, wilson
from moodwire.results import UNKNOWN

OTHER = "(other)"
"""Stands for all the groups or topics that are too small to be listed."""
MISSING = "(none)"
"""The group of the posts that have no value in the column."""

Verdict = Literal["rose", "fell", "no clear change"]


def labelled_in(counts: Mapping[str, int]) -> int:
    """Counts the posts that every share is a share of: those that got a label."""
    return sum(counts.values()) - counts.get(UNKNOWN, 0)


def share_of(count: float, labelled: float) -> float:
    return count / labelled if labelled else 0.0


class Estimate(Struct):
    """A share from 0 to 1, with its 95% interval."""

    share: float
    low: float
    high: float


class Share(Estimate):
    count: int

    @classmethod
    def of(cls, count: int, labelled: int, independent: float | None = None) -> Self:
        """Gives the share of `count` among `labelled` posts, which vary as much as so many `independent` ones."""
        share = share_of(count, labelled)
        return cls(share, *wilson(share, labelled if independent is None else independent), count)


class Theme(Struct):
    phrase: str
    posts: int
    share: float
    """Of the posts with the same label."""
    terms: list[str]
    """Its words as they are written in the posts, for `--track`."""
    examples: list[str]
    groups: dict[str, int] = {}
    topics: dict[str, int] = {}
    periods: dict[str, int] = {}
    """In a report, its posts in each group, topic and period."""


class Slice(Struct):
    """Some posts: all of them, or those of one group, topic or period."""

    posts: int
    unknown: int
    labels: dict[str, Share]
    """Shares of the posts that got a label, so `unknown` is not among them."""
    without_reposts: "Slice | None" = None
    periods: "dict[str, Slice]" = {}
    themes: dict[str, list[Theme]] = {}
    audited: dict[str, Estimate] | None = None

    @classmethod
    def of_counts(cls, counts: Mapping[str, int], labels: Iterable[str] = ()) -> Self:
        """Gives the shares of posts that are known only by counts. `labels` are listed even if no post has them."""
        own, labelled = dict.fromkeys(labels, 0) | dict(counts), labelled_in(counts)
        unknown = own.pop(UNKNOWN, 0)
        return cls(labelled + unknown, unknown, {label: Share.of(count, labelled) for label, count in own.items()})

    @property
    def labelled(self) -> int:
        return self.posts - self.unknown

    def counts(self, with_unknown: bool = True) -> dict[str, int]:
        counts = {label: one.count for label, one in self.labels.items()}
        return counts | {UNKNOWN: self.unknown} if with_unknown and self.unknown else counts


class Audit(Struct):
    shares: dict[str, Estimate]
    rows: int
    """The random posts that were labelled."""
    accuracy: float
    """How often the model gave those posts the same label."""
    accuracy_interval: Interval


class Change(Struct):
    """A later share less an earlier one, with its 95% interval."""

    change: float
    low: float
    high: float
    before: float
    after: float
    verdict: Verdict
    contribution: float
    """The part of the change in all posts that comes from this group, topic or theme."""


class Span(Struct):
    """One side of a comparison. `until` is excluded."""

    since: str
    until: str
    posts: int
    unknown: int
    labels: dict[str, Share]
    partial: bool
    """Whether the data starts well after the span does, or ends well before it does."""


class Comparison(Struct):
    before: Span
    after: Span
    labels: dict[str, Change]
    """Empty if either span has no labelled post."""
    groups: dict[str, dict[str, Change]] = {}
    topics: dict[str, dict[str, Change]] = {}
    """Like `groups`, by name and then by label. Only those with labelled posts in both spans are compared."""
    themes: dict[str, dict[str, Change]] = {}
    """By label and then by phrase. These shares are of all labelled posts, so they add up to the label's change."""
    within: dict[str, Change] = {}
    """The change if each group had been the same part of both spans."""


def change(before: Estimate, after: Estimate, weight: float = 1, among: int = 1) -> Change:
    """Subtracts two independent shares, with Newcombe's interval. `weight` is their part of all the posts.

    If it is one `among` several that are searched for a change, its interval is widened by Bonferroni's rule.
    """
    difference = after.share - before.share
    widening = NormalDist().inv_cdf(0.025 / among) / NormalDist().inv_cdf(0.025)
    low = difference - widening * math.hypot(after.share - after.low, before.high - before.share)
    high = difference + widening * math.hypot(after.high - after.share, before.share - before.low)
    verdict: Verdict = "rose" if low > 0 else "fell" if high < 0 else "no clear change"
    return Change(difference, low, high, before.share, after.share, verdict, weight * difference)


def divergence(share: float, expected: float) -> float:
    """Gives the Kullback-Leibler divergence of a share from an expected one, for one post."""
    return sum(part * math.log(part / whole) for part, whole in ((share, expected), (1 - share, 1 - expected)) if part)


def distance(*samples: tuple[float, float]) -> float:
    """Tells how many standard errors apart some shares lie. Each comes with its number of independent posts.

    It is the root of the likelihood-ratio statistic, which unlike a z-score holds for rare labels too.
    """
    pooled = sum(share * posts for share, posts in samples) / sum(posts for _, posts in samples)
    return math.sqrt(max(2 * sum(posts * divergence(share, pooled) for share, posts in samples), 0))
