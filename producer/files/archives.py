"""An account's archive from X or Mastodon. It also holds private messages, so only the posts are ever read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from os.path import commonprefix

from moodwire.admission.nested import value_at
from moodwire.producer.files.pages import sound_records
from moodwire.producer.reading import Block, Table
from moodwire.times import iso_time
from moodwire.wire.payloads.common import unescaped

POSTS = re.compile(r"tweets?(-part\d+)?\.js|outbox\.json")
LONG_POSTS = re.compile(r"note-tweet(-part\d+)?\.js")
OF_AN_ARCHIVE = re.compile(rf"{POSTS.pattern}|(direct-messages.*|account|manifest)\.js|actor\.json")
OPENING_CHARACTERS = 30

_VARIABLE_PARTS = re.compile(r"https?://\S+|@\w+|\W+")


class LongPosts:
    """X cuts a long post short in `tweets.js`. The whole is in `note-tweet.js` under another id, so the two are joined
    by their time and their opening words."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._by_second: dict[int, list[str]] = {}
        for block in blocks:
            for record in sound_records(block.lines):
                text, second = value_at(record, "noteTweet.core.text"), _second(value_at(record, "noteTweet.createdAt"))
                if isinstance(text, str) and second:
                    self._by_second.setdefault(second, []).append(unescaped(text))

    def completed(self, tables: Iterator[Table]) -> Iterator[Table]:
        for table in tables:
            if self._by_second and "created_at" in table.columns:
                table.columns["text"] = list(map(self._whole, table.columns["text"], table.columns["created_at"]))
            yield table

    def _whole(self, text: str, created: str | None) -> str:
        """The posts of a thread share their second, so the one that agrees for longest is taken."""
        second = _second(created)
        near = [whole for at in (second - 1, second, second + 1) for whole in self._by_second.get(at, ())]
        whole = max(near, key=lambda whole: _shared_opening([text, whole]), default=text)
        return whole if near and _shared_opening([text, whole]) >= OPENING_CHARACTERS else text


def _shared_opening(texts: Sequence[str]) -> int:
    """Links and the handles that a reply starts with differ between the two copies."""
    return len(commonprefix([_VARIABLE_PARTS.sub("", text) for text in texts]))  # noqa: RUF071


def _second(created: object) -> int:
    moment = iso_time(created) if isinstance(created, str) else None
    return int(datetime.fromisoformat(moment).timestamp()) if moment else 0
