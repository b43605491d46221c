"""Tells which of an export's files, or of a workbook's sheets, hold its posts, and which only describe them."""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import TypeVar

from moodwire.admission.dates import choose_dates
from moodwire.admission.limits import NO_TEXT
from moodwire.admission.names import TITLE, rank
from moodwire.admission.roles import NoTextError
from moodwire.admission.text_column import Content
from moodwire.errors import SourceError, UsageError
from moodwire.producer.options import SourceOptions
from moodwire.producer.reading import Reading, Table
from moodwire.producer.tally import Tally

Part = TypeVar("Part")


class Likeness(IntEnum):
    """How much a part is like posts."""

    NONE = 0
    NOTES = 1
    """Some sentences: in a lone column, with no header, or deep inside records that are about something else."""
    TABLE = 2
    POSTS = 3
    """The text has a usual name, or comes with a date, an author or a label."""


def with_posts(
    parts: dict[str, Part], read: Callable[[Part, Reading], Iterator[Table]], options: SourceOptions
) -> dict[str, Part]:
    """The parts, by name, that are most like posts. If none has any, it is all of them, so that reading says why."""
    if len(parts) < 2:
        return parts
    lenient = SourceOptions(format=options.format, encoding=options.encoding, text_column=options.text_column)
    found = {}
    for name, part in parts.items():
        reading = Reading(name, lenient, Tally())
        found[name] = _likeness(read(part, reading), reading)
    best = max(filter(None, found.values()), default=Likeness.POSTS if None in found.values() else Likeness.NONE)
    return {name: part for name, part in parts.items() if found[name] in (best, None)}


def _likeness(tables: Iterator[Table], reading: Reading) -> Likeness | None:
    """Judges by the first rows. None for a part that is read in any case: plain text, or one that is damaged."""
    try:
        table = next((table for table in tables if table.lines), None)
    except NoTextError:
        return Likeness.NONE
    except UsageError:  # several columns could be the text
        return Likeness.TABLE
    except SourceError:
        return None
    if table is None:
        is_damaged = reading.first_rejection and not reading.first_rejection.reason.startswith(NO_TEXT)
        return None if is_damaged else Likeness.NONE
    if reading.mapper is None:
        return None
    roles = reading.mapper.roles
    if roles.is_text_named or not roles.bodies:  # a platform's payloads need no column
        return Likeness.POSTS
    if "." in roles.bodies[0].rstrip(".") and " " not in roles.bodies[0]:
        return Likeness.NOTES
    has_signs = roles.taken.keys() & {"author", "label"} or choose_dates(table.columns, None, reading.options.tz)
    if has_signs and Content(table.columns["text"]).sentences and rank(roles.bodies[0], TITLE) is None:
        return Likeness.POSTS
    return Likeness.TABLE if len(roles.seen) > 1 and not roles.bodies[0].startswith("column_") else Likeness.NOTES
