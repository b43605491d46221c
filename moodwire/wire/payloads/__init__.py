"""Each platform's raw JSON as posts. File readers and workers share these mappings."""

from collections.abc import Sequence

from moodwire.admission.mapper import by_names
from moodwire.admission.nested import Record
from moodwire.errors import PayloadError
from moodwire.posts import TIME_FIELD, Post
from moodwire.wire.payloads import activities, bluesky, mastodon, snscrape, x_v1, x_v2
from moodwire.wire.payloads.common import OBJECT, Found, Platform, ShapeError, Values, named, parse, require_utf8

PLATFORMS = (x_v1.PLATFORM, bluesky.PLATFORM, mastodon.PLATFORM, snscrape.PLATFORM, x_v2.PLATFORM, activities.PLATFORM)
OBJECTS_AT_ONCE = 32
"""Objects that are mapped together get a column for every key of any, so there must not be many."""


class Recogniser:
    """Tries the last payload's platform first, so that a file of one kind is decoded once a line."""

    def __init__(self) -> None:
        self._last = PLATFORMS[0]

    def read(self, raw: bytes) -> Found | None:
        """Gives the posts or the kind of notice in JSON that could be anyone's. None if no platform wrote it."""
        if (found := _as_from(self._last, raw)) is not None and not isinstance(found, str):
            return found
        record = parse(raw, OBJECT)
        for platform in PLATFORMS:
            if not platform.marks.isdisjoint(record) and (found := _as_from(platform, raw)) is not None:
                if platform is x_v2.PLATFORM and found == "notice" and not x_v2.PAGE_KEYS.issuperset(record):
                    continue
                self._last = platform
                return found
        return x_v1.notice_kind(record)


def _as_from(platform: Platform, raw: bytes) -> Found | None:
    try:
        return platform.read(parse(raw, platform.decoder))
    except ShapeError:
        return None


_shared = Recogniser()


def decode(raw: bytes) -> list[Post]:
    """The posts in a payload or an ordinary object; none in a notice. Raises PayloadError for anything else."""
    if isinstance(found := decode_all([raw])[0], PayloadError):
        raise found
    return found


def decode_all(raws: Sequence[bytes]) -> list[list[Post] | PayloadError]:
    """What `decode` gives or raises for each. Ordinary objects are mapped together, which is far quicker."""
    found: list[list[Post] | PayloadError] = []
    objects: dict[int, Record] = {}
    for place, raw in enumerate(raws):
        try:
            require_utf8(raw)
            if (posts := _shared.read(raw)) is None:
                objects[place] = parse(raw, OBJECT)
            found.append([] if posts is None or isinstance(posts, str) else _as_posts(posts, raw))
        except PayloadError as error:
            found.append(error)
    places = list(objects)
    for start in range(0, len(places), OBJECTS_AT_ONCE):
        some = places[start : start + OBJECTS_AT_ONCE]
        for place, post in zip(some, by_names([objects[place] for place in some]).rows(), strict=True):
            found[place] = [post] if "text" in post else PayloadError("no text")
    return found


def _as_posts(values: list[Values], raw: bytes) -> list[Post]:
    posts = list(map(named, values))
    if posts and str(posts[0].get("id")).startswith("at://") and (seen_at := bluesky.seen_at(raw)):
        posts[0][TIME_FIELD] = seen_at
    return posts
