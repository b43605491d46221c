"""Posts of X's v2 API: a stream's line, a page, or twarc2's flattened form. Names have `tweet` or `post`."""

from collections.abc import Mapping

import msgspec
from msgspec import Raw

from moodwire.errors import PayloadError
from moodwire.wire.deletions import retweeted_author
from moodwire.wire.payloads.common import Found, Platform, Values, x_post

FEWEST_ID_DIGITS = 15
"""Every post since November 2010 has so many."""


class Note(msgspec.Struct, gc=False):
    text: str | None = None


class User(msgspec.Struct, gc=False):
    id: str | None = None
    username: str | None = None


class Post(msgspec.Struct, gc=False):
    id: str | int | None = None
    type: str | None = None
    """In a reference: how the post refers to this one."""
    text: str | None = None
    note_tweet: Note | None = None
    note_post: Note | None = None
    referenced_tweets: "list[Post] | None" = None
    referenced_posts: "list[Post] | None" = None
    created_at: str | None = None
    lang: str | None = None
    author_id: str | int | None = None
    author: User | None = None
    edit_history_tweet_ids: list[str | int] | None = None
    edit_history_post_ids: list[str | int] | None = None
    public_metrics: Raw = Raw()

    @property
    def has_own_fields(self) -> bool:
        """Whether it has any field that only X writes."""
        references, note = self.referenced_tweets or self.referenced_posts, self.note_tweet or self.note_post
        return bool(references or note or self.public_metrics or self.versions)

    @property
    def whole_text(self) -> str | None:
        note = self.note_tweet or self.note_post
        return (note and note.text) or self.text

    @property
    def reposted(self) -> "Post | None":
        """For a retweet, its reference to the original."""
        references = self.referenced_tweets or self.referenced_posts or ()
        return next((one for one in references if one.type in ("retweeted", "reposted")), None)

    @property
    def versions(self) -> list[str]:
        """Each edit gives a post a new id. These are all that it has had."""
        return list(map(str, self.edit_history_tweet_ids or self.edit_history_post_ids or ()))


class Includes(msgspec.Struct, gc=False):
    tweets: list[Post] = []
    posts: list[Post] = []
    users: list[User] = []


class Line(Post, gc=False):
    data: Post | list[Post] | None = None
    includes: Includes | None = None
    errors: Raw = Raw()
    meta: Raw = Raw()
    twarc: Raw = msgspec.field(default=Raw(), name="__twarc")
    matching_rules: Raw = Raw()

    @property
    def posts(self) -> list[Post]:
        return [self.data] if isinstance(self.data, Post) else self.data or []

    @property
    def has_posts(self) -> bool:
        return bool(self.data) and all(str(post.id).isdecimal() and post.text is not None for post in self.posts)

    @property
    def is_surely_from_x(self) -> bool:
        """Whether it has string ids and another sign of X. Anyone's API may put an `id` and a `text` under `data`."""
        if not all(isinstance(post.id, str) for post in self.posts):
            return False
        has_signs = any(post.has_own_fields or len(str(post.id)) >= FEWEST_ID_DIGITS for post in self.posts)
        return bool(has_signs or self.includes or self.matching_rules or self.twarc)


def read(line: Line) -> Found | None:
    """Reads a line. A list of posts needs no sign of X, because an entry has no other way to hold several."""
    if line.text is not None:
        return [values(line, {}, {})] if line.has_own_fields or line.twarc else None
    if not line.data:
        return "notice" if line.id is None and (line.errors or line.meta) else None
    posts, includes = line.posts, line.includes or Includes()
    if not line.has_posts or not (line.is_surely_from_x or isinstance(line.data, list)):
        return None
    originals = {str(post.id): post for post in (*posts, *includes.tweets, *includes.posts)}
    names = {user.id: user.username for user in includes.users}
    return [values(post, originals, names) for post in posts]


def values(post: Post, originals: Mapping[str, Post], names: Mapping[str | None, str | None]) -> Values:
    """Maps a post. A retweet takes the text of its original, by id in `originals`, because its own is cut short."""
    reposted = post.reposted
    text = (reposted and originals.get(str(reposted.id), reposted).whole_text) or post.whole_text
    if text is None:
        raise PayloadError("no text")
    author = post.author.username if post.author else names.get(str(post.author_id))
    number, repost_of = None if post.id is None else str(post.id), str(reposted.id or "") if reposted else None
    return x_post(number, text, post.created_at, author, post.lang, repost_of, retweeted_author(post.text or ""))


PAGE_KEYS = frozenset(["data", "includes", "errors", "meta", "__twarc"])
"""Anyone's record may have `meta` or `errors`. X's notices have nothing but these."""
_FLAT = ("referenced_tweets", "referenced_posts", "note_tweet", "note_post", "public_metrics", "__twarc")
PLATFORM = Platform(
    frozenset(["data", "errors", "meta", "edit_history_tweet_ids", "edit_history_post_ids", *_FLAT]),
    msgspec.json.Decoder(Line),
    read,
)
