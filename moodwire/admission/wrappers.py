"""Values that an exporter has wrapped, as in `{"label": "Fine"}` or `["Fine"]`. Such a wrapper is its value."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from moodwire.admission.names import NESTED_ID, TEXT, rank
from moodwire.admission.nested import SEARCHED_DEPTH, Columns, Record, flattened
from moodwire.admission.text_column import TextFinder

JUDGED_RECORDS = 50


@dataclass(frozen=True)
class Wrappers:
    keys: frozenset[str]
    """Those under which an object holds its value."""
    lists: frozenset[str]
    """The names of the lists that hold just one value."""

    def record(self, record: Record) -> Record:
        return {name: self._value(name, value) for name, value in record.items()}

    def columns(self, columns: Columns) -> Columns:
        return {name: [self._value(name, cell) for cell in cells] for name, cells in columns.items()}

    def _value(self, name: str, value: Any, depth: int = SEARCHED_DEPTH) -> Any:
        if name in self.lists and isinstance(value, list):
            value = _only_item(value)
        if not (isinstance(value, dict) and depth):
            return value
        for key in self.keys & value.keys():
            if not any(isinstance(one, dict) and key in one for one in value.values()):  # else it holds wrappers
                return value[key]
        if self.keys and len(value) <= 1 and all(_wraps_too(*member) for member in value.items()):
            return next(iter(value.values()), None)
        return {inner: self._value(inner, one, depth - 1) for inner, one in value.items()}


def find_wrappers(records: list[Record], paths: Sequence[str]) -> Wrappers | None:
    """The records' wrappers, if their text has a usual name only without them. A path that a user gave is kept to."""
    judged = records[:JUDGED_RECORDS]
    members = [member for record in judged for member in _members(record, SEARCHED_DEPTH)]
    if not members or _has_named_text(judged):
        return None
    is_single = defaultdict(list)
    for name, value in members:
        if isinstance(value, list):
            is_single[name].append(_only_item(value) is not value)
    holders = [(name, _only_item(value) if isinstance(value, list) else value) for name, value in members]
    keys = {_only_key(value) for name, value in holders if isinstance(value, dict) and rank(name, TEXT) is not None}
    steps = {step for path in paths for step in path.split(".")[1:]}
    found = Wrappers(
        frozenset(key for key in keys - steps if key and rank(key, (*TEXT, *NESTED_ID)) is None),
        frozenset(name for name, each in is_single.items() if all(each) and "0" not in steps),
    )
    return found if _has_named_text(list(map(found.record, judged))) else None


def _has_named_text(records: list[Record]) -> bool:
    return bool(TextFinder(flattened(records)).by_name())


def _members(value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """Each object and list inside a record, with its name."""
    for name, member in value.items() if isinstance(value, dict) and depth else ():
        if isinstance(member, dict | list):
            yield name, member
            yield from _members(_only_item(member) if isinstance(member, list) else member, depth - 1)


def _only_item(items: list[Any]) -> Any:
    """What a list wraps, or else the list. Objects that share no key, as a review and its reply, are one object."""
    if len(items) <= 1:
        return next(iter(items), None)
    if all(isinstance(item, dict) for item in items):
        merged = {name: value for item in items for name, value in item.items()}
        if len(merged) == sum(map(len, items)):
            return merged
    return items


def _only_key(value: Record) -> str | None:
    """The key of an object's one plain value. Flags and attributes beside it do not count."""
    plain = [key for key, one in value.items() if not isinstance(one, dict | list | bool | None)]
    return plain[0] if len(plain) == 1 else None


def _wraps_too(key: str, value: Any) -> bool:
    """Where texts are wrapped, numbers and times may be too, under a key of their own."""
    return not isinstance(value, dict | list) and rank(key, TEXT) is None
