"""A recording: a header line, and then each post's fields as they were on the stream."""

from collections.abc import Iterator
from itertools import chain

from moodwire.errors import PayloadError, SourceError
from moodwire.posts import Posts
from moodwire.producer.reading import Block, Reading, Table, id_columns
from moodwire.wire.payloads.common import OBJECT, parse

HEADER = {"moodwire_recording": 1}
START = b'{"moodwire_recording":'


def read(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    first = next(blocks)
    if not HEADER.items() <= parse(first.lines[0], OBJECT).items():
        raise SourceError(f"{reading.name} was recorded by a later moodwire. Upgrade to read it.")
    for block in reading.paced(chain([first.after(1)], blocks)):
        records, lines = [], []
        for number, line in enumerate(block.lines, block.first):
            try:
                if not isinstance((record := parse(line, OBJECT)).get("text"), str):
                    raise PayloadError("no text")
            except PayloadError as error:
                reading.reject(number, str(error))
            else:
                records.append(record)
                lines.append(number)
        columns = Posts.from_rows(records).columns
        yield Table(columns | id_columns(columns.get("id"), lines), lines)
