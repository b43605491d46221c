"""Whether a file was pushed before, and so whether it is new, to be resumed or to be refused. `judge` decides.

Redis has a record for each path (`at:DIGEST`) and for each content (`copy:DIGEST`). A file is compared with the record
of its content or, failing that, of its path. Any other file is new, and only its posts' fingerprints tell repeats.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from xxhash import xxh3_64_intdigest, xxh3_128, xxh3_128_hexdigest

from moodwire.fingerprint import are_identified
from moodwire.posts import Posts
from moodwire.producer.locations import path_of
from moodwire.producer.options import SourceOptions
from moodwire.producer.publish.positions import measure
from moodwire.producer.sources import read_bytes, read_posts
from moodwire.producer.tally import Tally
from moodwire.store.pushes import Position

Item = TypeVar("Item")

OPENING_POSTS = 16
SAMPLED = 32
RUN_POSTS = 4


class Verdict(Enum):
    """What to do with a file. A refusal's value is its reason."""

    NEW = "new"
    RESUME = "resume"
    REPLACE_LAST = "resume, in place of the half-written last post"
    DONE = "nothing is left to push"
    EDITED = (
        "differs from the file that was pushed before, other than by posts added at its end, so the new posts cannot "
        "be told from the old. Put the new ones in a file of their own. Or to push all of it, repeats included, add "
        "--again."
    )
    READ_OTHERWISE = (
        "was pushed before, but it now reads as other posts, as it may after an upgrade or with another --encoding. "
        "Put any new posts in a file of their own. Or to push all of it, repeats included, add --again."
    )
    OTHER_TOPICS = "topics"
    OTHER_OPTIONS = "filters or columns"


def judge(file: "Comparison") -> Verdict:
    """Decides from the comparison's facts alone, and asks for the costly ones last."""
    if file.is_own_output:
        return Verdict.DONE
    if not file.was_pushed:
        return Verdict.NEW
    if file.has_same_options:
        if file.last_line_has_grown:
            return Verdict.REPLACE_LAST
        if file.has_old_posts:
            return Verdict.NEW if file.has_lost_results and file.is_identified else Verdict.RESUME
        if file.has_old_bytes:
            return Verdict.DONE if file.is_finished_copy else Verdict.READ_OTHERWISE
    if not file.has_old_bytes and not file.overlaps:
        return Verdict.NEW
    if not file.has_same_topics:
        return Verdict.OTHER_TOPICS
    if file.is_identified:
        return Verdict.NEW
    return Verdict.EDITED if file.has_same_options else Verdict.OTHER_OPTIONS


class Sample(Struct, omit_defaults=True):
    """Hashes from all over a file. Those of its lines stay the same whatever a later release makes of the bytes."""

    lines: list[int] = []
    texts: list[int] = []
    runs: list[int] = []
    """Of a few different texts in a row. Unlike a stock phrase, two files do not share those by chance."""

    def add(self, texts: list[str]) -> None:
        self.texts += map(_hash, _spread(texts))
        runs = (texts[start : start + RUN_POSTS] for start in _spread(range(len(texts) - RUN_POSTS + 1)))
        self.runs += (_hash("\0".join(run)) for run in runs if len(set(run)) == RUN_POSTS)

    def thinned(self) -> "Sample":
        return Sample(*(list(dict.fromkeys(_spread(hashes))) for hashes in (self.lines, self.texts, self.runs)))


class LastPost(Struct):
    """A post from a last line that had no line end, and so may have been half written."""

    before: list[Position]
    digest: str
    """Of all its fields."""
    id: str
    entry: str | None
    """The input entry that it has to itself, unless it was left out."""
    fingerprint: int


class Known(Struct, omit_defaults=True, kw_only=True):
    """The record of a file that was pushed."""

    v: int
    source: str
    """The name of its positions. Identical copies share them."""
    topics: str = ""
    options: str = ""
    content: str = ""
    """A digest of its bytes."""
    size: int = 0
    is_identified: bool = False
    is_output: bool = False
    dropped: int = 0
    """How many results the cap had dropped unread by then."""
    ended: list[Position] = []
    """Where its last complete push ended. A copy that has grown since may have moved the shared positions."""
    # Only a path's record has the rest.
    copies: list[str] = []
    """The records of its latest contents."""
    sample: Sample = msgspec.field(default_factory=Sample)
    last: LastPost | None = None


