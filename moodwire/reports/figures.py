"""What a report holds."""

from typing import Any

from msgspec import Struct

from moodwire.analysis.figures import Audit, Comparison, Share, Slice, Theme
from moodwire.results import as_plain
from moodwire.times import show_time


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
    theme: str | None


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
    title: str | None = None
    models: list[str] = []
    """Their ids."""
    model_name: str | None = None
    """What the user called the model, if they chose it."""
    zone: str = "UTC"
    made: str = ""
    version: str = ""
    options: dict[str, Any] = {}
    """Those that were given and that bear on the figures."""
    topics: dict[str, list[str]] = {}
    """Each topic's terms."""
    notes: list[str] = []
    """What was skipped, and whatever else a reader should know."""


class Report(Struct):
    about: About
    overall: Slice
    distinct: Slice
    """With each distinct text counted once."""
    first: int | None
    last: int | None
    timeline: Timeline | None
    by: str | None
    groups: dict[str, Slice]
    topics: dict[str, Slice]
    strongest: dict[str, list[Quote]] = {}
    pressing: list[Quote] = []
    repeats: int = 0
    """Rows that were left out because the same post had come before."""
    empty: int = 0
    """Of the unknown posts, those that have no text."""
    are_themes_sampled: bool = False
    truth: Truth | None = None
    audit: Audit | None = None
    comparison: Comparison | None = None

    @property
    def focus(self) -> str:
        """The label that the report follows over time and across groups."""
        shares = self.overall.labels
        return "negative" if "negative" in shares else max(shares, key=lambda label: shares[label].count)

    def as_dict(self) -> dict[str, Any]:
        """Gives what `moodwire report --json` prints."""
        overall, original = self.overall, self.overall.without_reposts
        found: dict[str, object] = {
            "posts": overall.posts,
            "unknown": overall.unknown,
            "empty": self.empty,
            "first": None if self.first is None else show_time(self.first * 1000),
            "last": None if self.last is None else show_time(self.last * 1000),
            "labels": overall.labels,
            "groups": _shares(self.groups),
            "topics": _shares(self.topics),
            "periods": _shares(overall.periods),
            "themes": overall.themes,
            "without_reposts": original.labels if original else None,
            "distinct": self.distinct.labels,
            "strongest": self.strongest,
            "pressing": self.pressing,
            "timeline": self.timeline,
            "truth": self.truth,
            "repeats": self.repeats,
            "by": self.by,
            "details": {"groups": self.groups, "topics": self.topics, "periods": overall.periods},
            "about": self.about,
        }
        if self.audit:
            found |= {"audited": self.audit.shares, "audit": self.audit}
        if self.comparison:
            found["comparison"] = self.comparison
        return as_plain(found)


def _shares(slices: dict[str, Slice]) -> dict[str, dict[str, Share]]:
    return {name: one.labels for name, one in slices.items()}
