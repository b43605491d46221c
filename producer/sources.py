"""From the name of a source to its posts."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from moodwire.errors import SourceError
from moodwire.posts import Posts
from moodwire.producer.files import folders
from moodwire.producer.files.batches import as_posts
from moodwire.producer.files.chunks import content_of
from moodwire.producer.files.compression import CutOffError
from moodwire.producer.files.formats import read_file, read_members
from moodwire.producer.options import COLUMN_OPTIONS, FEEDS, SAMPLE, SourceOptions
from moodwire.producer.reading import Reading
from moodwire.producer.tally import Tally

if TYPE_CHECKING:
    from moodwire.producer.feeds.listener import Listener

STANDARD_INPUT = "-"


def check_source(source: str) -> None:
    """Raises SourceError for a source that cannot be opened. Opens nothing, which would disturb a named pipe."""
    if source in FEEDS:
        return
    if source == STANDARD_INPUT:
        if sys.stdin is None:
            raise SourceError("Standard input is closed. Pipe posts in, or give the path of a file.")
        return
    path = path_of(source)
    try:
        path.stat()
    except FileNotFoundError as error:
        raise SourceError(
            f"There is no file {source}. Check the path, or give - for standard input or {SAMPLE} for example posts."
        ) from error
    except OSError as error:
        raise _unreadable(source, error.strerror) from error
    if not os.access(path, os.R_OK):
        raise _unreadable(source, "Permission denied")


def expand(source: str, options: SourceOptions, tally: Tally) -> list[str]:
    """A folder of files stands for each of them, so that one added later is pushed as a new file."""
    if source in (*FEEDS, SAMPLE, STANDARD_INPUT) or not Path(source).is_dir():
        return [source]
    members = folders.in_folder(Path(source))
    if folders.is_archive(members) or folders.texts_by_label(members, options, source):
        return [source]
    return [str(Path(source) / member.path) for member in folders.files_of_posts(members, source, tally.note)]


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
            yield from as_posts(read_members(folders.in_folder(Path(source)), reading, in_zip=False), reading)
            return
        with _open(source) as file:
            reading.is_piped = not file.seekable()
            yield from as_posts(read_file(file, reading), reading)
    except OSError as error:
        raise _unreadable(reading.name, error.strerror or str(error)) from error


def can_be_read_again(source: str) -> bool:
    """Unlike standard input or a named pipe."""
    return source != STANDARD_INPUT and (path_of(source).is_file() or path_of(source).is_dir())


def read_bytes(source: str, decompress: bool) -> Iterator[bytes]:
    """A file's bytes, or the names and bytes of a folder's files."""
    path = path_of(source)
    for file_path in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        yield bytes(file_path.relative_to(path))
        with file_path.open("rb") as file, suppress(CutOffError):
            reading = Reading(source, SourceOptions(), Tally())
            yield from content_of(file, reading) if decompress else iter(partial(file.read, 1 << 20), b"")


def path_of(source: str) -> Path:
    return Path(__file__).with_name("sample.csv") if source == SAMPLE else Path(source)


def _open(source: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if source == STANDARD_INPUT else path_of(source).open("rb")


def _unreadable(source: str, cause: str | None) -> SourceError:
    return SourceError(f"Cannot read {source}: {cause}. Check the path and its permissions.")
