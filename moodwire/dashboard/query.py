"""What a request selects, checked. static/selection.js keeps the same parameters in the page's URL."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from msgspec import Struct

from moodwire.errors import UsageError
from moodwire.posts import LATEST_SECONDS

RANGES = {"15m": 900, "1h": 3600, "6h": 21_600, "24h": 86_400, "7d": 604_800, "30d": 2_592_000}
EVERYTHING = "all"
LONGEST_SEARCH = 200
USUAL_POSTS, MOST_POSTS = 20, 100
PARAMETERS = ("from", "to", "topic", "label", "q", "theme")


class Span(Struct, frozen=True):
    """A span of time in Unix seconds. `until` is excluded, and None if the span goes on."""

    since: int = 0
    until: int | None = None

    @property
    def name(self) -> str:
        return f"{self.since}-{self.until or ''}"

    def end(self, now: float) -> int:
        return self.until or max(int(now), self.since) + 1

    def covers(self, other: "Span") -> bool:
        return self.since <= other.since and (self.until is None or other.end(LATEST_SECONDS) <= self.until)

    def widened_to(self, width: int) -> "Span":
        """Gives the smallest span of whole buckets that covers this one."""
        return Span(self.since - self.since % width, self.until and math.ceil(self.until / width) * width)


@dataclass(frozen=True)
class Query:
    range: str | Span = ""
    """What the chart shows: one of RANGES, EVERYTHING, or a span. If empty, the server chooses."""
    selected: Span | None = None
    """A part of the range. Without it, the whole range is selected."""
    topic: str = ""
    label: str = ""
    search: str = ""
    theme: str = ""
    """One of the label's themes. Like the label, it narrows only the list of posts and the downloads."""
    is_quick: bool = False
    """Whether to answer without any findings that are not at hand."""
    count: int = USUAL_POSTS
    cursor: str = ""
    by_urgency: bool = False
    """These three choose a page of the list of posts."""

    @classmethod
    def parse(cls, given: Mapping[str, str]) -> Self:
        since, until, topic, label, search, theme = (given.get(name, "") for name in PARAMETERS)
        if theme and not label:
            raise UsageError("A theme belongs to a label, and this link names none.")
        selected = _span(since or "0", until) if since or until else None
        page = _count(given.get("count", str(USUAL_POSTS))), given.get("cursor", ""), given.get("sort") == "pressing"
        return cls(
            _range(given.get("range", "")), selected, topic, label, _search(search), theme, "quick" in given, *page
        )


def _range(given: str) -> str | Span:
    if given in ("", EVERYTHING, *RANGES):
        return given
    since, dash, until = given.partition("-")
    if not dash:
        raise UsageError(f"The range is one of {', '.join(RANGES)} and {EVERYTHING}, or FROM-TO in Unix seconds.")
    return _span(since, until)


def _span(since: str, until: str) -> Span:
    span = Span(_time(since), _time(until) if until else None)
    if span.until is not None and span.until <= span.since:
        raise UsageError("The span must end after it starts. Swap its two times, or move them apart.")
    return span


def _time(given: str) -> int:
    if not re.fullmatch(r"[0-9]{1,10}", given) or int(given) > LATEST_SECONDS:
        raise UsageError("A span must lie between the years 1970 and 2100, and a link gives it in whole Unix seconds.")
    return int(given)


def _search(given: str) -> str:
    if len(given) > LONGEST_SEARCH:
        raise UsageError(f"A search may have {LONGEST_SEARCH} characters, and this has {len(given):,}. Shorten it.")
    return given.replace("\0", " ").strip()


def _count(given: str) -> int:
    if given not in map(str, range(1, MOST_POSTS + 1)):
        raise UsageError(f"A page has 1 to {MOST_POSTS} posts.")
    return int(given)
