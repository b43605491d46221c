"""A running pipeline, from Python."""

import threading
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Self

from moodwire.api.posts import PostLike, batches
from moodwire.errors import UnavailableError, UsageError
from moodwire.producer.publisher import Publisher, PushSettings
from moodwire.records import Result
from moodwire.stream import results
from moodwire.stream.groups import GroupReader
from moodwire.stream.home import local_url
from moodwire.stream.partition import Stream
from moodwire.stream.status import status
from moodwire.stream.times import Time
from moodwire.stream.window import Window


class Pipeline:
    """A named pipeline on a Redis server. With no URL, the server is the one that `moodwire up` runs."""

    def __init__(self, url: str | None = None, name: str = "main") -> None:
        self._stream = Stream(url or local_url(), name)

    def push(self, posts: PostLike | Iterable[PostLike], *, plain: bool = False, timeout: float | None = 60) -> int:
        """Add strings, or dicts with `text`, and return how many. Waits up to `timeout` seconds for Redis or room."""
        publisher = Publisher(self._stream, PushSettings(plain=plain, patience=timeout), threading.Event())
        try:
            publisher.push_new(batches(posts))
        except UnavailableError as error:
            raise UnavailableError(f"Gave up after pushing {publisher.pushed:,} posts. {error}") from error
        return publisher.pushed

    def results(
        self,
        since: Time | None = None,
        until: Time | None = None,
        *,
        follow: bool = False,
        group: str | None = None,
        consumer: str = "reader",
    ) -> Iterator[Result]:
        """The results that are there now and, with `follow`, those to come.

        With `group`, only those that the group has not acknowledged. A result is acknowledged, with the rest of its
        batch, when you ask for the one after that batch, so a reader that stops gets it again.
        """
        if until is not None and (follow or group is not None):
            raise UsageError("`until` cannot be combined with `follow` or `group`.")
        window, never = Window.parse(since, until), threading.Event()
        self._stream.refresh()
        if group is not None:
            return chain.from_iterable(GroupReader(self._stream, group, consumer, window.since).batches(never, follow))
        found = results.follow(self._stream, never, window.since) if follow else results.read(self._stream, window)
        return chain.from_iterable(found)

    def status(self) -> dict[str, Any]:
        """What `moodwire status --json` prints."""
        return status(self._stream)

    def close(self) -> None:
        self._stream.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
