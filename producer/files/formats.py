"""Tells a file's format, and runs its reader."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import PurePath
from typing import BinaryIO

from moodwire.errors import SourceError
from moodwire.producer.files import delimited, json_lines, plain_text
from moodwire.producer.files.chunks import read_chunks
from moodwire.producer.files.header import has_header
from moodwire.producer.files.limits import within_limits
from moodwire.producer.files.lines import ENCODING_CURE, read_blocks
from moodwire.producer.files.reading import Block, Reading, Rows
from moodwire.records import Posts

READERS: dict[str, Callable[[Iterator[Block], Reading], Iterator[Rows]]] = {
    "text": plain_text.read,
    "csv": delimited.read,
    "tsv": delimited.read,
    "jsonl": json_lines.read,
}
SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}

_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"|\s*[\[{]\s*$')


def read_file(file: BinaryIO, reading: Reading) -> Iterator[Posts]:
    if reading.wanted == 0:
        return
    blocks = read_blocks(read_chunks(file, reading), reading)
    if first := _first_filled(blocks, reading):
        _require_text(first, reading)
        reader = READERS[reading.options.format or _detect(first, reading)]
        for rows in reader(chain([first], blocks), reading):
            if posts := Posts(within_limits(rows, reading).columns)[: reading.wanted]:
                reading.accept(len(posts))
                yield posts
            if reading.wanted == 0:
                return
    reading.require_posts()


def _first_filled(blocks: Iterator[Block], reading: Reading) -> Block | None:
    for block in blocks:
        blank = next((row for row, line in enumerate(block.lines) if line.strip()), len(block.lines))
        reading.tally.skip("blank", blank)
        if blank < len(block.lines):
            return block.after(blank)
    return None


def _require_text(first: Block, reading: Reading) -> None:
    if b"\0" in first.lines[0].rstrip(b"\0\r\n"):
        raise SourceError(
            f"{reading.name} is not UTF-8 text. If it is a workbook or an archive, save its posts as CSV, "
            f"JSON Lines or plain text. Otherwise {ENCODING_CURE}."
        )


def _detect(first: Block, reading: Reading) -> str:
    options = reading.options
    if _JSON.match(first.lines[0]):
        return "jsonl"
    if named := SUFFIXES.get(PurePath(reading.name.lower().removesuffix(".gz")).suffix):
        return named
    if any(line.startswith(b'{"') for line in first.lines[1:2]):  # a capture may start in the middle of a line
        return "jsonl"
    needs_columns = options.labelled or options.text_column or options.id_column or options.label_column
    return "csv" if needs_columns or has_header(first) else "text"
