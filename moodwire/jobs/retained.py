"""The posts that the input stream still holds, read without a trace."""

from collections.abc import Iterator
from dataclasses import dataclass

from moodwire.errors import UsageError
from moodwire.producer.files.labels import Spelling
from moodwire.records import Posts
from moodwire.stream.partition import Stream
from moodwire.stream.window import Window, pages
from moodwire.worker import entries


@dataclass
class Retained:
    stream: Stream
    window: Window
    spelling: Spelling | None = None
    """How to read `truth`. Producers other than moodwire spell it as they like."""
    posts: int = 0
    undecodable: int = 0
    reached: str | None = None
    """The id of the last entry read."""

    def __iter__(self) -> Iterator[Posts]:
        """Each batch has `id` and `entry`, and its other fields under the names they have in a result."""
        spelling = self.spelling or Spelling({})
        for page in pages(self.stream, "tweets", self.window):
            decoded = entries.decode(page)
            self.undecodable += len(decoded.letters)
            self.reached = page[-1][0].decode()
            for parcel in decoded.parcels:
                columns = parcel.posts.columns
                if "truth" in columns:
                    spelled = {given: spelling.label(given) for given in set(columns["truth"])}
                    columns["truth"] = list(map(spelled.__getitem__, columns["truth"]))
                self.posts += len(parcel.posts)
                yield parcel.posts

    def with_truth(self) -> Iterator[Posts]:
        """For training, where a number is no label until the map says what it means."""
        for posts in self:
            truths = posts.column("truth")
            if number := next(filter((self.spelling or Spelling({})).is_bare_number, set(truths)), None):
                raise UsageError(
                    f"A post on the stream has the truth {number}. Say what it means: --label-map {number}=..."
                )
            yield posts
