"""A running pipeline, from Python."""

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import msgspec

from moodwire.admission.admit import Admission, PostLike
from moodwire.admission.dates import Dates
from moodwire.connection.local_socket import local_url
from moodwire.errors import UnavailableError, UsageError
from moodwire.producer.publish.publisher import Publisher, PushSettings
from moodwire.results import Result, Results
from moodwire.store import results
from moodwire.store.groups import GroupReader
from moodwire.store.pipeline import Store
from moodwire.store.selection import Selection
from moodwire.store.status import status
from moodwire.store.window import TrimWatch, Window
from moodwire.times import Time

if TYPE_CHECKING:
    from pandas import DataFrame

    from moodwire.api.models import ModelLike


class Only(TypedDict, total=False):
    """Filters on results."""

    label: str | Sequence[str]
    topic: str | Sequence[str]
    min_confidence: float
    max_confidence: float


def _selection(only: Only) -> Selection:
    if wrong := only.keys() - Only.__annotations__.keys():
        raise UsageError(f"There is no filter {min(wrong)!r}. Use {', '.join(Only.__annotations__)}.")
    given = only.get("label") or (), only.get("topic") or ()
    labels, topics = ((names,) if isinstance(names, str) else tuple(names) for names in given)
    return Selection(labels, topics, only.get("min_confidence", 0), only.get("max_confidence", 1))


class Pipeline:
    """A named pipeline on a Redis server. With no URL, the server is the one that `moodwire up` runs."""

    def __init__(self, url: str | None = None, name: str = "main") -> None:
        self._store = Store(url or local_url(), name)

    def push(self, posts: PostLike | Iterable[PostLike], *, plain: bool = False, timeout: float | None = 60) -> int:
        """Add strings, or dicts with `text`, and return how many. Waits up to `timeout` seconds for Redis or room."""
        publisher = Publisher(self._store, PushSettings(plain=plain, patience=timeout), threading.Event())
        try:
            publisher.push_new(Admission(Dates()).admit_objects(posts))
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
        **only: Unpack[Only],
    ) -> Iterator[Result]:
        """The results that are there now and, with `follow`, those to come.

        With `group`, only those that the group has not acknowledged. A result is acknowledged, with the rest of its
        batch, when you ask for the one after that batch, so a reader that stops gets it again.
        """
        if until is not None and (follow or group is not None):
            raise UsageError("`until` cannot be combined with `follow` or `group`.")
        window, never = self._window(since, until), threading.Event()
        if group is not None:
            found = GroupReader(self._store, group, consumer, window.since).batches(never, follow)
        else:
            found = results.follow(self._store, never, window.since) if follow else self._read(window)
        return chain.from_iterable(_selection(only).apply(found))

    def frame(self, since: Time | None = None, until: Time | None = None, **only: Unpack[Only]) -> "DataFrame":
        """The results as a pandas DataFrame, with a column of probabilities for each label."""
        from moodwire.api.frames import results_frame

        return results_frame(_selection(only).apply(self._read(self._window(since, until))))

    def replay(self, *models: "ModelLike", since: Time | None = None, until: Time | None = None) -> dict[str, Any]:
        """What `moodwire replay --json` prints. Name a model as on the command line; none means the live one."""
        from moodwire.lookup import find_model
        from moodwire.producer.options import SourceOptions
        from moodwire.replay.comparison import Comparison
        from moodwire.replay.retained import Retained, replay

        found = [
            find_model(fspath(one), lambda: self._store) if isinstance(one, str | PathLike) else one
            for one in models or ["live"]
        ]
        return replay(Retained(self._store, self._window(since, until), SourceOptions()), Comparison(found))

    def _window(self, since: Time | None, until: Time | None) -> Window:
        self._store.refresh()
        return Window.parse(since, until)

    def _read(self, window: Window) -> Iterator[Results]:
        watch = TrimWatch(self._store, "results", window)
        yield from results.read(self._store, window, watch)
        if watch.warning:
            logging.getLogger("moodwire").warning(watch.warning)

    def status(self) -> dict[str, Any]:
        """What `moodwire status --json` prints."""
        report: dict[str, Any] = msgspec.to_builtins(status(self._store))
        return report

    def close(self) -> None:
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
