"""Tells a text file's format from its first lines and its name."""

import re
from pathlib import PurePath

from moodwire.producer.files import compression, corpora, json_document, recording
from moodwire.producer.files.header_search import SEARCHED_LINES, has_header
from moodwire.producer.options import COLUMN_OPTIONS
from moodwire.producer.reading import Block, Reading

SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}

_JSON = re.compile(rb'\s*\{\s*"')
_DOCUMENT = re.compile(rb'\s*(\[\s*(\{\s*["}]|\]\s*$|$)|\{[ \t]*[\r\n])')
_STRINGS = re.compile(rb'\s*\[\s*"')
_EVENTS = re.compile(rb"(event|data): ?(\{|[a-z._]+\s*$)|:(\)|thump)\s*$")


def starts_with_object(start: bytes) -> bool:
    return _JSON.match(start) is not None


def is_json_document(start: bytes, reading: Reading) -> bool:
    """An array, or an object that spans lines. If an object starts the file, `start` has its whole first line."""
    if _DOCUMENT.match(start) or json_document.ARCHIVE_START.match(start):
        return True
    if starts_with_object(start):
        return json_document.is_document(start)
    says_json = reading.options.format is not None or _suffix(reading) == ".json"
    return says_json and _STRINGS.match(start) is not None


def format_of_lines(first: Block, reading: Reading, given: str | None) -> str:
    """A format that was `given` stands, though JSON Lines may be a recording or events, and TSV a corpus."""
    options, line, opening = reading.options, first.lines[0], first.lines[:SEARCHED_LINES]
    if line.startswith(recording.START):
        return "recording"
    if given in (None, "jsonl") and _are_events(opening):
        return "sse"
    if given is not None and given != "tsv":
        return given
    if given is None and (starts_with_object(line) or any(later.startswith(b'{"') for later in opening[1:2])):
        return "jsonl"  # a capture may start in the middle of a line
    headed, tabbed = has_header(first), corpora.tabbed_format(opening)
    if tabbed and not options.text_column and (not headed or corpora.tabbed_format([line])):
        return tabbed
    if named := given or SUFFIXES.get(_suffix(reading)):
        return named
    needs_columns = options.labelled or any(getattr(options, name) for name in COLUMN_OPTIONS)
    return "csv" if needs_columns or headed or corpora.start_with_labels(opening) else "text"


def _are_events(lines: list[bytes]) -> bool:
    """Mastodon opens its stream with `:)`, and so may a post."""
    if lines[0].startswith(b":)") and not any(line.startswith(b"event:") for line in lines):
        return False
    return _EVENTS.match(lines[0]) is not None


def _suffix(reading: Reading) -> str:
    return PurePath(compression.SUFFIX.sub("", reading.name.lower())).suffix
