"""Chunks of bytes as blocks of numbered lines, in bounded memory."""

import io
import re
from collections.abc import Iterator
from itertools import islice

from moodwire.errors import SourceError
from moodwire.producer.files.compression import CutOffError
from moodwire.producer.reading import Block, Reading

BLOCK_LINES = 4000
MAX_LINE_BYTES = 8 << 20
"""Room for the longest text with every character escaped, and more than a chunk."""
ENCODING_CURE = "name the file's encoding, as in --encoding cp1252 or --encoding utf-16"

_LINE_END = re.compile(rb"\r*\n|\r+")


def read_blocks(chunks: Iterator[bytes], reading: Reading) -> Iterator[Block]:
    number = 1
    unfinished = b""
    dropping = False
    try:
        for chunk in _with_line_feeds(chunks):
            buffer = io.BytesIO(chunk)
            unfinished += buffer.readline()
            if len(unfinished) > MAX_LINE_BYTES and not dropping:
                reading.reject(number, f"the line is longer than {MAX_LINE_BYTES >> 20} MiB")
                dropping = True
            if not unfinished.endswith(b"\n"):
                unfinished = b"" if dropping else unfinished
                continue
            lines = [unfinished]
            if dropping:
                number, lines = number + 1, []
            unfinished, dropping = b"", False
            while lines := lines + list(islice(buffer, BLOCK_LINES - len(lines))):
                if not lines[-1].endswith(b"\n"):
                    unfinished = lines.pop()
                if lines:
                    yield Block(number, lines)
                number, lines = number + len(lines), []
    except CutOffError as error:
        reading.reject(number, str(error))
    else:
        if unfinished:
            yield Block(number, [unfinished])


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A lone CR ends lines only in a file whose first line ends so. Elsewhere it is part of a text."""
    held = b""
    for chunk in chunks:
        chunk = held + chunk
        end = _LINE_END.search(chunk)
        if end is None:
            yield chunk
        elif end[0].endswith(b"\n"):
            yield chunk
            yield from chunks
            return
        elif end.end() == len(chunk):
            yield chunk[: end.start()]
            held = b"\r"
        else:
            yield chunk.replace(b"\r", b"\n")
            yield from (later.replace(b"\r", b"\n") for later in chunks)
            return
    yield held.replace(b"\r", b"\n")


def decoded(block: Block, reading: Reading) -> list[str]:
    """The block's lines as text, less a last line that is cut off inside a character."""
    try:
        return list(map(bytes.decode, block.lines))
    except UnicodeDecodeError as error:
        row = block.lines.index(error.object)
        if error.reason != "unexpected end of data":
            raise SourceError(
                f"Line {block.first + row} of {reading.name} is not UTF-8. Save it as UTF-8, or {ENCODING_CURE}."
            ) from error
        reading.reject(block.first + row, f"cut off inside a character; if the line is whole, {ENCODING_CURE}")
        return list(map(bytes.decode, block.lines[:row]))
