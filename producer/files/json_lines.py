"""JSON Lines: on each line a platform's payload, a record with the user's own fields, or a page of either."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import msgspec

from moodwire.admission.names import NEEDED_LABEL, best_named
from moodwire.admission.nested import MAX_COLUMNS, Record, as_columns, keys_of, value_at
from moodwire.admission.text_column import SAMPLE_ROWS
from moodwire.errors import PayloadError
from moodwire.posts import FEDIVERSE_FIELD, find_names
from moodwire.producer.files.pages import sound_records, unwrapped
from moodwire.producer.reading import Block, Reading, Table, id_columns
from moodwire.wire.payloads import Recogniser
from moodwire.wire.payloads.common import FIELDS, OBJECT, Values, parse
from moodwire.wire.payloads.mastodon import Events

JUDGED_AFTER_LINES = 100
"""A few odd records at the start are bad lines, and say nothing about the file's columns."""
PROBED_LINES = 8
"""So many lines of each block are tried as a platform's payloads."""


def read(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    reader = None
    for block in unwrapped(blocks, reading):
        reader = reader or JsonLines(reading)
        reader.look_at(block)
        for part in reading.paced([block]):
            yield from reader.tables(part)
        if block.numbers.stop > JUDGED_AFTER_LINES:
            reader.require_columns()
    if reader:
        reader.require_columns()


def read_events(blocks: Iterator[Block], reading: Reading) -> Iterator[Table]:
    """A saved stream of Mastodon's server-sent events."""
    events, reader = Events(), JsonLines(reading)
    for block in blocks:
        for number, line in enumerate(block.lines, block.first):
            if isinstance(found := events.status_in(line), bytes):
                reader.look_at(status := Block(number, [found]))
                yield from reader.tables(status)
            elif found:
                reading.tally.skip(found)


class JsonLines:
    def __init__(self, reading: Reading) -> None:
        options = reading.options
        self._reading = reading
        self._mapper = reading.start_table()
        self._recogniser = Recogniser()
        self._keys: set[str] = set()
        self._has_payloads = False
        self._gave_payloads = False
        takes_usual_text = options.text_column in (None, "text", "full_text")
        self._maps_payloads = takes_usual_text and options.id_column in (None, "id", "id_str")
        self._wanted = [path for path in options.paths if path not in (options.text_column, options.id_column)]
        """What the options ask for besides a payload's usual fields."""
        self._extends_payloads = options.labelled or bool(options.author_column or set(self._wanted) - set(FIELDS))

    def look_at(self, block: Block) -> None:
        """Learns from a whole block what kind of lines there are, however few of them `--limit` will take."""
        if not self._has_payloads:
            probed = block.lines[:: len(block.lines) // PROBED_LINES + 1]
            self._has_payloads = any(map(self._is_payload, probed))
        if not (self._keys or (self._has_payloads and self._maps_payloads)):
            self._learn(sound_records(block.lines[:SAMPLE_ROWS]))

    def tables(self, block: Block) -> Iterator[Table]:
        found, lines = self._payloads(block) if self._has_payloads else self._each(block, OBJECT.decode, _record)
        start = 0
        for kind, group in groupby(found, type):
            run = list(group)
            numbers = lines[start : start + len(run)]
            start += len(run)
            if kind is dict:
                yield from self._record_tables(run, numbers)
            else:
                self._gave_payloads = True
                yield _payload_table(run, numbers)

    def require_columns(self) -> None:
        if self._keys and not self._gave_payloads:
            self._mapper.roles.require()

    def _is_payload(self, line: bytes) -> bool:
        with suppress(PayloadError):
            return self._recogniser.read(line) is not None
        return False

    def _each(
        self, block: Block, quickly: Callable[[bytes], Any], carefully: Callable[[bytes], Any]
    ) -> tuple[list[Any], Sequence[int]]:
        """What the lines give, and their numbers. A line that cannot be read `quickly` is mended or rejected."""
        found: list[Any] = []
        dropped: set[int] = set()
        remaining = iter(block.lines)
        while True:
            try:
                found += map(quickly, remaining)
                break
            except (msgspec.DecodeError, ValueError, RecursionError, PayloadError):
                row = len(found) + len(dropped)
            if (value := self._mended(block.lines[row], block.first + row, carefully)) is None:
                dropped.add(block.first + row)
            else:
                found.append(value)
        return found, [number for number in block.numbers if number not in dropped] if dropped else block.numbers

    def _mended(self, line: bytes, number: int, read_line: Callable[[bytes], Any]) -> Any:
        try:
            if not line.isspace():
                return read_line(line)
            self._reading.tally.skip("blank")
        except PayloadError as error:
            self._reading.reject(number, str(error))
        return None

    def _payloads(self, block: Block) -> tuple[list[Any], Sequence[int]]:
        """A payload holds any number of posts, and a line that is no payload is a record."""
        items: list[Values | Record] = []
        lines: list[int] = []
        for found, number in zip(*self._each(block, self._payload, self._payload), strict=True):
            if isinstance(found, str):
                self._reading.tally.skip(found)
            else:
                items += found
                lines += [number] * len(found)
        return items, lines

    def _payload(self, line: bytes) -> Sequence[Values | Record] | str:
        found = self._recogniser.read(line)
        if isinstance(found, str):  # whatever the options say, a notice or a private post is skipped
            return found
        if found is None or not self._maps_payloads:
            return [_record(line)]
        if not self._extends_payloads:
            return found
        whole = _record(line)
        names = best_named(whole, NEEDED_LABEL) + [
            name for path in self._wanted for name in find_names(whole, path) or [path]
        ]
        added = {name: value for name in names if (value := value_at(whole, name)) is not None}
        return [added | dict(zip(FIELDS, post, strict=True)) for post in found]

    def _record_tables(self, records: list[Record], lines: Sequence[int]) -> Iterator[Table]:
        """Halves a run of records that has too many different keys or too deep a value, to find the one at fault."""
        keys = keys_of(records)
        try:
            if len(keys) > MAX_COLUMNS:
                raise PayloadError(f"more than {MAX_COLUMNS} fields")
            if not self._keys.issuperset(keys) or not self._mapper.roles.bodies:
                self._learn(records)
            table = self._reading.mapped(Table(as_columns(records, keys), lines), lines)
        except (PayloadError, RecursionError) as error:
            if len(records) == 1:
                self._reading.reject(lines[0], str(error))
                return
            half = len(records) // 2
            yield from self._record_tables(records[:half], lines[:half])
            yield from self._record_tables(records[half:], lines[half:])
        else:
            yield table

    def _learn(self, records: list[Record]) -> None:
        """From the records that bring a new key, until there have been more keys than a table may have."""
        if len(self._keys) > 2 * MAX_COLUMNS and self._mapper.roles.bodies:
            return
        new = [record for record in records if not self._keys.issuperset(record)]
        chosen = (new or records)[:SAMPLE_ROWS]
        self._keys.update(keys_of(chosen))
        self._mapper.learn(chosen)


def _record(line: bytes) -> Record:
    return parse(line, OBJECT)


def _payload_table(posts: list[Values], lines: Sequence[int]) -> Table:
    columns = Table.from_rows(FIELDS, posts, lines).columns
    if not any(columns[FEDIVERSE_FIELD]):
        del columns[FEDIVERSE_FIELD]
    return Table(columns | id_columns(columns["id"], lines), lines)
