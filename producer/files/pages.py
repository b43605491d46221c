"""Pages of an API, and other JSON objects that wrap a list of posts."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import msgspec

from moodwire.admission.dates import date_names
from moodwire.admission.names import COLUMN_OPTIONS, ID, TEXT, TITLE, best_named, listed, rank
from moodwire.admission.nested import SEARCHED_DEPTH, Record, as_records, flattened
from moodwire.admission.text_column import TextFinder
from moodwire.admission.wrappers import find_wrappers
from moodwire.errors import PayloadError, UsageError
from moodwire.posts import find_names, fold
from moodwire.producer.files.lines import BLOCK_LINES
from moodwire.producer.reading import Block, Reading
from moodwire.wire.payloads import x_v2
from moodwire.wire.payloads.common import OBJECT, parse

JUDGED_RECORDS = 50
USUAL_LISTS = {"data", "items", "results", "records", "rows", "posts", "tweets", "reviews", "feed", "messages", "value"}
CONTEXT_LISTS = {"includes", "included", "errors", "users", "members", "authors", "attachments", "media"}
NO_TEXT, TITLE_ONLY, SENTENCES, NAMED_TEXT = range(4)
"""How surely some records are posts."""


def unwrapped(blocks: Iterator[Block], reading: Reading) -> Iterator[Block]:
    """The same blocks or, if the first holds pages, blocks in which each of the pages' records stands for a line."""
    if (first := next(blocks, None)) is None:
        return
    if (records_of := _unwrapper(first.lines[:JUDGED_RECORDS], reading)) is None:
        yield from chain([first], blocks)
        return
    reading.in_items, number = True, 1
    for block in chain([first], blocks):
        lines = [item for line in block.lines for item in _lines_in(line, records_of, reading)]
        for at in range(0, len(lines), BLOCK_LINES):
            yield Block(number + at, lines[at : at + BLOCK_LINES])
        number += len(lines)


def _unwrapper(lines: list[bytes], reading: Reading) -> Callable[[Record], list[Any]] | None:
    """The function that gives a page's records, or None if these are no pages."""
    if any(map(_is_from_x, lines)):
        return None
    pages = sound_records(lines)
    if len(pages) == 1 and _keyed_records(pages[0]):
        return lambda page: _keyed_records(page) or [page]
    if (path := _list_of_posts(pages, reading)) is None:
        return None
    reading.note(f"the posts are the items of {path!r}")
    return partial(_items_at, path=path)


def _keyed_records(page: Record) -> list[Record]:
    """The records of an object that has them under their numbers or ids, or has columns, as pandas writes."""
    inner = list(page.values())
    if len(inner) > 1 and all(map(_is_column, inner)) and len(set(map(len, inner))) == 1:
        return list(as_records(page))
    if not inner or not all(isinstance(value, dict) for value in inner):
        return []
    if _are_numbered(inner[0]):
        return [{name: column.get(row) for name, column in page.items()} for row in inner[0]]
    return inner if _are_numbered(page) and all(value.keys() & inner[0].keys() for value in inner) else []


