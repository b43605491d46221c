"""JSON Lines: on each line a platform's payload, or a record with the user's own fields."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby, zip_longest
from typing import Any

import msgspec

from moodwire.admission.values import as_scalars
from moodwire.errors import PayloadError
from moodwire.producer.files.fields import Fields
from moodwire.producer.files.header import MAX_COLUMNS
from moodwire.producer.files.lines import ENCODING_CURE
from moodwire.producer.reading import Block, Reading, Table, id_columns
from moodwire.wire.payloads import platforms
from moodwire.wire.payloads.common import FIELDS, Values
from moodwire.wire.payloads.mastodon import Events
from moodwire.wire.payloads.parsing import OBJECT, EncodingError, parse

Record = dict[str, Any]

JUDGED_AFTER_LINES = 100


def read_events(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    """A saved stream of Mastodon's server-sent events."""
    events, lines = Events(), JsonLines(reading)
    for block in blocks:
        for number, line in enumerate(block.lines, block.first):
            if isinstance(found := events.status_in(line), bytes):
                yield from lines.rows(Block(number, [found]))
            elif found:
                reading.tally.skip(found)


def read(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    lines = JsonLines(reading)
    for block in reading.paced(blocks):
        yield from lines.rows(block)
        # A few odd records at the start are bad lines, and say nothing about the file.
        if block.numbers.stop > JUDGED_AFTER_LINES:
            lines.require_columns()
    lines.require_columns()


class JsonLines:
    def __init__(self, reading: Reading) -> None:
        options = reading.options
        self._reading = reading
        self._table = Fields(reading)
        self._names: Record = {}
        self._any_payload = False
        self._recogniser = platforms.Recogniser()
        self._maps_payloads = options.text_column in (None, "text", "full_text") and options.id_column in (
            None,
            "id",
            "id_str",
        )
        self._wants_labels = options.labelled or options.label_column is not None

    def rows(self, block: Block) -> Iterator[Table]:
        if not self._any_payload and (records := _only_records(block.lines)):
            yield from self._record_rows(records, block.numbers)
            return
        found, lines = self._line_by_line(block)
        start = 0
        for kind, group in groupby(found, type):
            run = list(group)
            numbers = lines[start : start + len(run)]
            start += len(run)
            if kind is dict:
                yield from self._record_rows(run, numbers)
            else:
                self._any_payload = True
                yield payload_rows(run, numbers)

    def require_columns(self) -> None:
        if self._names and not self._any_payload:
            self._table.layout.require(self._names)

    def _line_by_line(self, block: Block) -> tuple[list[Any], list[int]]:
        found: list[Any] = []
        lines = []
        known = self._recogniser.read_alike(block.lines) if self._maps_payloads and not self._wants_labels else []
        for number, line, posts in zip_longest(block.numbers, block.lines, known):
            try:
                for item in posts if isinstance(posts, list) else self._items(line):
                    found.append(item)
                    lines.append(number)
            except EncodingError as error:
                self._reading.reject(number, f"{error}; {ENCODING_CURE}")
            except PayloadError as error:
                self._reading.reject(number, str(error))
        return found, lines

    def _items(self, line: bytes) -> Sequence[Values | Record]:
        if line.isspace():
            self._reading.tally.skip("blank")
            return []
        found = self._recogniser.read(line)
        if isinstance(found, str):
            self._reading.tally.skip(found)
            return []
        if found is None or not self._maps_payloads:
            return [parse(line, OBJECT)]
        return self._with_labels(found, parse(line, OBJECT)) if self._wants_labels else found

    def _with_labels(self, posts: list[Values], whole: Record) -> list[Record]:
        """Payloads to which someone has added a label."""
        names = self._table.layout.label_role.candidates(whole, self._reading.options.label_column)
        labels = {name: whole[name] for name in names}
        return [dict(zip(FIELDS, post, strict=True)) | labels for post in posts]

    def _record_rows(self, records: list[Record], lines: Sequence[int]) -> Iterator[Table]:
        names = dict.fromkeys(chain.from_iterable(records))
        try:
            if len(names) > MAX_COLUMNS:
                raise PayloadError(f"more than {MAX_COLUMNS} fields")
            columns = {name: as_scalars([record.get(name) for record in records]) for name in names}
        except (PayloadError, RecursionError) as error:
            if len(records) == 1:
                self._reading.reject(lines[0], str(error))
                return
            half = len(records) // 2
            yield from self._record_rows(records[:half], lines[:half])
            yield from self._record_rows(records[half:], lines[half:])
            return
        self._learn(records, names)
        yield self._table.posts(Table(columns, lines), lines)

    def _learn(self, records: list[Record], names: Record) -> None:
        layout = self._table.layout
        if layout.can_learn(names):
            for keys in dict.fromkeys(map(tuple, records)):
                layout.learn(keys)
        if len(self._names) < MAX_COLUMNS:
            self._names |= names


def _only_records(lines: list[bytes]) -> list[Record] | None:
    """A block's records, if all its lines are sound and none can be from a platform."""
    try:
        if not platforms.may_hold([OBJECT.decode(lines[0])]):
            records = list(map(OBJECT.decode, lines))
            if not platforms.may_hold(records):
                return records
    except (msgspec.DecodeError, ValueError, RecursionError):
        pass
    return None


def payload_rows(posts: list[Values], lines: Sequence[int]) -> Table:
    columns = dict(zip(FIELDS, map(list, zip(*posts, strict=True)), strict=True))
    return Table(columns | id_columns(columns["id"], lines), lines)
