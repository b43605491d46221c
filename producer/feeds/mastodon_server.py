"""What a Mastodon server says about itself: which host streams, and which feeds it has switched off."""

from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult

from msgspec import Struct

from moodwire.errors import UsageError
from moodwire.producer.feeds.feed import split_url
from moodwire.producer.feeds.http import NoAnswerError, Service

STREAMING = "/api/v1/streaming"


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


class _Timelines(Struct, frozen=True):
    live_feeds: Access = Access()
    hashtag_feeds: Access = Access()


class _Urls(Struct, frozen=True):
    streaming: str | None = None
    streaming_api: str | None = None


class _Configuration(Struct, frozen=True):
    urls: _Urls = _Urls()
    timelines_access: _Timelines = _Timelines()


class _Instance(Struct):
    configuration: _Configuration = _Configuration()
    urls: _Urls = _Urls()
    """Where version 1 of the API has them."""


class Description(NamedTuple):
    streaming_host: str
    live: Access
    hashtags: Access


def describe(service: Service, server: SplitResult) -> Description:
    """Asked before every connection, because the web host only redirects to the streaming host, without the token."""
    instance, host = _instance(service, server), server.netloc
    if named := instance.configuration.urls.streaming or instance.urls.streaming_api:
        with suppress(UsageError):
            host = split_url(named, ("http", "https", "ws", "wss")).netloc
    access = instance.configuration.timelines_access
    return Description(host, access.live_feeds, access.hashtag_feeds)


def _instance(service: Service, server: SplitResult) -> _Instance:
    """An old server has only version 1. A closed one, or a streaming host, answers neither."""
    for version in (2, 1):
        with suppress(NoAnswerError):
            return service.json(f"{server.scheme}://{server.netloc}/api/v{version}/instance", _Instance, signed=False)
    return _Instance()
