"""A file that is to be pushed, which can be read more than once to find out whether it was pushed before."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec
from xxhash import xxh3_128, xxh3_128_hexdigest

from moodwire.errors import SourceError
from moodwire.posts import Post, Posts
from moodwire.producer.locations import path_of
from moodwire.producer.options import SourceOptions
from moodwire.producer.publish.checkpoints import Checkpoint, measure
from moodwire.producer.publish.repeats import are_identified, fingerprinted
from moodwire.producer.sources import read_bytes, read_posts
from moodwire.producer.tally import Tally
from moodwire.wire.deletions import text_digest

OPENING_POSTS = 16


def digest_of(*parts: object) -> str:
    return xxh3_128_hexdigest(msgspec.msgpack.encode(parts))[:24]


@dataclass
class SourceFile:
    name: str
    options: SourceOptions
    is_unended: bool = False
    """Whether its last line has no line end, and so may be half written. Known once `content` has been asked for."""

    @property
    def path(self) -> Path:
        return path_of(self.name).resolve()

    @property
    def place(self) -> str:
        """A digest of where its posts are."""
        return digest_of(bytes(self.path), self.options.sheet, self.options.text_column)

    @cached_property
    def opening(self) -> Posts:
        """Its first posts, whatever the filters."""
        return Posts.join(list(self.read(filtered=False, limit=OPENING_POSTS)))

    @cached_property
    def content(self) -> str:
        """A digest that only an identical copy has.

        Compression makes no difference to a file without ids. One with ids needs no such care, as its posts are known
        one by one, and is not decompressed an extra time.
        """
        summed = xxh3_128()
        for chunk in filter(None, read_bytes(self.name, decompress=not are_identified(self.opening))):
            summed.update(chunk)
            self.is_unended = not chunk.endswith((b"\n", b"\r"))
        return digest_of(summed.digest(), self.opening.texts)

    def read(self, filtered: bool = True, limit: int | None = None) -> Iterator[Posts]:
        """Its posts with their fingerprints. Nothing is counted or reported."""
        options = self.options if filtered else replace(self.options, track={}, exclude=(), lang=(), no_reposts=False)
        return map(
            fingerprinted,
            read_posts(self.name, replace(options, limit=limit, needs_dates=True), Tally()),
        )

    def starts_with(self, checkpoints: Sequence[Checkpoint]) -> bool:
        """Whether its first posts are those that left these checkpoints."""
        return measure(self.read(), [one.position for one in checkpoints]) == list(checkpoints)

    def post_at(self, position: int) -> Post | None:
        for posts in self.read(limit=position + 1):
            if position < len(posts):
                return next(posts[position:].rows())
            position -= len(posts)
        return None

    def survey(self, text_digests: set[str]) -> tuple[set[str], bool]:
        """Which of some texts it has anywhere, and whether all its posts have fingerprints."""
        found, is_identified = set[str](), True
        for posts in self.read(filtered=False):
            found |= text_digests.intersection(map(text_digest, posts.texts))
            is_identified &= are_identified(posts)
        return found, is_identified

    def edited(self) -> SourceError:
        return SourceError(
            f"{self.name} differs from the file that was pushed before, other than by posts added at its end, so the "
            "new posts cannot be told from the old. To push all of it, repeats included, add --again."
        )

    def pushed_otherwise(self, what: str) -> SourceError:
        return SourceError(
            f"{self.name} was pushed before with other {what}, and its posts would count twice or not at all. For an "
            "answer from the file alone, use `moodwire report`. Or give another --pipeline, or start afresh with "
            "`moodwire drop`."
        )
