"""A Mastodon server's public timeline, or its hashtags. It has no cursor: posts between connections are missed."""

import re
import time
from collections.abc import Callable, Generator, Iterator
from urllib.parse import urlencode

from moodwire.errors import PayloadError, SourceError, UsageError
from moodwire.producer.feeds.feed import Feed, Frame, split_url
from moodwire.producer.feeds.http import Service
from moodwire.producer.feeds.mastodon_server import STREAMING, Description, describe
from moodwire.producer.feeds.merging import merged
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.wire.events import Event, post_event
from moodwire.wire.payloads import mastodon
from moodwire.wire.payloads.common import parse

MOST_HASHTAGS = 50
"""Each needs a connection of its own."""
OTHER_SERVER = "use an account on a server that has them on"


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
        about = describe(self._service, self._url)
        if STREAMING in self._url.path:
            self._check_access(about, self._url.path)
            yield from self._stream(self._url._replace(netloc=about.streaming_host).geturl())
            return
        streaming = f"{self._url.scheme}://{about.streaming_host}{STREAMING}"
        if about.live.is_off and not about.hashtags.is_off:
            yield from merged(self._hashtag_addresses(streaming), self._stream)
        else:
            self._check_access(about, "/public")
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

    def _stream(self, url: str) -> Iterator[Frame]:
        events = mastodon.Events()
        for line in self._service.lines(url):
            yield Frame(events.data_in(line) or b"", events.name)

    def _check_access(self, about: Description, path: str) -> None:
        """A stream that is switched off connects, and then sends only heartbeats."""
        if "/hashtag" not in path and "/public" not in path:
            return
        access, feeds = (about.hashtags, "hashtag feeds") if "/hashtag" in path else (about.live, "live feeds")
        origins = [origin for origin in ("local", "remote") if f"/{origin}" in path] or ["local", "remote"]
        missing = [origin for origin in origins if origin in access.disabled]
        if missing == origins:
            by_hashtag = "Give only the server in --url, with --track to follow hashtags, or"
            cure = f"{by_hashtag} {OTHER_SERVER}" if not about.hashtags.disabled else OTHER_SERVER.capitalize()
            raise SourceError(f"{self.server} has its {feeds} off, so it would send no posts. {cure}.")
        if missing:
            self.warn(f"{self.server} leaves {missing[0]} posts out of its {feeds}.", "feed_partial")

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
