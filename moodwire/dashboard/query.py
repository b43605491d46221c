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


class Span(Struct, frozen=True):
    """In Unix seconds. `until` is excluded, and None if the span goes on."""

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
        """The smallest span of whole buckets that covers this one."""
        return Span(self.since - self.since % width, self.until and math.ceil(self.until / width) * width)


@dataclass(frozen=True)
class Query:
    range: str | Span = ""
    """What the chart shows: one of RANGES, EVERYTHING, or a span. If empty, the server chooses."""
    selected: Span | None = None
    """A part of the range. Without it, the whole range is selected."""
    topic: str = ""
    label: str = ""
    words: tuple[str, ...] = ()
    """A post must have all of these. Each is a word, or a phrase that was in quotes."""

    @classmethod
    def parse(cls, given: Mapping[str, str]) -> Self:
        since, until = given.get("from", ""), given.get("to", "")
        selected = _span(since or "0", until) if since or until else None
        words = _words(given.get("q", ""))
        return cls(_range(given.get("range", "")), selected, given.get("topic", ""), given.get("label", ""), words)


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


def _words(search: str) -> tuple[str, ...]:
    if len(search) > LONGEST_SEARCH:
        raise UsageError(f"A search may have {LONGEST_SEARCH} characters, and this has {len(search):,}. Shorten it.")
    found = re.findall(r'["“”]([^"“”]*)["“”]|([^\s"“”]+)', search.replace("\0", " "))
    return tuple(dict.fromkeys(filter(None, ((phrase or word).strip() for phrase, word in found))))
