"""A Mastodon server's public timeline. It has no cursor: what is posted between connections is missed."""

from collections.abc import Generator
from contextlib import suppress

from moodwire.errors import SourceError, UsageError
from moodwire.producer.feeds.feed import DroppedError, Feed, Frame, split_url
from moodwire.producer.feeds.http import Service
from moodwire.producer.files.reading import Reading
from moodwire.wire.payloads.mastodon import Events

STREAMING = "/api/v1/streaming"


class Mastodon(Feed):
    stall_seconds = 45.0  # three heartbeats

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        if not (url := reading.options.url_of("mastodon")):  # a default would get a token that it did not issue
            raise UsageError("mastodon needs the server that gave you your token, as in --url mastodon.social.")
        self._server = split_url(url, ("http", "https"))
        self._service = Service(reading, self.stall_seconds)

    def frames(self) -> Generator[Frame, None, None]:
        url = self._server.geturl() if STREAMING in self._server.path else f"{self._streaming_host()}{STREAMING}/public"
        events = Events()
        for line in self._service.lines(url):
            yield events.status_in(line) or ""

    def _streaming_host(self) -> str:
        """Large servers stream from another host, which their description names."""
        scheme = self._server.scheme
        host = self._server.netloc
        try:
            about = self._service.json(f"{scheme}://{host}/api/v2/instance", signed=False)
        except DroppedError:
            raise
        except SourceError:  # an old or closed server does not say
            about = None
        with suppress(KeyError, TypeError, UsageError):
            host = split_url(about["configuration"]["urls"]["streaming"], ("http", "https", "ws", "wss")).netloc
        return f"{scheme}://{host}"
