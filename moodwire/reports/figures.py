"""What a report holds. Building one takes Polars, but reading one does not."""

from typing import Any

from msgspec import Struct

from moodwire.models.scoring.intervals import Interval
from moodwire.results import UNKNOWN, as_plain
from moodwire.times import show_time

OTHER = "(other)"
"""Stands for all the groups or topics that are too small to be listed."""
MISSING = "(none)"
"""The group of the posts that have no value in the column."""


class Estimate(Struct):
    """A share from 0 to 1, with its 95% interval."""

    share: float
    low: float
    high: float


class Share(Estimate):
    count: int


Shares = dict[str, Share]
"""By label. They are shares of the posts that got a label, so `unknown` is not among them."""


class Theme(Struct):
    phrase: str
    posts: int
    """How many distinct texts of the slice have the phrase."""
    examples: list[str]


class Quote(Struct):
    """A post that is shown. `copies` counts it with its reposts."""

    id: str | None
    text: str
    label: str
    confidence: float
    author: str | None
    url: str | None
    time: int | None
    copies: int


class Slice(Struct):
    """Some posts: all of them, or those of one group, topic or period."""

    posts: int
    unknown: int
    labels: Shares
    without_reposts: "Slice | None" = None
    """Present if any post of the report is a repost."""
    periods: "dict[str, Slice]" = {}
    themes: dict[str, list[Theme]] = {}

    @property
    def labelled(self) -> int:
        return self.posts - self.unknown

    def counts(self, with_unknown: bool = True) -> dict[str, int]:
        counts = {label: one.count for label, one in self.labels.items()}
        return counts | {UNKNOWN: self.unknown} if with_unknown and self.unknown else counts


class Standout(Struct):
    """A period in which one label is much commoner than usual or, with no `label`, in which many more posts came."""

    period: str
    label: str | None
    value: float
    """The label's share, or the number of posts."""
    usual: float
    """The label's share in the other periods, or their median number of posts."""
    themes: list[Theme] = []
    quotes: list[Quote] = []


class Audit(Struct):
    shares: dict[str, Estimate]
    rows: int
    """The random posts that were labelled."""
    accuracy: float
    """How often the model gave those posts the same label."""
    accuracy_interval: Interval


class Truth(Struct):
    """The posts that came with a label of their own: those labels, and the model's for the same posts."""

    given: Slice
    model: Slice
    agreement: float


class Timeline(Struct):
    every: str
    """The length of a period, in words: `day`, or `15 minutes`."""
    seconds: int
    starts: dict[str, int]
    """When each period starts, in Unix seconds, by its name."""
    undated: int
    standouts: list[Standout] = []


class About(Struct):
    """Where the figures come from."""

    data: str
    window: str | None = None
    models: list[str] = []
    """Their ids."""
    model_name: str | None = None
    """What the user called the model, if they chose it."""
    zone: str = "UTC"
    made: str = ""
    notes: list[str] = []
    """What was skipped, and whatever else a reader should know."""


class Report(Struct):
    about: About
    overall: Slice
    first: int | None
    last: int | None
    timeline: Timeline | None
    by: str | None
    groups: dict[str, Slice]
    topics: dict[str, Slice]
    strongest: dict[str, list[Quote]]
    repeats: int
    """Rows that were left out because the same post had come before."""
    truth: Truth | None = None
    audit: Audit | None = None

    @property
    def focus(self) -> str:
        """The label that the report follows over time and across groups."""
        shares = self.overall.labels
        return "negative" if "negative" in shares else max(shares, key=lambda label: shares[label].count)

    def as_dict(self) -> dict[str, Any]:
        """What `moodwire report --json` prints."""
        overall, original = self.overall, self.overall.without_reposts
        found: dict[str, object] = {
            "posts": overall.posts,
            "unknown": overall.unknown,
            "first": None if self.first is None else show_time(self.first * 1000),
            "last": None if self.last is None else show_time(self.last * 1000),
            "labels": overall.labels,
            "groups": _shares(self.groups),
            "topics": _shares(self.topics),
            "periods": _shares(overall.periods),
            "themes": overall.themes,
            "without_reposts": original.labels if original else None,
            "strongest": self.strongest,
            "timeline": self.timeline,
            "truth": self.truth,
            "repeats": self.repeats,
            "by": self.by,
            "details": {"groups": self.groups, "topics": self.topics, "periods": overall.periods},
            "about": self.about,
        }
        if self.audit:
            found |= {"audited": self.audit.shares, "audit": self.audit}
        return as_plain(found)


def _shares(slices: dict[str, Slice]) -> dict[str, Shares]:
    return {name: one.labels for name, one in slices.items()}
