"""Each platform's raw JSON as posts. File readers and workers share these mappings."""

from moodwire.admission.mapper import by_names
from moodwire.errors import PayloadError
from moodwire.posts import TIME_FIELD, Post
from moodwire.wire.payloads import activities, bluesky, mastodon, snscrape, x_v1, x_v2
from moodwire.wire.payloads.common import OBJECT, Found, Platform, ShapeError, named, parse, require_utf8

PLATFORMS = (x_v1.PLATFORM, bluesky.PLATFORM, mastodon.PLATFORM, snscrape.PLATFORM, x_v2.PLATFORM, activities.PLATFORM)


class Recogniser:
    """Tries the last payload's platform first, so that a file of one kind is decoded once a line."""

    def __init__(self) -> None:
        self._last = PLATFORMS[0]

    def read(self, raw: bytes) -> Found | None:
        """For JSON that could be anyone's: its posts, its kind of notice, or None unless a platform wrote it."""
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
    require_utf8(raw)
    found = _shared.read(raw)
    if found is None:
        [post] = by_names([parse(raw, OBJECT)]).rows()
        if "text" not in post:
            raise PayloadError("no text")
        return [post]
    posts = [] if isinstance(found, str) else list(map(named, found))
    if posts and str(posts[0].get("id")).startswith("at://") and (seen_at := bluesky.seen_at(raw)):
        posts[0][TIME_FIELD] = seen_at
    return posts
