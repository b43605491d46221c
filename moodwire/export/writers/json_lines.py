"""JSON Lines: an object a row, without its missing fields."""

import re
from collections.abc import Iterable
from typing import BinaryIO

import msgspec
import numpy as np

from moodwire.export.writers import Columns
from moodwire.wire.plain import object_type

LAST_ASCII = 0x7F
# JSON escapes the ASCII control codes. A terminal also acts on these, and some readers split lines at them.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


def escape_controls(json: bytes) -> bytes:
    """Escapes what a terminal would obey in some JSON."""
    return _UNSAFE.sub(lambda found: b"\\u%04x" % ord(found[0].decode()), json)


def write(file: BinaryIO, tables: Iterable[Columns]) -> None:
    encoder, shown = msgspec.json.Encoder(), file.isatty()
    for table in tables:
        lines = encoder.encode_lines(list(map(object_type(tuple(table)), *table.values())))
        file.write(escape_controls(lines) if shown else _on_one_line(lines))
        file.flush()


def _on_one_line(lines: bytes) -> bytes:
    """Escapes the characters at which Python's `splitlines`, among others, would split a line."""
    data = np.frombuffer(lines, np.uint8)
    beyond_ascii = data[data > LAST_ASCII].tobytes()  # far less to search
    for separator in "\x85\u2028\u2029":
        if (encoded := separator.encode()) in beyond_ascii:
            lines = lines.replace(encoded, b"\\u%04x" % ord(separator))
    return lines
