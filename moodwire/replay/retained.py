"""The posts that the input stream still holds, read without a trace or saved as a recording."""

import gzip
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, cast

from moodwire.admission.mentions import MentionFinder
from moodwire.errors import SourceError
from moodwire.export.writers import Columns, json_lines
from moodwire.files import replacing
from moodwire.fingerprint import are_identified
from moodwire.grouping import moments
from moodwire.posts import TIME_FIELD, Posts, Spelling
from moodwire.producer.files.recording import HEADER
from moodwire.producer.options import SourceOptions
from moodwire.store.erasure import blocklist
from moodwire.store.store import Store
from moodwire.store.topics import tracked_terms
from moodwire.store.window import TrimWatch, Window, pages
from moodwire.wire import entries


class Retained:
    def __init__(self, store: Store, window: Window, options: SourceOptions | None = None) -> None:
        """With `options`, its filters and limit apply, and `truth` is respelled as a file's labels are."""
        self._store, self._window, self._options = store, window, options
        self.watch = TrimWatch(store, "tweets", window)
        self.posts = 0
        self.undecodable = 0
        self._dates_note: str | None = None

    def __iter__(self) -> Iterator[Posts]:
        """Yields batches that have `id` and `entry`, and their other fields under the names they have in a result."""
        options = self._options or SourceOptions()
        chosen = options.filter()
        spelling = Spelling(options.label_map)
        topics = MentionFinder(terms) if (terms := tracked_terms(self._store)) else None
        for partition, page in pages(self._store, "tweets", self._window, self.watch):
            decoded = entries.decode(page, self._store.settings.text_field)
            self.undecodable += len(decoded.letters)
            hidden = blocklist.current(partition)
            for part in decoded.parts:
                part.add_topics(topics)
                posts = chosen.apply(hidden.left_of(part.posts))
                if options.limit is not None:
                    posts = posts[: options.limit - self.posts]
                if self._options and (truths := posts.columns.get("truth")):
                    posts.columns["truth"] = list(map({one: spelling.label(one) for one in set(truths)}.get, truths))
                self.posts += len(posts)
                self._dates_note = self._dates_note or self._window.dates_note(posts)
                if posts:
                    yield posts
                if self.posts == options.limit:
                    return

    @property
    def share(self) -> float | None:
        return self.watch.share

    def notes(self) -> list[str]:
        undecodable = f"{self.undecodable:,} entries or posts could not be decoded, and are left out."
        return list(filter(None, [self.watch.warning, self._dates_note, undecodable if self.undecodable else None]))

    def require_posts(self) -> None:
        if not self.posts:
            empty = f"The window is empty: pipeline {self._store.name} retains no posts in it."
            raise SourceError(" ".join([empty, *self.notes(), "Widen --since and --until, or see: moodwire status"]))


def record(retained: Retained, path: Path) -> None:
    """Saves the posts as a recording, which every command reads as a source."""
    with (
        replacing(path) as file,
        gzip.GzipFile("", "wb", 1, file, mtime=0) if path.suffix == ".gz" else nullcontext(file) as out,
    ):
        json_lines.write(cast(BinaryIO, out), _tables(retained))


def _tables(retained: Retained) -> Iterator[Columns]:
    yield {name: [value] for name, value in HEADER.items()}
    for posts in retained:
        # A post gets its arrival for a date, which must not make an id of a number that was none.
        marked = Posts(posts.columns, (~are_identified(posts)).tolist()).marked()
        fields = {name: column for name, column in marked.items() if name != "entry"}
        yield fields | {TIME_FIELD: moments(posts).tolist()}
    retained.require_posts()
