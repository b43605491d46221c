"""For formats that must know every column before the first row."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

import msgspec

from moodwire.export.writers import Columns


@contextmanager
def surveyed(tables: Iterable[Columns]) -> Iterator[tuple[dict[str, set[type]], Iterator[Columns]]]:
    """Each column's types, and the tables again, every one with all the columns. They wait in a temporary file."""
    kinds: dict[str, set[type]] = {}
    sizes = []
    with TemporaryFile() as waiting:
        for table in tables:
            for name, column in table.items():
                kinds.setdefault(name, set()).update(map(type, column))
            sizes.append((waiting.write(msgspec.msgpack.encode(table)), len(next(iter(table.values())))))
        waiting.seek(0)
        again = ((msgspec.msgpack.decode(waiting.read(size)), rows) for size, rows in sizes)
        filled = ({name: table.get(name) or [None] * rows for name in kinds} for table, rows in again)
        yield {name: found - {type(None)} for name, found in kinds.items()}, filled
