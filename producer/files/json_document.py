"""Cuts a JSON array, or objects that span lines, into items, without holding the whole."""

import re
from collections.abc import Iterator

from moodwire.errors import SourceError
from moodwire.producer.files.compression import CutOffError
from moodwire.producer.files.lines import BLOCK_LINES, MAX_LINE_BYTES
from moodwire.producer.files.reading import Block, Reading

ARCHIVE_START = re.compile(rb"\s*window\.YTD\.(\w+)\.part\d+\s*=")

_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
# A quote that its line does not close is passed over, so that it spoils only its own item.
_STRAY = rb'"(?=[^\n]*+\n)'
_NEXT_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|' + _STRING + rb"|" + _STRAY + rb")*+([\[\]{}])")
_NEXT_ITEM = re.compile(rb"[\s,\[\]]*+(?:(\{)|(" + _STRING + rb')|([^\s,\[\]{"]++(?=[\s,\[\]{"])|' + _STRAY + rb"))")


def read_items(chunks: Iterator[bytes], reading: Reading) -> Iterator[Block]:
    """Blocks in which each item stands for a line. A string is an object with that text."""
    reading.in_items = True
    rest, number = b"", 1
    try:
        for chunk in chunks:
            rest += chunk
            if number == 1 and (start := ARCHIVE_START.match(rest)):
                if start[1] not in (b"tweet", b"tweets"):
                    raise SourceError(
                        f"{reading.name} is not the archive's tweets, and may be private. Give tweets.js."
                    )
                rest = rest[start.end() :]
            items, used = _whole_items(rest)
            for at in range(0, len(items), BLOCK_LINES):
                yield Block(number + at, items[at : at + BLOCK_LINES])
            rest, number = rest[used:], number + len(items)
            if len(rest) > MAX_LINE_BYTES:
                raise SourceError(
                    f"Item {number} of {reading.name} is unclosed, or longer than {MAX_LINE_BYTES >> 20} MiB. "
                    "The file should be an array of posts, or have one on each line."
                )
    except CutOffError as error:
        reading.reject(number, str(error))
    else:
        if rest.strip(b"[], \t\r\n;"):
            reading.reject(number, "the JSON is cut off or unclosed here, and whatever followed is missing")


def _whole_items(data: bytes) -> tuple[list[bytes], int]:
    """The items that end within the data, and where the last of them ends."""
    items, used = [], 0
    while found := _NEXT_ITEM.match(data, used):
        end, depth = found.end(), 1 if found[1] else 0
        while depth and (bracket := _NEXT_BRACKET.match(data, end)):
            end, depth = bracket.end(), depth + (1 if bracket[1] in b"[{" else -1)
        if depth:
            break
        if found[3] != b";":
            items.append(data[found.start(1) : end] if found[1] else found[3] or b'{"text":%b}' % found[2])
        used = end
    return items, used
