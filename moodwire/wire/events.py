"""What a feed can say: that there is a post, or that one was edited or deleted, or that an account is gone."""

from typing import Literal

from msgspec import Struct

from moodwire.posts import TIME_FIELD, Post
from moodwire.wire.payloads.common import Values, named

Kind = Literal["post", "edit", "delete", "account", "restore"]
"""`account` removes all of an author's posts. `restore` then brings one back, if the pipeline had it."""


class Event(Struct, omit_defaults=True):
    kind: Kind
    id: str
    """The post's id or, for an account that is gone, the author."""
    version: str = ""
    """Tells one change of a post from another, so that a change that is delivered twice is applied once."""
    post: Post | None = None
    """Absent for an edit whose new version the filters do not keep."""
    replaces: tuple[str, ...] = ()
    """For an edit, the ids of the earlier versions."""

    @property
    def removes(self) -> tuple[str, ...]:
        """The ids of the posts that it removes, or the author."""
        return (self.id,) if self.kind in ("delete", "account") else self.replaces

    @property
    def name(self) -> str:
        """The same each time that the event is delivered."""
        return self.id if self.kind == "post" else f"{self.kind} {self.id} {self.version}"


def post_event(values: Values, seen_at: float, version: str = "", replaces: tuple[str, ...] = ()) -> Event:
    """`seen_at` is when the service saw the post, in seconds. Charts count it then, whatever date it claims."""
    post = named(values) | {TIME_FIELD: int(seen_at)}
    return Event("edit" if replaces else "post", str(post["id"]), version, post, replaces)