def _is_column(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 1 and {dict, list}.isdisjoint(map(type, value))


def _are_numbered(keys: Record) -> bool:
    return len(keys) > 1 and all(any(map(str.isdecimal, key)) for key in keys)


def sound_records(lines: list[bytes]) -> list[Record]:
    records = []
    for line in lines:
        with suppress(PayloadError):
            records.append(parse(line, OBJECT))
    return records


def _is_from_x(line: bytes) -> bool:
    """X's pages are read as a whole, as their posts need what `includes` holds."""
    with suppress(PayloadError):
        page: x_v2.Line = parse(line, x_v2.PLATFORM.decoder)
        return page.has_posts and page.is_surely_from_x
    return False


def _lines_in(line: bytes, records_of: Callable[[Record], list[Any]], reading: Reading) -> list[bytes]:
    try:
        lines = [msgspec.json.encode(item) for item in records_of(parse(line, OBJECT))]
    except (PayloadError, RecursionError):
        return [line]  # the next step says what is wrong with it
    if not lines:
        reading.tally.skip("empty page")
    return lines


def _items_at(page: Record, path: str) -> list[Any]:
    """The path may lead through several lists. A string in the last is a record with the list's name as its key."""
    values: list[Any] = [page]
    for key in path.split("."):
        found = [value.get(key) for value in values if isinstance(value, dict)]
        values = list(chain.from_iterable(value if isinstance(value, list) else [value] for value in found))
    return [{key: value} if isinstance(value, str) else value for value in values if value is not None]


def _objects_at(records: list[Record], path: str) -> list[Record]:
    return [item for record in records for item in _items_at(record, path) if isinstance(item, dict)]


def _list_of_posts(records: list[Record], reading: Reading) -> str | None:
    """The path of a list whose items are more surely posts than the records themselves are."""
    found = _surest_lists(records, reading.options.text_column, "", SEARCHED_DEPTH)[1]
    if len(found) > 1:
        finder = TextFinder(flattened(_objects_at(records, found[0])[:JUDGED_RECORDS]))
        text = next(iter(finder.by_name() or finder.guesses()), "text")
        raise UsageError(
            f"{reading.name} could have its posts in any of the lists {listed(found)}. "
            f"Choose one with the path of its text, as in --text-column {found[0]}.{text}."
        )
    if not found[0]:
        return None
    _drop_prefix(f"{found[0]}.", reading)
    return found[0]


def _surest_lists(records: list[Record], given: str | None, path: str, depth: int) -> tuple[int, list[str]]:
    """How surely there are posts at this path or below it, and the paths at which that is surest."""
    inside = given and given.removeprefix(f"{path}.")
    judged, paths = records[:JUDGED_RECORDS], [inside] if inside else []
    if (wrappers := find_wrappers(judged, paths)) and (not wrappers.lists or _are_posts(judged, wrappers.lists)):
        judged = list(map(wrappers.record, judged))
    sample = flattened(judged, paths)
    types = {name: set(map(type, cells)) for name, cells in sample.items()}
    lists = [name for name in sample if list in types[name] and str not in types[name]]
    own = {name: cells for name, cells in sample.items() if name not in lists}
    usual = {_top(name) for name in lists if fold(_top(name)) in USUAL_LISTS}
    if usual and given is None:
        own = {name: cells for name, cells in own.items() if not _is_about_page(name, usual)}
    best, paths = _sureness(own, inside), [path]
    own_sureness = best
    for name in lists if depth and best < NAMED_TEXT else ():
        if CONTEXT_LISTS.isdisjoint(name.split(".")):
            items = _objects_at(records, name)
            sureness, below = _surest_lists(items, given, f"{path}.{name}".lstrip("."), depth - 1)
            # One object with a few sentences of its own, and a list with many, is a page.
            outnumbers = sureness == best == SENTENCES and paths == [path] and len(records) == 1 < len(items)
            if sureness > best or outnumbers:
                best, paths = sureness, below
            elif sureness == best > own_sureness:
                paths += below
    return best, paths


def _are_posts(records: list[Record], lists: frozenset[str]) -> bool:
    """A page may happen to have one post. A post whose text is in a list has its own id or date, or a string there."""
    wrapped = [
        record[name][0] for record in records for name in lists if isinstance(record.get(name), list) and record[name]
    ]
    return len(records) > 1 and (
        bool(best_named(records[0], ID) or date_names(records[0])) or any(isinstance(one, str) for one in wrapped)
    )


def _top(path: str) -> str:
    return path.partition(".")[0]


def _is_about_page(path: str, lists: set[str]) -> bool:
    """Beside a list with a usual name, a `message`, or a text inside another object, is no post."""
    return fold(path.rpartition(".")[2]) == "message" or ("." in path and _top(path) not in lists)


def _sureness(sample: dict[str, list[Any]], given: str | None) -> int:
    if given is not None:
        return NAMED_TEXT if find_names(sample, given) else NO_TEXT
    finder = TextFinder(sample)
    named = finder.by_name()
    if any(rank(name, TEXT) is not None for name in named) or "text" in sample:
        return NAMED_TEXT
    if not (found := named or finder.by_content()):
        return NO_TEXT
    return SENTENCES if rank(found[0], TITLE) is None else TITLE_ONLY


def _drop_prefix(prefix: str, reading: Reading) -> None:
    """A column option may give its path from the page, or from the record."""
    given = {name: getattr(reading.options, name) for name in COLUMN_OPTIONS}
    reading.options = replace(
        reading.options, **{name: path and path.removeprefix(prefix) for name, path in given.items()}
    )
    reading.admission.dates.column = reading.options.date_column
