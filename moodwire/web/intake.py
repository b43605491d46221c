"""Puts a request's posts on the stream: all of them, or none."""

import threading
from collections.abc import Callable
from itertools import chain

from moodwire.admission.admit import Admission, TooLargeError
from moodwire.admission.dates import Dates
from moodwire.errors import UsageError
from moodwire.posts import MAX_FIELDS, Posts
from moodwire.producer.publish.publisher import LIVE_POSTS, Publisher, PushSettings
from moodwire.store.pushes import BacklogError, Input, NoRoomError
from moodwire.store.store import Store
from moodwire.web.bodies import RefusedError
from moodwire.web.schema import NewPosts, Post, Pushed

SETTINGS = PushSettings(patience=1.0)
"""It waits long enough to repair a lost connection. A longer outage is the client's to wait out."""


class Intake:
    """Admits and pushes the posts of requests. Several threads may use it at once."""

    def __init__(self, open_store: Callable[[], Store]) -> None:
        self._open_store = open_store
        self._input: Input | None = None

    def push(self, body: NewPosts, key: str | None) -> Pushed:
        """Pushes one request's posts. `key` is its Idempotency-Key."""
        posts = self._admitted(body.posts)
        self._input = self._input or Input(self._open_store())
        publisher = Publisher(self._input, SETTINGS, threading.Event())
        try:
            publisher.push_whole(posts, key or None, body.replace, is_bulk=len(posts) > LIVE_POSTS)
        except (BacklogError, NoRoomError) as error:
            raise RefusedError(429, f"{error} None of the posts was pushed.") from error
        return Pushed(publisher.counts.pushed, publisher.counts.repeats, publisher.counts.refused)

    def _admitted(self, offered: list[Post]) -> Posts:
        if len(set(chain.from_iterable(post for post in offered if isinstance(post, dict)))) > MAX_FIELDS:
            raise RefusedError(413, f"A request's posts may have {MAX_FIELDS} different fields. Leave some out.")
        try:
            return Posts.join(list(Admission(Dates()).admit_objects(offered, self._text_field)))
        except UsageError as error:
            status = 413 if isinstance(error, TooLargeError) else 400
            raise RefusedError(status, f"None of the posts was pushed. {error}") from error

    def _text_field(self) -> str:
        store = self._open_store()
        store.refresh()
        return store.settings.text_field
