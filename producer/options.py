"""How a source is to be read. The command line imports this for its help, so it imports nothing heavy."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING

from moodwire.admission.names import ColumnOptions
from moodwire.errors import UsageError
from moodwire.posts import MAX_TOPIC_LENGTH, MAX_TOPICS, label_range

if TYPE_CHECKING:
    from moodwire.admission.admit import Admission
    from moodwire.admission.topics import Filter

JSON_FORMATS = ("jsonl", "json")
FORMATS = (
    "text",
    "csv",
    "tsv",
    *JSON_FORMATS,
    "sse",
    "xlsx",
    "parquet",
    "sentiment140",
    "semeval",
    "labelled",
    "folders",
    "chat",
)
SAMPLE = "sample"
FEEDS = ("bluesky", "mastodon", "x")
ANY_FEED = ""
TOKEN_VARIABLES = {
    "mastodon": ("MOODWIRE_MASTODON_TOKEN", "MASTODON_TOKEN"),
    "x": ("MOODWIRE_X_TOKEN", "X_BEARER_TOKEN"),
}


@dataclass(frozen=True, slots=True)
class SourceOptions(ColumnOptions):
    format: str | None = None
    """One of FORMATS, or None to tell it from the file's name and first lines."""
    encoding: str | None = None
    """None is UTF-8. A byte-order mark overrides it."""
    sheet: str | None = None
    limit: int | None = None
    """The most posts to take from a source."""
    track: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each topic's terms. If there are any, only posts about some topic are kept."""
    exclude: tuple[str, ...] = ()
    lang: tuple[str, ...] = ()
    no_reposts: bool = False
    date_order: str | None = None
    needs_dates: bool = False
    """Whether the command uses dates, and so has to stop if it cannot tell their days from their months."""
    urls: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Feeds' servers, by feed. Under ANY_FEED, one that was given for no feed by name."""
    stall: float | None = None
    """Seconds of silence after which a feed connects again."""
    tokens: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By feed."""

    @property
    def identity(self) -> str:
        """The options that change which posts a source gives. A mended --encoding or a higher --limit carries on."""
        columns = self.text_column, self.id_column, self.label_column, sorted(self.label_map.items())
        return repr((*columns, sorted(self.track.items()), sorted(self.exclude), sorted(self.lang), self.no_reposts))

    def admission(self, note: Callable[[str], None] = lambda text: None) -> "Admission":
        from moodwire.admission.admit import Admission
        from moodwire.admission.dates import Dates

        return Admission(Dates(self.date_order, self.tz, self.date_column, note=note), self.filter())

    def filter(self) -> "Filter":
        from moodwire.admission.topics import Filter

        return Filter(self.track, self.exclude, self.lang, self.no_reposts)

    def url_of(self, feed: str) -> str | None:
        return self.urls.get(feed) or self.urls.get(ANY_FEED)

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise UsageError(f"There is no format {self.format!r}. Give --format one of: {', '.join(FORMATS)}.")
        if self.limit is not None and self.limit < 0:
            raise UsageError(f"--limit is {self.limit}, but it counts posts. Give 0 or more.")
        if not all(term.strip() for term in self.exclude):
            raise UsageError("--exclude needs a word or phrase.")
        if wrong := [code for code in self.lang if not re.fullmatch(r"[a-zA-Z]{2,3}([-_]\w+)*", code)]:
            raise UsageError(f"{wrong[0]!r} is no language code. Give --lang one like en or pt-BR.")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError) as error:
            raise UsageError(
                f"There is no text encoding {self.encoding!r}. Give --encoding a name like cp1252, latin-1 or utf-16."
            ) from error


def parse_label_map(text: str) -> dict[str, str]:
    """Turns `1-2=negative,3=,4-5=positive` into a dict. Letter case and spaces do not matter."""
    labels: dict[str, str] = {}
    for pair in filter(str.strip, text.split(",")):
        given, equals, meant = (part.strip().lower() for part in pair.partition("="))
        if not given or not equals or "=" in meant:
            raise UsageError(f"--label-map cannot use {pair.strip()!r}. Write pairs such as 0=negative,4=positive.")
        if labels.setdefault(given, meant) != meant:
            raise UsageError(f"--label-map makes {given!r} both {labels[given]} and {meant}. Keep one of them.")
    _check_ranges(labels)
    return labels


def _check_ranges(labels: dict[str, str]) -> None:
    ranges = sorted((ends, given) for given in labels if (ends := label_range(given)))
    for (low, high), given in ranges:
        if low > high:
            raise UsageError(f"--label-map has the empty range {given}. Write its lower end first.")
    for ((_, high), lower), ((low, _), upper) in pairwise(ranges):
        if low <= high and labels[lower] != labels[upper]:
            raise UsageError(f"The ranges {lower} and {upper} of --label-map overlap. Give each number one meaning.")


def parse_track(given: Iterable[str], option: str = "--track") -> dict[str, tuple[str, ...]]:
    """From `acme=acme,road runner` for one topic with two terms, or `acme,globex` for two topics."""
    topics: dict[str, tuple[str, ...]] = {}
    for text in given:
        names, equals, listed = text.partition("=")
        for name in map(str.strip, [names] if equals else names.split(",")):
            terms = tuple(filter(None, map(str.strip, listed.split(",") if equals else [name])))
            if not (terms and 0 < len(name) <= MAX_TOPIC_LENGTH and name.isprintable()) or "," in name:
                raise UsageError(f"{option} cannot use {text!r}. Write NAME or NAME=TERM,TERM, with a short name.")
            topics[name] = topics.get(name, ()) + terms
    if len(topics) > MAX_TOPICS:
        raise UsageError(f"{option} takes at most {MAX_TOPICS} topics.")
    return topics


def parse_urls(given: Iterable[str]) -> dict[str, str]:
    """From `URL` or `FEED=URL`."""
    urls: dict[str, str] = {}
    for text in filter(None, given):
        feed, _, url = text.partition("=")
        urls |= {feed: url} if feed in FEEDS else {ANY_FEED: text}
    return urls
