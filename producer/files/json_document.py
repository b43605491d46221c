"""Cuts a JSON array, or objects that span lines, into items, without holding the whole document."""

import re
from collections.abc import Iterator

import msgspec

from moodwire.errors import SourceError
from moodwire.producer.files.compression import CutOffError
from moodwire.producer.files.lines import BLOCK_LINES, MAX_LINE_BYTES
from moodwire.producer.reading import Block, Reading

ARCHIVE_START = re.compile(rb"\s*window\.YTD\.(\w+)\.part\d+\s*=")
ARCHIVED_POSTS = (b"tweet", b"tweets", b"note_tweet")
GUESSES = 20
"""How many places are tried as the start of a chunk's last item."""

_ITEMS = msgspec.json.Decoder(list[msgspec.Raw])
_FIRST_KEY = re.compile(rb'[\s,\[]*+(\{\s*+"[^"]*+")')
_STRING = rb'"(?:[^"\\\n]++|\\.)*+"'
# A quote that its line does not close is passed over, so that it spoils only its own item.
_STRAY = rb'"(?=[^\n]*+\n)'
_NEXT_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|%b|%b)*+([\[\]{}])' % (_STRING, _STRAY))
_NEXT_ITEM = re.compile(
    rb'[\s,;]*+(?:(?P<bracket>[\[\]])|(?P<object>\{)|(?P<string>%b)|(?P<other>[^\s,\[\]{"]++(?=[\s,\[\]{"])|%b))'
    % (_STRING, _STRAY)
)


def read_items(chunks: Iterator[bytes], reading: Reading) -> Iterator[Block]:
    """Blocks in which each item stands for a line."""
    reading.in_items = True
    cutter, number = Cutter(), 1
    try:
        for chunk in chunks:
            items = cutter.items(_without_archive_start(chunk, reading) if number == 1 else chunk)
            if cutter.page_start:
                reading.note("it is one large object, of which only the items of the long list are read")
            for at in range(0, len(items), BLOCK_LINES):
                yield Block(number + at, items[at : at + BLOCK_LINES])
            number += len(items)
            if len(cutter.rest) > MAX_LINE_BYTES:
                raise SourceError(
                    f"Item {number} of {reading.name} is unclosed, or longer than {MAX_LINE_BYTES >> 20} MiB. "
                    "The file should be an array of posts, or have one on each line."
                )
    except CutOffError as error:
        reading.reject(number, str(error))
    else:
        if cutter.page_start or cutter.rest.strip(b"[], \t\r\n;"):
            reading.reject(number, "the JSON is cut off or unclosed here, and whatever followed is missing")


def is_document(head: bytes) -> bool:
    """Whether a file that starts with an object is one document, not JSON Lines. `head` has its whole first line."""
    line, end, later = head.lstrip().partition(b"\n")
    if not end:
        return len(line) > MAX_LINE_BYTES and _open_list(line) is not None
    is_open = _object_end(line + end, 1) is None
    return is_open and (line.rstrip().endswith(b"[") or not later.startswith(b'{"'))


def _without_archive_start(chunk: bytes, reading: Reading) -> bytes:
    """A file of an X archive is a script that assigns the array to a variable."""
    start = ARCHIVE_START.match(chunk)
    if start and start[1] not in ARCHIVED_POSTS:
        raise SourceError(f"{reading.name} is not the archive's tweets, and may be private. Give tweets.js.")
    return chunk[start.end() :] if start else chunk


class Cutter:
    """An object that is too large to hold is taken for a page, and the items of its long list are given instead."""

    def __init__(self) -> None:
        self.rest = b""
        """What has arrived after the last whole item."""
        self.page_start = b""
        """While the list of such a page is being read: the page up to that list."""
        self.ends_page = False
        """Whether the next item is what is left of such a page."""

    def items(self, chunk: bytes) -> list[bytes]:
        self.rest += chunk
        items = ([] if self.ends_page else self._sound_items()) + self._scanned_items()
        if len(self.rest) > MAX_LINE_BYTES and not self.page_start and (start := _open_list(self.rest)):
            self.page_start, self.rest = self.rest[:start], self.rest[start:]
            items += self.items(b"")
        return items

    def _sound_items(self) -> list[bytes]:
        """Has msgspec split all but the last item, which probably starts as the first does, and may be incomplete."""
        first, end = _FIRST_KEY.match(self.rest), len(self.rest)
        for _ in range(GUESSES):
            if not first or (end := self.rest.rfind(first[1], first.end(), end)) < 0:
                break
            try:
                items = _ITEMS.decode(b"[%b]" % self.rest[first.start(1) : end].rstrip(b", \t\r\n"))
            except (msgspec.DecodeError, RecursionError):
                continue
            self.rest = self.rest[end:]
            return list(map(bytes, items))
        return []

    def _scanned_items(self) -> list[bytes]:
        """Finds the ends of items by counting brackets, which also works for broken ones."""
        items, used = [], 0
        while found := _NEXT_ITEM.match(self.rest, used):
            if found["bracket"] == b"]" and self.page_start:  # the page goes on, now with an empty list
                self.rest, self.page_start, used = self.page_start + self.rest[found.end() - 1 :], b"", 0
                self.ends_page = True
                continue
            end = _object_end(self.rest, found.end()) if found["object"] else found.end()
            if end is None:
                break
            if self.ends_page:
                self.ends_page = False
            elif found["object"]:
                items.append(self.rest[found.start("object") : end])
            elif found["string"]:
                items.append(b'{"text":%b}' % found["string"])
            elif found["other"]:
                items.append(found["other"])
            used = end
        self.rest = self.rest[used:]
        return items


def _brackets(data: bytes, start: int) -> Iterator[re.Match[bytes]]:
    """Those that are not inside strings."""
    while bracket := _NEXT_BRACKET.match(data, start):
        yield bracket
        start = bracket.end()


def _object_end(data: bytes, inside: int) -> int | None:
    depth = 1
    for bracket in _brackets(data, inside):
        depth += 1 if bracket[1] in b"[{" else -1
        if depth == 0:
            return bracket.end()
    return None


def _open_list(data: bytes) -> int | None:
    """Where the items start of the outermost list that is still open at the end of the data."""
    unclosed: list[re.Match[bytes]] = []
    for bracket in _brackets(data, 0):
        if bracket[1] in b"[{":
            unclosed.append(bracket)
        else:
            del unclosed[-1:]
    return next((bracket.end() for bracket in unclosed if bracket[1] == b"["), None)
