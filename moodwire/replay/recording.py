"""Saves retained input as a recording, which every command reads as a source."""

import gzip
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import BinaryIO, cast

from moodwire.export.writers import Columns, json_lines
from moodwire.files import replacing
from moodwire.fingerprint import are_identified
from moodwire.grouping import moments
from moodwire.posts import TIME_FIELD, Posts
from moodwire.producer.files.recording import HEADER
from moodwire.replay.retained import Retained


def record(retained: Retained, path: Path) -> None:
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
