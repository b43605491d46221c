"""A running pipeline, from Python."""

import logging
import os
import threading
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from itertools import chain
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack
from weakref import WeakSet

import msgspec

from moodwire.admission.admit import Admission, PostLike
from moodwire.admission.dates import Dates
from moodwire.analysis.filter import Filter, Where, parse_where
from moodwire.api.frames import results_frame
from moodwire.connection.failures import StoppedError
from moodwire.connection.local_socket import local_url
from moodwire.errors import StreamError, UnavailableError, UsageError
from moodwire.export.job import Export
from moodwire.posts import Posts
from moodwire.producer.publish.publisher import LIVE_POSTS, Publisher, PushSettings
from moodwire.results import Result, Results
from moodwire.store import results, topics
from moodwire.store.erasure.forget import forget
from moodwire.store.pushes import Input
from moodwire.store.status import status
from moodwire.store.store import Store
from moodwire.store.topics import Topic
from moodwire.store.window import Window
from moodwire.threads import in_thread
from moodwire.times import Time, parse_zone

if TYPE_CHECKING:
    from pandas import DataFrame

    from moodwire.api.models import ModelLike
    from moodwire.api.reports import Questions, Report

Names = str | int | Iterable[str | int]


class Only(TypedDict, total=False):
    """Filters on results."""

    label: str | Sequence[str]
    topic: str | Sequence[str]
    min_confidence: float
    max_confidence: float
    no_reposts: bool
    where: Where


def _selection(only: Only) -> Filter:
    if wrong := only.keys() - Only.__annotations__.keys():
        raise UsageError(f"There is no filter {min(wrong)!r}. Use {', '.join(Only.__annotations__)}.")
    given: dict[str, Any] = dict(only)
    labels, topics = (tuple(_listed(given.pop(name, None) or ())) for name in ("label", "topic"))
    return Filter(labels, topics, where=parse_where(given.pop("where", None) or ()), **given)


def _listed(names: Names) -> list[str]:
    return [str(names)] if isinstance(names, str | int) else list(map(str, names))


def _unless_stopped(batches: Iterable[Posts], stop: threading.Event) -> Iterator[Posts]:
    for posts in batches:
        if stop.is_set():
            raise StoppedError("The pipeline was closed.")
        yield posts


