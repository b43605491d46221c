"""Values that an exporter has wrapped, as in `{"label": "Fine"}` or `["Fine"]`. Such a wrapper is its value."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from moodwire.admission.dates import date_names
from moodwire.admission.names import NESTED_ID, TEXT, has_role, rank
from moodwire.admission.nested import SEARCHED_DEPTH, Columns, Record, flattened
from moodwire.admission.text_column import TextFinder

JUDGED_RECORDS = 50
NOT_FOUND, GUESSED, NAMED = range(3)
"""How plain it is which value of some records is their text."""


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
            holds_wrappers = any(isinstance(one, dict) and key in one for one in value.values())
            if not holds_wrappers and (value[key] or not any(value.values())):
                return value[key]
        if self.keys and len(value) <= 1 and all(_wraps_too(*member) for member in value.items()):
            return next(iter(value.values()), None)
        return {inner: self._value(inner, one, depth - 1) for inner, one in value.items()}


def find_wrappers(records: list[Record], paths: Sequence[str]) -> Wrappers | None:
    """The records' wrappers, if their text is plainer without them. A path that a user gave is kept to."""
    judged = records[:JUDGED_RECORDS]
    if any(isinstance(record.get("text"), str) for record in judged):
        return None
    members = [member for record in judged for member in _members(record, SEARCHED_DEPTH)]
    if not members or (plainness := _plainness(judged)) == NAMED:
        return None
    is_single, texts = defaultdict(list), defaultdict(list)
    for name, given in members:
        value = _only_item(given) if isinstance(given, list) else given
        if isinstance(given, list):
            is_single[name].append(value is not given)
        if isinstance(value, dict) and rank(name, TEXT) is not None:
            texts[name].append(value)
    steps = {step for path in paths for step in path.split(".")[1:]}
    keys = set(map(_only_key, texts.values())) - steps
    found = Wrappers(
        frozenset(key for key in keys if key and rank(key, (*TEXT, *NESTED_ID)) is None),
        frozenset(name for name, each in is_single.items() if all(each) and "0" not in steps),
    )
    return found if _plainness(list(map(found.record, judged))) > plainness else None


def _plainness(records: list[Record]) -> int:
    finder = TextFinder(flattened(records))
    return NAMED if finder.by_name() else GUESSED if finder.by_content() else NOT_FOUND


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


def _only_key(objects: list[Record]) -> str | None:
    """The key of these objects' one plain value. Flags, and attributes that are the same in all, do not count.

    An object that also has an author, a date or the like is a post, and no wrapper.
    """
    plain = defaultdict(set)
    for key, value in chain.from_iterable(map(dict.items, objects)):
        if isinstance(value, str | int | float) and not isinstance(value, bool):
            plain[key].add(value)
    keys = [key for key, values in plain.items() if len(values) > 1] or list(plain)
    others = {key for one in objects for key, value in one.items() if value and key not in keys}
    return keys[0] if len(keys) == 1 and not (any(map(has_role, others)) or date_names(others)) else None


def _wraps_too(key: str, value: Any) -> bool:
    """Where texts are wrapped, numbers and times may be too, under a key of their own."""
    return not isinstance(value, dict | list) and rank(key, TEXT) is None
