"""The admission step, which files, feeds, Python, HTTP and the entries of other producers all pass."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from moodwire.admission.dates import Dates
from moodwire.admission.limits import NO_TEXT, find_faults
from moodwire.admission.mapper import Mapper, by_names, is_given, program_options
from moodwire.admission.nested import Columns, Record, as_records
from moodwire.admission.text_column import SAMPLE_ROWS
from moodwire.admission.topics import Filter
from moodwire.admission.values import as_field, is_missing, without_surrogates
from moodwire.errors import UsageError
from moodwire.posts import NUMBERED_FIELD, Posts

PostLike = str | Mapping[str, Any]
OBJECTS_A_BATCH = 1000


class TooLargeError(UsageError):
    """A post is past a limit of size."""


class Admitted(NamedTuple):
    posts: Posts
    rejected: dict[int, str]
    """The reason for each post that was refused, by its row in what was offered."""
    filtered: int


@dataclass(frozen=True)
class Admission:
    dates: Dates
    filter: Filter | None = None

    def admit(self, offered: Posts, packed_bytes: int | None = None) -> Admitted:
        """A column that needs no change stays the same list, so a caller may keep its encoded form."""
        posts = offered.with_columns({name: as_field(name, column) for name, column in offered.columns.items()})
        if NUMBERED_FIELD in posts.columns:
            posts = Posts.from_marked(posts.columns)
        try:
            rejected = find_faults(posts, packed_bytes)
        except UnicodeEncodeError:
            posts = _mended(posts)
            rejected = find_faults(posts)
        posts = posts.without(rejected)
        kept = self.filter.apply(posts) if self.filter else posts
        return Admitted(self.dates.apply(kept), rejected, len(posts) - len(kept))

    def admit_objects(self, objects: Any, text_field: str | Callable[[], str] = "") -> Iterator[Posts]:
        """Admits strings, dicts, or a pandas or polars frame, in batches.

        It raises at a post that is refused, after yielding those before it. `text_field` is the pipeline's own name for
        the text, or a function that gives it, which is called only if some post has no `text`.
        """
        count = 0
        for offered in _frame_posts(objects) if is_frame(objects) else _object_posts(objects, text_field):
            admitted = self.admit(offered)
            if admitted.rejected:
                row = min(admitted.rejected)
                yield self.admit(offered[:row]).posts
                raise _refusal(count + row + 1, admitted.rejected[row])
            count += len(offered)
            yield admitted.posts
        self.dates.note_unread()


def _refusal(number: int, reason: str) -> UsageError:
    if reason != NO_TEXT:
        return TooLargeError(f"Post {number} is refused ({reason}).")
    return UsageError(
        f"Post {number} is refused ({reason}). A post is a string, or has one under 'text' or a usual name like "
        "'body'. If it is under another, name that with: moodwire init --text-field NAME"
    )


def _mended(posts: Posts) -> Posts:
    mend = without_surrogates
    return posts.with_columns({mend(name): list(map(mend, column)) for name, column in posts.columns.items()})


def _object_posts(objects: Any, text_field: str | Callable[[], str]) -> Iterator[Posts]:
    if not isinstance(objects, Iterable):
        raise UsageError(f"Posts are strings, dicts or a DataFrame, not {type(objects).__name__}.")
    if hasattr(objects, "to_list"):  # a frame's column, in which a missing text is an empty one
        objects = ("" if is_missing(cell) else cell for cell in objects)
    remaining = iter([objects] if isinstance(objects, str | Mapping) else objects)
    while chunk := list(islice(remaining, OBJECTS_A_BATCH)):
        if set(map(type, chunk)) == {str}:
            yield Posts({"text": chunk})
            continue
        records = [one if isinstance(one, dict | Mapping) else {"text": one} for one in chunk]
        if not all("text" in record for record in records):
            text_field = text_field() if callable(text_field) else text_field
            records = [_with_text_named(record, text_field) for record in records] if text_field else records
        yield by_names(records)


def _with_text_named(record: Mapping[str, Any], text_field: str) -> Mapping[str, Any]:
    if "text" in record:
        return record
    return {"text" if name == text_field else name: value for name, value in record.items()}


def is_frame(objects: Any) -> bool:
    """Whether it is a DataFrame of pandas or polars, neither of which has to be imported to know."""
    return hasattr(objects, "to_dict") and hasattr(objects, "columns")


def frame_batches(frame: Any) -> Iterator[Columns]:
    """A pandas or polars frame's rows, with None for each missing value."""
    if len(set(frame.columns)) < len(frame.columns):
        raise UsageError("Two of the frame's columns have the same name. Rename one.")
    for start in range(0, len(frame), OBJECTS_A_BATCH):
        part = getattr(frame, "iloc", frame)[start : start + OBJECTS_A_BATCH]
        yield {str(name): _cells(part[name]) for name in frame.columns if is_given(str(name))}


def _frame_posts(frame: Any) -> Iterator[Posts]:
    """A frame is mapped by a sample, as a file is. A missing text is an empty one there too."""
    mapper = None
    for columns in frame_batches(frame):
        mapper = mapper or _frame_mapper(list(islice(as_records(columns), SAMPLE_ROWS)))
        fields = mapper.posts(columns, range(len(next(iter(columns.values())))))
        yield Posts(fields | {"text": [text or "" for text in fields["text"]]})


def _frame_mapper(sample: list[Record]) -> Mapper:
    mapper = Mapper(program_options(sample[0] if sample else {}, by_name=False))
    with suppress(UsageError):
        mapper.learn(sample)
    if not mapper.roles.bodies:
        raise UsageError(
            "The frame has no column 'text', and no other that plainly holds the posts. "
            "Name it so: frame.rename(columns={'...': 'text'})"
        )
    return mapper


def _cells(column: Any) -> list[Any]:
    cells: list[Any] = column.to_list()
    return cells if set(map(type, cells)) <= {str, int} else [None if is_missing(cell) else cell for cell in cells]
