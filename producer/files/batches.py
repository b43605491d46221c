"""The last step of reading a file: its rows pass admission, and become batches of posts."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain, starmap
from typing import Any

from moodwire.errors import UsageError
from moodwire.posts import Posts
from moodwire.producer.reading import Reading, Table
from moodwire.spool import Spool

log = logging.getLogger("moodwire")


def as_posts(found: Iterable[Table], reading: Reading) -> Iterator[Posts]:
    """What any reader finds, checked, filtered and counted, in batches that are never empty."""
    if reading.wanted == 0:
        return
    for table in _with_date_order(iter(found), reading) if reading.options.needs_dates else found:
        if posts := reading.admit(table):
            yield posts
        if reading.wanted == 0:
            return
    reading.require_posts()


def _with_date_order(tables: Iterator[Table], reading: Reading) -> Iterator[Table]:
    """Holds posts back while dates like 01/03/2026 could have the day first or second, until a later date tells."""
    dates = reading.admission.dates
    for table in tables:
        if not dates.awaits_order(table.columns):
            yield table
            continue
        if reading.is_piped:
            warning = (
                "The posts of %s wait for a date that shows whether days come first. --date-order says so at once."
            )
            log.warning(warning, reading.name, extra={"event": "awaiting_date_order"})
        with Spool[tuple[dict[str, list[Any]], list[int]]]() as held:
            for later in chain([table], tables):
                held.append((later.columns, list(later.lines)))
                if not dates.awaits_order(later.columns):
                    break
            if dates.doubt:
                raise UsageError(f"In {reading.name}, {dates.doubt}. Say which with --date-order dmy or mdy.")
            yield from starmap(Table, held)
