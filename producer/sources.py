"""From the name of a source to its posts."""

import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import BinaryIO

from moodwire.errors import SourceError
from moodwire.producer.files.formats import read_file
from moodwire.producer.files.reading import Reading
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.records import Posts

STANDARD_INPUT = "-"
SAMPLE = "sample"


def check_source(source: str) -> None:
    """Raises SourceError for a source that cannot be opened. Opens nothing, which would disturb a named pipe."""
    if source == STANDARD_INPUT:
        if sys.stdin is None:
            raise SourceError("Standard input is closed. Pipe posts in, or give the path of a file.")
        return
    path = _path(source)
    try:
        path.stat()
    except FileNotFoundError as error:
        raise SourceError(
            f"There is no file {source}. Check the path, or give - for standard input or {SAMPLE} for example posts."
        ) from error
    except OSError as error:
        raise _unreadable(source, error.strerror) from error
    if path.is_dir():
        raise SourceError(f"{source} is a folder. Name the files in it, as in {path / '*.csv'}.")
    if not os.access(path, os.R_OK):
        raise _unreadable(source, "Permission denied")


def read_posts(source: str, options: SourceOptions, tally: Tally) -> Iterator[Posts]:
    """The posts of a path, `-` or `sample`, in order, in batches that are never empty."""
    check_source(source)
    if source == SAMPLE:  # options that describe the user's own files do not describe this one
        options = SourceOptions(format="csv", label_map=options.label_map, limit=options.limit)
    name = "standard input" if source == STANDARD_INPUT else os.fsencode(source).decode(errors="replace")
    try:
        with _open(source) as file:
            yield from read_file(file, Reading(name, options, tally))
    except OSError as error:
        raise _unreadable(name, error.strerror) from error


def _path(source: str) -> Path:
    return Path(__file__).with_name("sample.csv") if source == SAMPLE else Path(source)


def _open(source: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if source == STANDARD_INPUT else _path(source).open("rb")


def _unreadable(source: str, cause: str | None) -> SourceError:
    return SourceError(f"Cannot read {source}: {cause}. Check the path and its permissions.")