class Pipeline:
    """A named pipeline on a Redis server.

    As for the commands, the server is otherwise MOODWIRE_REDIS or the one that `moodwire up` runs, and the name is
    MOODWIRE_PIPELINE or `main`.
    """

    def __init__(self, url: str | None = None, name: str | None = None) -> None:
        url = url or os.environ.get("MOODWIRE_REDIS") or local_url()
        self._store = Store(url, (os.environ.get("MOODWIRE_PIPELINE") or "main") if name is None else name)
        self._input = Input(self._store)
        self._stops: WeakSet[threading.Event] = WeakSet()
        """One for each reader and push that is under way."""
        self._stops_lock = threading.RLock()
        self._closed = self._new_stop()
        """The one that all blocking pushes share."""

    def push(
        self,
        posts: PostLike | Iterable[PostLike],
        *,
        plain: bool = False,
        timeout: float | None = 60,
        again: bool = False,
        replace: bool = False,
    ) -> int:
        """Adds strings, dicts or a frame's rows, and returns how many. Waits up to `timeout` s for Redis or room.

        A post that the pipeline has had is left out, unless `again`. With `replace`, each post erases the earlier
        ones with its id. More than 100 posts stop with an error rather than push out results that nobody has read.
        """
        return self._push(posts, PushSettings(plain=plain, again=again, patience=timeout), replace, self._closed)

    async def apush(
        self,
        posts: PostLike | Iterable[PostLike],
        *,
        plain: bool = False,
        timeout: float | None = 60,
        again: bool = False,
        replace: bool = False,
    ) -> int:
        """Does `push` for asyncio. If it is cancelled, it stops after the batch in hand."""
        settings, stop = PushSettings(plain=plain, again=again, patience=timeout), self._new_stop()
        return await in_thread(lambda: self._push(posts, settings, replace, stop), stop)

    def _push(self, posts: object, settings: PushSettings, replace: bool, stop: threading.Event) -> int:
        publisher = Publisher(self._input, settings, stop)
        batches = _unless_stopped(Admission(Dates()).admit_objects(posts, self._text_field), stop)
        try:
            if replace:
                publisher.replace(batches)
            else:
                publisher.push(batches, live_posts=LIVE_POSTS)
        except UsageError as error:
            taken = f" The {publisher.counts.pushed:,} before it were pushed." if publisher.counts.pushed else ""
            raise UsageError(f"{error}{taken}") from error
        except StreamError as error:
            kind = UnavailableError if isinstance(error, UnavailableError) else StreamError
            raise kind(f"Gave up after pushing {publisher.counts.pushed:,} posts. {error}") from error
        return publisher.counts.pushed

    def forget(self, *, ids: Names = (), authors: Names = (), keys: Names = ()) -> int:
        """Erases posts as `moodwire forget` does, and returns how many. Each argument is one name or several."""
        self._store.set_up()
        return forget(self._store, _listed(ids), _listed(authors), _listed(keys))[0].posts

    async def aforget(self, *, ids: Names = (), authors: Names = (), keys: Names = ()) -> int:
        """Does `forget` for asyncio."""
        return await in_thread(lambda: self.forget(ids=ids, authors=authors, keys=keys))

    def _text_field(self) -> str:
        self._store.refresh()
        return self._store.settings.text_field

    def results(
        self,
        since: Time | None = None,
        until: Time | None = None,
        *,
        follow: bool = False,
        group: str | None = None,
        consumer: str = "reader",
        partial: bool = False,
        **only: Unpack[Only],
    ) -> Iterator[Result]:
        """Yields the results that are there now and, with `follow`, those to come.

        It raises if the cap has dropped any of those asked for, unless `partial`.

        With `group`, only those that the group has not acknowledged. A result is acknowledged, with the rest of its
        batch, when you ask for the one after that batch, so a reader that stops gets it again.
        """
        return chain.from_iterable(
            self._batches(since, until, follow, group, consumer, partial, only, self._new_stop())
        )

    async def aresults(
        self,
        since: Time | None = None,
        until: Time | None = None,
        *,
        follow: bool = False,
        group: str | None = None,
        consumer: str = "reader",
        partial: bool = False,
        **only: Unpack[Only],
    ) -> AsyncIterator[Result]:
        """Does `results` for `async for`. It reads no batch ahead, so a group acknowledges only what you have had."""
        stop = self._new_stop()
        batches = await in_thread(
            lambda: self._batches(since, until, follow, group, consumer, partial, only, stop), stop
        )
        while (batch := await in_thread(lambda: next(batches, None), stop)) is not None:
            for result in batch:
                yield result

    def _batches(
        self, since: Time | None, until: Time | None, follow: bool, group: str | None, consumer: str, partial: bool,
        only: Only, stop: threading.Event,
    ) -> Iterator[Results]:  # fmt: skip
        if until is not None and (follow or group is not None):
            raise UsageError("`until` cannot be combined with `follow` or `group`.")
        window = self._window(since, until, partial)
        if group is not None:
            reader = results.GroupReader(self._store, group, consumer, None if since is None else window)
            found = reader.batches(stop, follow)
        else:
            found = results.follow(self._store, stop, window) if follow else results.read_whole(self._store, window)
        return _selection(only).apply(results.noting_dates(found, window))

    def frame(
        self, since: Time | None = None, until: Time | None = None, *, partial: bool = False, **only: Unpack[Only]
    ) -> "DataFrame":
        """Gives the results as a pandas DataFrame, with a column of probabilities for each label.

        Like `moodwire export`, it waits for the posts that are not labelled yet.
        """
        export = Export(self._store, self._window(since, until, partial), _selection(only))
        frame = results_frame(export.by_arrival())
        for note in export.notes():
            logging.getLogger("moodwire").warning(note)
        return frame

    def replay(
        self, *models: "ModelLike", since: Time | None = None, until: Time | None = None, partial: bool = False
    ) -> dict[str, Any]:
        """Gives what `moodwire replay --json` prints. Name a model as in the command; none means the live one."""
        from moodwire.lookup import find_model
        from moodwire.producer.options import SourceOptions
        from moodwire.replay.comparison import Comparison
        from moodwire.replay.jobs import replay_retained
        from moodwire.replay.retained import Retained

        found = [
            find_model(fspath(one), lambda: self._store) if isinstance(one, str | PathLike) else one
            for one in models or ["live"]
        ]
        retained = Retained(self._store, self._window(since, until, partial), SourceOptions())
        return replay_retained(retained, Comparison(found)).as_dict()

    def report(
        self, since: Time | None = None, until: Time | None = None, *, tz: str = "UTC", partial: bool = False,
        **asked: Unpack["Questions"],
    ) -> "Report":  # fmt: skip
        """Reports on the posts that were written between `since` and `until`. It is asked as `moodwire.report` is."""
        from moodwire.api.reports import answer
        from moodwire.producer.options import SourceOptions
        from moodwire.reports.source import Source

        self._store.refresh()
        options = SourceOptions(tz=parse_zone(tz))
        return answer(lambda request: Source.of_pipeline(self._store, request, partial), options, since, until, **asked)

    def _window(self, since: Time | None, until: Time | None, partial: bool) -> Window:
        self._store.refresh()
        return Window.parse(since, until, partial)

    def track(self, name: str, *terms: str) -> None:
        """Adds a topic, or replaces its terms. Without terms, the name is the term."""
        topics.track(self._store, {name: terms})

    def untrack(self, name: str) -> None:
        topics.untrack(self._store, [name])

    def topics(self) -> list[Topic]:
        """Lists the topics. Each has a `name`, its `terms`, and the time `since` which it is tracked."""
        return topics.tracked(self._store)

    def status(self) -> dict[str, Any]:
        """Gives what `moodwire status --json` prints."""
        report: dict[str, Any] = msgspec.to_builtins(status(self._store))
        return report

    def _new_stop(self) -> threading.Event:
        with self._stops_lock:
            self._stops.add(stop := threading.Event())
        return stop

    def close(self) -> None:
        """Closes it, from any thread. Readers that follow end within a second, and pushes under way raise."""
        with self._stops_lock:
            for stop in self._stops:
                stop.set()
            self._closed = self._new_stop()
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
