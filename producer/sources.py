"""From the name of a source to its posts."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from moodwire.admission.admit import frame_batches
from moodwire.admission.names import COLUMN_OPTIONS
from moodwire.admission.nested import as_records
from moodwire.admission.text_column import SAMPLE_ROWS
from moodwire.posts import Posts
from moodwire.producer.files import folders
from moodwire.producer.files.compression import CutOffError
from moodwire.producer.files.formats import read_file, read_members
from moodwire.producer.files.lines import content_of
from moodwire.producer.locations import STANDARD_INPUT, check_source, path_of, unreadable
from moodwire.producer.options import FEEDS, SAMPLE, SourceOptions
from moodwire.producer.reading import Reading, Table, as_posts
from moodwire.producer.tally import Tally

if TYPE_CHECKING:
    from moodwire.producer.feeds.listener import Listener


def listen(feed: str, options: SourceOptions, tally: Tally) -> "Listener":
    """Checks the feed's options, and connects only when asked for posts."""
    from moodwire.producer.feeds.listener import Listener

    return Listener(feed, options, tally)


def read_posts(source: str, options: SourceOptions, tally: Tally) -> Iterator[Posts]:
    """The posts of a path, `-`, `sample` or a feed, in order, in batches that are never empty."""
    check_source(source)
    if source in FEEDS:
        yield from listen(source, options, tally).posts()
        return
    if source == SAMPLE:  # options that describe the user's own files do not describe this one
        unset: dict[str, Any] = dict.fromkeys(("format", "encoding", *COLUMN_OPTIONS))
        options = replace(options, **unset)
    name = "standard input" if source == STANDARD_INPUT else os.fsencode(source).decode(errors="replace")
    reading = Reading(name, options, tally)
    try:
        if source != STANDARD_INPUT and path_of(source).is_dir():
            yield from as_posts(read_members(folders.in_folder(Path(source)), reading), reading)
            return
        with _open(source) as file:
            reading.is_piped = not file.seekable()
            yield from as_posts(read_file(file, reading), reading)
    except OSError as error:
        raise unreadable(reading.name, error.strerror or str(error)) from error


def read_sources(sources: Sequence[str], options: SourceOptions, tally: Tally) -> Iterator[Posts]:
    for source in sources:
        yield from read_posts(source, options, tally)


def read_frame(frame: Any, options: SourceOptions, tally: Tally) -> Iterator[Posts]:
    """The posts of a pandas or polars frame, read as the same table in a CSV file would be."""
    reading = Reading("The frame", options, tally)
    return as_posts(_frame_tables(frame, reading), reading)


def _frame_tables(frame: Any, reading: Reading) -> Iterator[Table]:
    first = 1
    for columns in frame_batches(frame):
        mapper = reading.mapper or reading.start_table(list(islice(as_records(columns), SAMPLE_ROWS)))
        for name in columns.keys() & mapper.roles.bodies:
            columns[name] = ["" if text is None else text for text in columns[name]]
        numbers = range(first, first := first + len(next(iter(columns.values()))))
        yield reading.mapped(Table(columns, numbers), numbers)


def read_bytes(source: str, decompress: bool) -> Iterator[bytes]:
    """A file's bytes, or the names and bytes of a folder's files."""
    path = path_of(source)
    for file_path in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        yield bytes(file_path.relative_to(path))
        with file_path.open("rb") as file, suppress(CutOffError):
            reading = Reading(source, SourceOptions(), Tally())
            yield from content_of(file, reading) if decompress else iter(partial(file.read, 1 << 20), b"")


def _open(source: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if source == STANDARD_INPUT else path_of(source).open("rb")
