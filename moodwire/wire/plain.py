"""The plain wire form: one post or result an entry, in fields that any Redis client can read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, compress, groupby
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from moodwire.admission.values import as_text
from moodwire.errors import PayloadError
from moodwire.posts import NUMBERED_FIELD, RESULT_FIELDS, TEXT_FIELDS, Posts
from moodwire.results import REASONS, UNKNOWN, Predictions, Results
from moodwire.wire.packed import ENTRY_OVERHEAD, Encoded, container_header

Entry = Sequence[Any]
"""As Redis returns one: its id, then alternating names and values."""
Fields = tuple[Sequence[bytes], Sequence[Sequence[bytes]]]
"""The names of some entries' fields, and a column of values for each."""

_json = msgspec.json.Encoder()
_CODES = {reason: code for code, reason in REASONS.items()}


def _text_column(name: str, column: list[Any]) -> list[Any]:
    if name in TEXT_FIELDS or set(map(type, column)) <= {str, type(None)}:
        return column
    if name == NUMBERED_FIELD:
        return ["true" if mark else None for mark in column]
    return list(map(as_text, column))


def _encode(columns: Mapping[str, list[Any]], rows: int) -> Encoded:
    step = 2 * len(columns)
    flat: list[Any] = [None] * (step * rows)
    present = np.ones((rows, step), np.bool_)
    for at, (name, column) in zip(range(0, step, 2), columns.items(), strict=True):
        flat[at::step], flat[at + 1 :: step] = [name] * rows, column
        if not all(column):
            present[:, at] = present[:, at + 1] = [value is not None for value in column]
    array = msgspec.msgpack.encode(list(compress(flat, present.tobytes())))
    values = array[container_header(array)[1] :]
    return Encoded(values, present.sum(axis=1).tolist(), len(values) + rows * ENTRY_OVERHEAD)


def encode_posts(posts: Posts) -> Encoded:
    return _encode({name: _text_column(name, column) for name, column in posts.marked().items()}, len(posts))


@lru_cache(maxsize=64)
def object_type(names: tuple[str, ...]) -> Any:
    """A type whose instances encode as JSON objects with these names, leaving out None. It is cheaper than a dict."""
    renamed = {f"field{index}": name for index, name in enumerate(names)}
    try:
        fields = [(field, Any, None) for field in renamed]
        return msgspec.defstruct("Object", fields, rename=renamed, omit_defaults=True, gc=False)
    except ValueError:  # a struct's names cannot hold quotes or control characters
        return lambda *values: {name: value for name, value in zip(names, values, strict=True) if value is not None}


def probability_objects(found: Predictions) -> list[Any]:
    return list(map(object_type(found.classes), *found.probabilities.T.tolist()))


def number_texts(numbers: list[Any]) -> list[Any]:
    return numbers if numbers[0] is None else _json.encode(numbers)[1:-1].decode().split(",")


def encode_results(results: Results) -> Encoded:
    passed = results.posts.marked()
    columns = results.columns() | passed
    for name in passed.keys() - RESULT_FIELDS:
        columns[name] = _text_column(name, columns[name])
    columns["confidence"], columns["score"] = number_texts(columns["confidence"]), number_texts(columns["score"])
    if toward := results.predictions.toward:
        columns["toward"] = list(map(as_text, toward))
    columns["probabilities"] = _json.encode_lines(probability_objects(results.predictions)).decode().split("\n")[:-1]
    return _encode(columns, len(results))


def transpose(flats: Sequence[Sequence[bytes]]) -> Fields | None:
    """None unless all the entries have the same fields."""
    if len(set(map(len, flats))) > 1:
        return None
    parts = list(zip(*flats, strict=True))
    if any(names.count(names[0]) < len(flats) for names in parts[::2]):
        return None
    return flats[0][::2], parts[1::2]


def decode_results(flats: Sequence[Sequence[bytes]]) -> Iterator[Results]:
    """Plain results, in order, as one batch for each run of results from one model."""
    try:
        posts = _as_posts(flats)
        start = 0
        for model, run in groupby(posts.columns["model"]):
            stop = start + len(list(run))
            yield _as_results(model, posts[start:stop].columns)
            start = stop
    except (msgspec.DecodeError, KeyError, TypeError, ValueError) as error:
        raise PayloadError(f"not a result: {error}") from error


def _as_posts(flats: Sequence[Sequence[bytes]]) -> Posts:
    """Entries mostly come in a few shapes, such as with and without `reason`, and each is read a column at a time."""
    shapes = list(_shapes(flats, range(len(flats)), len))
    posts = Posts.join([Posts(_result_columns(*fields)) for _, fields in shapes])
    if len(shapes) == 1:
        return posts
    in_order = itemgetter(*np.argsort([row for rows, _ in shapes for row in rows]).tolist())
    return Posts({name: list(in_order(column)) for name, column in posts.columns.items()})


def _shapes(
    flats: Sequence[Sequence[bytes]], rows: Iterable[int], kind_of: Callable[[Sequence[bytes]], object]
) -> Iterator[tuple[list[int], Fields]]:
    """The rows of each shape, with their fields. `kind_of` tells shapes apart, and where it fails their names do."""
    kinds = defaultdict(list)
    for row in rows:
        kinds[kind_of(flats[row])].append(row)
    for alike in kinds.values():
        if fields := transpose([flats[row] for row in alike]):
            yield alike, fields
        else:
            yield from _shapes(flats, alike, lambda flat: tuple(flat[::2]))


def _result_columns(names: Sequence[bytes], columns: Sequence[Sequence[bytes]]) -> dict[str, list[Any]]:
    """The probabilities stay bytes, and what follows from them is not read."""
    return {
        name.decode(): list(column if name == b"probabilities" else map(bytes.decode, column))
        for name, column in zip(names, columns, strict=True)
        if name not in (b"confidence", b"score")
    }


def _as_results(model: str, columns: dict[str, list[Any]]) -> Results:
    chances = msgspec.json.decode(b"[%b]" % b",".join(columns["probabilities"]), type=list[dict[str, float]])
    classes = tuple(chances[0])
    index = {label: code for code, label in enumerate(classes)}
    reasons = columns.get("reason") or [None] * len(chances)
    codes = [
        _CODES[reason] if label == UNKNOWN else index[label]
        for label, reason in zip(columns["label"], reasons, strict=True)
    ]
    probabilities = np.fromiter(chain.from_iterable(map(dict.values, chances)), np.float64)
    found = Predictions(model, classes, np.array(codes, np.int16), probabilities.reshape(len(codes), len(classes)))
    others = {name: column for name, column in columns.items() if name not in RESULT_FIELDS or name == "key"}
    if cells := columns.get("toward"):
        toward = [cell and _topic_labels(cell) for cell in cells]
        found.toward = [labels or None for labels in toward] if any(toward) else None
        if any(passed := [None if labels else cell for cell, labels in zip(cells, toward, strict=True)]):
            others["input_toward"] = passed  # an earlier version passed an input field of that name on as it was
    return Results(Posts.from_marked({"text": columns["text"]} | others | {"entry": columns["entry"]}), found)


def _topic_labels(cell: str) -> dict[str, str] | None:
    try:
        return msgspec.json.decode(cell, type=dict[str, str])
    except msgspec.DecodeError:
        return None