class Content(NamedTuple):
    digest: str
    size: int
    is_unended: bool
    """Whether it is text whose last line has no line end."""


@dataclass
class SourceFile:
    """A file that is to be pushed, which may be read several times to find out whether it was pushed before."""

    name: str
    options: SourceOptions

    @property
    def path(self) -> Path:
        return path_of(self.name).resolve()

    @property
    def place(self) -> str:
        """The name of the record of where its posts are."""
        return f"at:{digest_of(bytes(self.path), self.options.sheet, self.options.text_column)}"

    @property
    def copies(self) -> list[str]:
        """The names of the records of its content. Compression makes no difference to a file without ids.

        One file can hold several sets of posts, which are told apart both by the options and by their first texts.
        """
        unpacked, chosen = self.unpacked[0], (self.options.sheet, self.options.text_column)
        names = copy_name(self.content.digest, chosen), copy_name(unpacked, chosen)
        return list(dict.fromkeys([*names, copy_name(unpacked, self.opening.texts)]))

    @property
    def topics_digest(self) -> str:
        return digest_of(sorted((name, sorted(terms)) for name, terms in self.options.track.items()))

    @property
    def options_digest(self) -> str:
        return digest_of(self.options.identity)

    @cached_property
    def opening(self) -> Posts:
        """Its first posts, whatever the filters."""
        return Posts.join(list(self.read(filtered=False, limit=OPENING_POSTS)))

    @cached_property
    def has_ids(self) -> bool:
        return bool(are_identified(self.opening).all())

    @cached_property
    def content(self) -> Content:
        return self.first_bytes(sys.maxsize)

    @cached_property
    def unpacked(self) -> tuple[str, list[int]]:
        """The digest of its bytes once decompressed, and a sample of their lines. A file with ids needs neither."""
        if self.has_ids:
            return self.content.digest, []
        summed, lines = xxh3_128(), list[int]()
        for chunk in read_bytes(self.name, decompress=True):
            summed.update(chunk)
            lines += map(xxh3_64_intdigest, _spread(_lines_in(chunk)))
        return summed.hexdigest(), lines

    def first_bytes(self, most: int) -> Content:
        summed, size, is_unended = xxh3_128(), 0, False
        for whole in read_bytes(self.name, decompress=False):
            if chunk := whole[: most - size]:
                summed.update(chunk)
                size, is_unended = size + len(chunk), not chunk.endswith((b"\n", b"\r")) and b"\0" not in chunk[:1000]
            if size == most:
                break
        return Content(summed.hexdigest(), size, is_unended)

    def read(self, filtered: bool = True, limit: int | None = None) -> Iterator[Posts]:
        """Its posts. Nothing is counted or reported."""
        options = self.options if filtered else replace(self.options, track={}, exclude=(), lang=(), no_reposts=False)
        return read_posts(self.name, replace(options, limit=limit, needs_dates=True), Tally())

    def measure(self, partitions: int, limit: int | None = None) -> list[Position]:
        """The positions that pushing it, or its first posts, would leave."""
        return measure(self.read(limit=limit), [sys.maxsize] * partitions)

    def starts_with(self, positions: Sequence[Position]) -> bool:
        """Whether its first posts are those that left these positions."""
        return measure(self.read(), [one.count for one in positions]) == list(positions)


