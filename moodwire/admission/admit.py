"""The admission step, which files, feeds, Python, HTTP and the entries of other producers all pass."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from moodwire.admission.dates import Dates
from moodwire.admission.limits import find_faults
from moodwire.admission.topics import Filter
from moodwire.admission.values import as_field, without_surrogates
from moodwire.errors import UsageError
from moodwire.posts import NUMBERED_FIELD, Posts

PostLike = str | Mapping[str, Any]
OBJECTS_A_BATCH = 1000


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

    def admit_objects(self, objects: PostLike | Iterable[PostLike]) -> Iterator[Posts]:
        """Strings, dicts or a DataFrame's rows. Raises at a post that is refused, after yielding those before it."""
        remaining, count = _as_iterator(objects), 0
        while chunk := list(islice(remaining, OBJECTS_A_BATCH)):
            offered = _as_posts(chunk)
            admitted = self.admit(offered)
            if admitted.rejected:
                row = min(admitted.rejected)
                yield self.admit(offered[:row]).posts
                raise UsageError(
                    f"Post {count + row + 1} is refused ({admitted.rejected[row]}). A post is a string, or has one "
                    "under 'text'. Only those before it were taken."
                )
            count += len(chunk)
            yield admitted.posts


def _mended(posts: Posts) -> Posts:
    mend = without_surrogates
    return posts.with_columns({mend(name): list(map(mend, column)) for name, column in posts.columns.items()})


def _as_iterator(objects: Any) -> Iterator[Any]:
    if hasattr(objects, "to_dict") and hasattr(objects, "columns"):  # iterating a DataFrame gives its column names
        if "text" not in objects.columns:
            raise UsageError("The frame has no column 'text'. Name it so: frame.rename(columns={'...': 'text'})")
        objects = objects.to_dict("records")
    if not isinstance(objects, Iterable):
        raise UsageError(f"push takes strings, dicts or a DataFrame, not {type(objects).__name__}.")
    return iter([objects] if isinstance(objects, str | Mapping) else objects)


def _as_posts(objects: list[Any]) -> Posts:
    """Whatever is no text is left missing, so that admission refuses it."""
    posts = Posts.from_rows([one if isinstance(one, dict | Mapping) else {"text": one} for one in objects])
    columns = {str(name): column for name, column in posts.columns.items()}
    return Posts(columns | {"text": [text if isinstance(text, str) else None for text in posts.texts]})
