"""Where a source is, and whether it can be opened. It imports no reader, so a command can check its sources at once."""

import os
import sys
from pathlib import Path

from moodwire.errors import SourceError
from moodwire.producer.options import FEEDS, SAMPLE, SourceOptions
from moodwire.producer.tally import Tally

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
        raise unreadable(source, error.strerror) from error
    if not os.access(path, os.R_OK):
        raise unreadable(source, "Permission denied")


def expand(source: str, options: SourceOptions, tally: Tally) -> list[str]:
    """A folder of files stands for each of them, so that one added later is pushed as a new file."""
    if source in (*FEEDS, SAMPLE, STANDARD_INPUT) or not Path(source).is_dir():
        return [source]
    from moodwire.producer.files import folders, formats

    members = folders.in_folder(Path(source))
    if folders.is_archive(members) or folders.texts_by_label(members, options, source):
        return [source]
    return [str(Path(source) / one.path) for one in formats.members_with_posts(members, source, options, tally.note)]


def can_be_read_again(source: str) -> bool:
    """Unlike standard input or a named pipe."""
    return source != STANDARD_INPUT and (path_of(source).is_file() or path_of(source).is_dir())


def path_of(source: str) -> Path:
    return Path(__file__).with_name("sample.csv") if source == SAMPLE else Path(source)


def unreadable(source: str, cause: str | None) -> SourceError:
    return SourceError(f"Cannot read {source}: {cause}. Check the path and its permissions.")
