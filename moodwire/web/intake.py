"""Puts a request's posts on the stream. Either all of them pass admission, or none is pushed."""

import threading
from collections.abc import Callable
from itertools import chain
from queue import Empty, SimpleQueue
from typing import Any

from moodwire.admission.admit import Admission
from moodwire.admission.dates import Dates
from moodwire.errors import StreamError, UsageError
from moodwire.posts import MAX_FIELDS, TIME_FIELD, Posts
from moodwire.producer.publish.outlet import BacklogError
from moodwire.producer.publish.publisher import Publisher, PushSettings
from moodwire.store.pipeline import Store
from moodwire.web.bodies import RefusedError
from moodwire.web.schema import Post

PATIENCE_SECONDS = 1.0
"""Long enough to repair a lost connection. A longer outage is the client's to wait out."""


class Intake:
    """Safe to call from several threads: each push has a publisher to itself."""

    def __init__(self, open_store: Callable[[], Store]) -> None:
        self._open_store = open_store
        self._idle: SimpleQueue[Publisher] = SimpleQueue()

    def push(self, offered: list[Post]) -> int:
        posts = _admitted(self._as_rows(offered))
        publisher = self._publisher()
        before = publisher.pushed
        try:
            publisher.push_new([posts])
        except StreamError as error:
            taken = f" {publisher.pushed - before:,} of the posts were pushed." if publisher.pushed > before else ""
            raise RefusedError(429 if isinstance(error, BacklogError) else 503, f"{error}{taken}") from error
        pushed = publisher.pushed - before
        self._idle.put(publisher)
        return pushed

    def _publisher(self) -> Publisher:
        try:
            return self._idle.get_nowait()
        except Empty:
            return Publisher(self._open_store(), PushSettings(patience=PATIENCE_SECONDS), threading.Event())

    def _as_rows(self, offered: list[Post]) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = [{"text": post} if isinstance(post, str) else post for post in offered]
        if lacking := [row for row in rows if "text" not in row]:
            text_field = self._text_field()
            for row in lacking:
                row["text"] = row.pop(text_field, None) if text_field else None
        for place, row in enumerate(rows, 1):
            if not isinstance(row["text"], str):
                raise UsageError(
                    f"Post {place} has no string under `text`, so none was pushed. If the text is in another field, "
                    "name that with: moodwire init --text-field NAME"
                )
        return rows

    def _text_field(self) -> str:
        store = self._open_store()
        store.refresh()
        return store.settings.text_field


def _admitted(rows: list[dict[str, Any]]) -> Posts:
    if len(set(chain.from_iterable(rows))) > MAX_FIELDS:
        raise RefusedError(413, f"A request's posts may have {MAX_FIELDS} different fields. Leave some out.")
    columns = Posts.from_rows(rows).columns
    given = {name: column for name, column in columns.items() if name == TIME_FIELD or not name.startswith("moodwire_")}
    posts, rejected, _ = Admission(Dates()).admit(Posts(given))
    if rejected:
        row = min(rejected)
        raise RefusedError(413, f"Post {row + 1} is refused ({rejected[row]}), so none was pushed.")
    return posts