@dataclass
class Comparison:
    """How a file compares with an earlier one. Each answer may cost a reading of the file."""

    file: SourceFile
    earlier: Known
    reached: list[Position]
    """Where the earlier file's positions are now."""
    is_copy: bool
    dropped: int

    @property
    def was_pushed(self) -> bool:
        """Whether the pipeline has had any post of the earlier file."""
        return any(one.count for one in self.reached)

    @property
    def is_own_output(self) -> bool:
        """Whether this is a recording or an export of the pipeline itself."""
        return self.earlier.is_output

    @property
    def has_same_options(self) -> bool:
        return self.earlier.options == self.file.options_digest

    @property
    def has_same_topics(self) -> bool:
        return self.earlier.topics == self.file.topics_digest

    @property
    def has_lost_results(self) -> bool:
        """Whether the cap has dropped unread results since the earlier push."""
        return self.dropped > self.earlier.dropped

    @cached_property
    def has_old_bytes(self) -> bool:
        """Whether it starts with all the earlier file's bytes."""
        return self.is_copy or self.file.first_bytes(self.earlier.size).digest == self.earlier.content

    @property
    def is_finished_copy(self) -> bool:
        """Whether it has just those bytes, and all its posts were pushed."""
        had = _total(self.reached)
        return self.is_copy and (0 < _total(self.earlier.ended) <= had or sum(map(len, self.file.read())) <= had)

    @property
    def has_old_posts(self) -> bool:
        """Whether it starts with the posts that were pushed."""
        return self.resumes_at is not None

    @cached_property
    def resumes_at(self) -> list[Position] | None:
        if self.file.starts_with(self.reached):
            return self.reached
        ended = self.earlier.ended
        return ended if 0 < _total(ended) < _total(self.reached) and self.file.starts_with(ended) else None

    @property
    def last_line_has_grown(self) -> bool:
        """Whether the earlier file's last post was from half a line, of which there is more now."""
        if not (last := self.earlier.last) or self.is_copy or self.reached != self.earlier.ended:
            return False
        if not self.has_old_bytes or not self.file.starts_with(last.before):
            return False
        *_, latest = Posts({"text": []}), *(posts[-1:] for posts in self.file.read(limit=_total(last.before) + 1))
        return row_digest(latest) != last.digest

    @cached_property
    def overlaps(self) -> bool:
        """Whether it has a sample of the earlier file in it, anywhere."""
        sample = self.earlier.sample
        texts, runs, lines = set(sample.texts), set(sample.runs), set(sample.lines)
        for posts in self.file.read(filtered=self.has_same_options):
            texts.difference_update(map(_hash, posts.texts))
            in_a_row = zip(*(posts.texts[skipped:] for skipped in range(RUN_POSTS)), strict=False)
            runs.difference_update(map(_hash, map("\0".join, in_a_row)))
        for chunk in read_bytes(self.file.name, decompress=True) if lines else ():
            lines.difference_update(map(xxh3_64_intdigest, _lines_in(chunk)))
        # One thing in common is no sign of an edit.
        halves = ((len(sample.texts), len(texts)), (len(sample.lines), len(lines)))
        return len(sample.runs) - len(runs) > 1 or any(all_ - missing >= max(all_ / 2, 2) for all_, missing in halves)

    @property
    def is_identified(self) -> bool:
        """Whether the posts of both files have fingerprints."""
        return self.earlier.is_identified and all(are_identified(posts).all() for posts in self.file.read())


def digest_of(*parts: object) -> str:
    return xxh3_128_hexdigest(msgspec.msgpack.encode(parts))[:24]


def copy_name(content: str, chosen: Sequence[str | None] = (None, None)) -> str:
    """The name of the record of some bytes. `chosen` tells which of their sets of posts is meant."""
    return f"copy:{digest_of((content, chosen))}"


def hash_of_bytes(name: str, decompress: bool) -> xxh3_128:
    summed = xxh3_128()
    for chunk in read_bytes(name, decompress):
        summed.update(chunk)
    return summed


def row_digest(post: Posts) -> str:
    return digest_of([sorted(row.items()) for row in post.rows()])


def _total(positions: Sequence[Position]) -> int:
    return sum(one.count for one in positions)


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


def _lines_in(chunk: bytes) -> list[bytes]:
    """The whole lines of some bytes, but for the first, which may be a header or the rest of a line."""
    return chunk.split(b"\n")[1:-1]


def _spread(items: Sequence[Item]) -> list[Item]:
    """Evenly spaced items, and two at each end, where a file that rolls over overlaps its last version."""
    return [*items[:2], *items[2 : -2 : max(len(items) // SAMPLED, 1)], *items[2:][-2:]]
