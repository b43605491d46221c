"""For formats that must know every column before the first row."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from moodwire.export.writers import Columns
from moodwire.spool import Spool


@contextmanager
def surveyed(tables: Iterable[Columns]) -> Iterator[tuple[dict[str, set[type]], Iterator[Columns]]]:
    """Each column's types, and the tables again, every one with all the columns. They wait in a temporary file."""
    kinds: dict[str, set[type]] = {}
    with Spool[tuple[Columns, int]]() as waiting:
        for table in tables:
            for name, column in table.items():
                kinds.setdefault(name, set()).update(map(type, column))
            waiting.append((table, len(next(iter(table.values())))))
        filled = ({name: table.get(name) or [None] * rows for name in kinds} for table, rows in waiting)
        yield {name: found - {type(None)} for name, found in kinds.items()}, filled
