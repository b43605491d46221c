"""A Mastodon server's public timeline, or its hashtags. It has no cursor: posts between connections are missed."""

import queue
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from urllib.parse import urlencode

from msgspec import Struct

from moodwire.errors import PayloadError, SourceError, UsageError
from moodwire.producer.feeds.feed import DroppedError, Feed, Frame, split_url
from moodwire.producer.feeds.http import NoAnswerError, Service
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.threads import in_background
from moodwire.wire.events import Event, post_event
from moodwire.wire.payloads import mastodon
from moodwire.wire.payloads.common import parse

STREAMING = "/api/v1/streaming"

MOST_HASHTAGS = 50
"""Each needs a connection of its own."""
OTHER_SERVER = "use an account on a server that has them on"

LOOK_SECONDS = 0.25


class Access(Struct, frozen=True):
    """For posts from the server itself and from others: `public`, `authenticated` or `disabled`."""

    local: str = "public"
    remote: str = "public"

    @property
    def disabled(self) -> list[str]:
        return [origin for origin in ("local", "remote") if getattr(self, origin) == "disabled"]

    @property
    def is_off(self) -> bool:
        return self.local == self.remote == "disabled"


class Timelines(Struct, frozen=True):
    live_feeds: Access = Access()
    hashtag_feeds: Access = Access()


class _Urls(Struct, frozen=True):
    streaming: str | None = None
    streaming_api: str | None = None


class _Configuration(Struct, frozen=True):
    urls: _Urls = _Urls()
    timelines_access: Timelines = Timelines()


class _Instance(Struct):
    configuration: _Configuration = _Configuration()
    urls: _Urls = _Urls()
    """Where version 1 of the API has them."""


class Mastodon(Feed):
    name = "mastodon"
    stall_seconds = 45.0  # three heartbeats

    def __init__(self, options: SourceOptions, tally: Tally) -> None:
        super().__init__(options, tally)
        if not (url := options.url_of(self.name)):  # a default server would get a token that it did not issue
            raise UsageError("mastodon needs the server that gave you your token, as in --url mastodon.example.")
        self._url = split_url(url, ("http", "https"))
        self.server = self._url.netloc.rpartition("@")[2]
        self._service = Service(self.name, options, self.stall_seconds, "is a user's, with the scope read:statuses")

    def frames(self) -> Generator[Frame, None, None]:
        host, timelines = self._describe()
        if STREAMING in self._url.path:
            self._check_access(timelines, self._url.path)
            yield from self._stream(self._url._replace(netloc=host).geturl())
            return
        streaming = f"{self._url.scheme}://{host}{STREAMING}"
        if timelines.live_feeds.is_off and not timelines.hashtag_feeds.is_off:
            yield from merged(self._hashtag_addresses(streaming), self._stream)
        else:
            self._check_access(timelines, "/public")
            yield from self._stream(f"{streaming}/public")

    def read(self, frame: Frame) -> list[Event] | str:
        if frame.name == "delete":
            return [Event("delete", frame.data.strip(b' "\r').decode(errors="replace"))]
        if frame.name not in ("update", "status.update"):
            return "notice"
        status = parse(frame.data, mastodon.PLATFORM.decoder)
        if not isinstance(found := mastodon.read(status), list) or status.id is None:
            raise PayloadError("not a status")
        if frame.name == "update":
            return [post_event(found[0], time.time())]
        return [post_event(found[0], time.time(), status.edited_at or str(found[0][1]), (str(status.id),))]

    def _describe(self) -> tuple[str, Timelines]:
        """Asks for the streaming host, because the web host only redirects to it, without the token."""
        instance, host = _Instance(), self._url.netloc
        for version in (2, 1):  # an old server has only version 1, and a closed one or a streaming host neither
            with suppress(NoAnswerError):
                url = f"{self._url.scheme}://{host}/api/v{version}/instance"
                instance = self._service.json(url, _Instance, signed=False)
                break
        if named := instance.configuration.urls.streaming or instance.urls.streaming_api:
            with suppress(UsageError):
                host = split_url(named, ("http", "https", "ws", "wss")).netloc
        return host, instance.configuration.timelines_access

    def _stream(self, url: str) -> Iterator[Frame]:
        events = mastodon.Events()
        for line in self._service.lines(url):
            yield Frame(events.data_in(line) or b"", events.name)

    def _check_access(self, timelines: Timelines, path: str) -> None:
        """Refuses a stream that is switched off, which would connect and then send only heartbeats."""
        if "/hashtag" not in path and "/public" not in path:
            return
        access, kind = (timelines.hashtag_feeds, "hashtag") if "/hashtag" in path else (timelines.live_feeds, "live")
        origins = [origin for origin in ("local", "remote") if f"/{origin}" in path] or ["local", "remote"]
        missing = [origin for origin in origins if origin in access.disabled]
        if missing == origins:
            by_hashtag = "Give only the server in --url, with --track to follow hashtags, or"
            cure = f"{by_hashtag} {OTHER_SERVER}" if not timelines.hashtag_feeds.disabled else OTHER_SERVER.capitalize()
            raise SourceError(f"{self.server} has its {kind} feeds off, so it would send no posts. {cure}.")
        if missing:
            self.warn(f"{self.server} leaves {missing[0]} posts out of its {kind} feeds.", "feed_partial")

    def _hashtag_addresses(self, streaming: str) -> Callable[[], set[str]]:
        """The addresses follow the topics as those change."""
        if not (tags := self._hashtags()):
            raise SourceError(
                f"{self.server} has its live feeds off, so it would send no posts. "
                f"Give --track NAME to follow the hashtag #NAME, or {OTHER_SERVER}."
            )
        shown = ", ".join(f"#{tag}" for tag in sorted(tags))
        self.warn(
            f"{self.server} has its live feeds off, so only posts with these hashtags arrive: {shown}", "hashtags"
        )
        return lambda: {f"{streaming}/hashtag?{urlencode({'tag': tag})}" for tag in self._hashtags()}

    def _hashtags(self) -> set[str]:
        terms = (term for terms in self.topics.values() for term in terms if not term.startswith("@"))
        tags = {re.sub(r"[\s#'’.$&+-]", "", term.lower()) for term in terms} - {""}
        if len(tags) > MOST_HASHTAGS:
            raise SourceError(f"mastodon can follow {MOST_HASHTAGS} hashtags, and the topics have {len(tags)} terms.")
        return tags


def merged(addresses: Callable[[], set[str]], stream: Callable[[str], Iterator[Frame]]) -> Iterator[Frame]:
    """The frames of every address. Streams open and close as the addresses change, and if one ends, all do."""
    frames: queue.SimpleQueue[Frame] = queue.SimpleQueue()
    readers: dict[str, tuple[threading.Event, Future[None]]] = {}

    def read(address: str, unwanted: threading.Event) -> None:
        for frame in stream(address):
            frames.put(frame)
            if unwanted.is_set():
                return

    try:
        while not (ended := [reader for _, reader in readers.values() if reader.done()]):
            wanted = addresses()
            for address in readers.keys() - wanted:
                readers.pop(address)[0].set()
            for address in wanted - readers.keys():
                unwanted = threading.Event()
                readers[address] = unwanted, in_background(partial(read, address, unwanted))
            with suppress(queue.Empty):
                yield frames.get(timeout=LOOK_SECONDS)
        for _ in range(frames.qsize()):
            yield frames.get()
        raise ended[0].exception() or DroppedError("it closed the connection")
    finally:
        for unwanted, _ in readers.values():
            unwanted.set()
