"""The connection to Bluesky's Jetstream, which needs no key and can resume from a cursor."""

from collections.abc import Generator
from http import HTTPStatus
from urllib.parse import SplitResult, parse_qsl, urlencode

from websockets.exceptions import InvalidProxy, InvalidStatus, WebSocketException
from websockets.http11 import Response
from websockets.sync.client import connect
from websockets.typing import Subprotocol

from moodwire.errors import SourceError, UsageError
from moodwire.producer.feeds.bluesky_events import Commits
from moodwire.producer.feeds.feed import MAX_FRAME_BYTES, DroppedError, Feed, Frame, split_url
from moodwire.producer.feeds.http import BAD_PROXY, LONGEST_EXPLANATION, certificates, explanation
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.store.feeds import Cursor
from moodwire.times import show_time
from moodwire.wire.events import Event
from moodwire.wire.payloads import bluesky
from moodwire.wire.payloads.common import parse

HOSTS = ("wss://jetstream.us-east.bsky.network", "wss://jetstream.us-west.bsky.network")
V1_PATH, V2_PATH = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
REWIND_US = 5_000_000
"""Servers stamp an event at slightly different times, so on another server the feed resumes this much earlier."""
GAP_US = 600_000_000
"""v1 does not say that a cursor is too old. The network is never quiet for this long, so such a gap shows it."""
FAILURES_A_HOST = 3
RESYNCS_KEPT = 20
FINAL = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)


class Bluesky(Feed):
    name = "bluesky"
    stall_seconds = 15.0
    can_resume = True

    def __init__(self, options: SourceOptions, tally: Tally) -> None:
        super().__init__(options, tally)
        given = options.url_of(self.name)
        self._servers = [split_url(url, ("ws", "wss")) for url in ([given] if given else HOSTS)]
        self._usual_path = V2_PATH
        self._commits = Commits()
        self._asked_us: int | None = None
        """The time that this connection resumed from, until the events have reached it."""

    def frames(self) -> Generator[Frame, None, None]:
        server = self._servers[0]
        self._commits.resynced.update(self.cursor.resyncs)
        try:
            with connect(
                self._address(server),
                subprotocols=None if self._is_v1 else [Subprotocol("xrpc.v1.json")],
                ssl=certificates() if server.scheme == "wss" else None,
                max_size=MAX_FRAME_BYTES,
                ping_interval=None,
                close_timeout=1,
            ) as socket:
                while True:
                    yield Frame(socket.recv(self.stall_seconds, decode=False))
        except InvalidStatus as error:
            raise self._refusal(error.response) from None
        except InvalidProxy:
            raise UsageError(BAD_PROXY) from None
        except TimeoutError:
            raise DroppedError("it went silent") from None
        except (OSError, WebSocketException) as error:
            raise DroppedError(str(error) or type(error).__name__) from None

    def read(self, frame: Frame) -> list[Event] | str:
        message = parse(frame.data, bluesky.PLATFORM.decoder)
        if message.type == "error":
            raise DroppedError(explanation(frame.data)[:LONGEST_EXPLANATION])
        if message.payload and message.payload.name == "OutdatedCursor":
            self._report_gap()
        if (time_us := bluesky.seen_us(message)) is None:
            return "notice"
        if self._asked_us:
            if time_us < self._asked_us:  # v2 starts at the beginning of a segment, which may be hours earlier
                return "repeat"
            if self._is_v1 and time_us > self._asked_us + GAP_US:
                self._report_gap()
            self._asked_us = None
        payload, resyncs = message.payload, self.cursor.resyncs
        if payload and payload.did and payload.sync:
            resyncs = (*resyncs[1 - RESYNCS_KEPT :], (payload.did, payload.sync.rev))
        self.cursor = Cursor(self._host, payload.seq if payload else None, time_us, resyncs)
        return self._commits.events(message, time_us / 1e6)

    def pause(self, error: DroppedError, failures: int) -> float:
        if failures and failures % FAILURES_A_HOST == 0:
            self._servers.append(self._servers.pop(0))
        return super().pause(error, failures)

    @property
    def _host(self) -> str:
        return f"{self._servers[0].hostname}:{self._servers[0].port}"

    @property
    def _path(self) -> str:
        given = self._servers[0].path
        return given if given.strip("/") else self._usual_path

    @property
    def _is_v1(self) -> bool:
        return self._path.rstrip("/").endswith(V1_PATH)

    def _address(self, server: SplitResult) -> str:
        """Events about accounts pass the filter of collections, so they need no parameter."""
        query = [*parse_qsl(server.query), ("wantedCollections" if self._is_v1 else "collections", bluesky.POSTS)]
        if (start := self._start()) is not None:
            query = [*(pair for pair in query if pair[0] != "cursor"), ("cursor", str(start))]
        return server._replace(path=self._path, query=urlencode(query)).geturl()

    def _start(self) -> int | None:
        """A sequence number means something only to the server that gave it. Anywhere else, the time is used."""
        is_same_host, self._asked_us = self.cursor.host == self._host, None
        if self.cursor.seq is not None and is_same_host and not self._is_v1:
            return self.cursor.seq
        if self.cursor.time_us:
            self._asked_us = max(self.cursor.time_us - (0 if is_same_host else REWIND_US), 1)
        return self._asked_us

    def _refusal(self, response: Response) -> SourceError:
        """Changes the next request where that may help."""
        status, said = response.status_code, explanation(bytes(response.body))[:LONGEST_EXPLANATION]
        answer = f"HTTP {status}: {said}" if said else f"HTTP {status}"
        if status == HTTPStatus.BAD_REQUEST and self.cursor != Cursor() and (not said or "cursor" in said.lower()):
            self._give_up_cursor()
        elif status == HTTPStatus.NOT_FOUND and self._path == V2_PATH != self._servers[0].path:
            self._usual_path = V1_PATH
        elif status in FINAL:
            return SourceError(f"Jetstream at {self._servers[0].hostname} refused the request ({answer}). Check --url.")
        return DroppedError(answer, status, response.headers.get("Retry-After"))

    def _give_up_cursor(self) -> None:
        """Tries the time in place of a refused sequence number, and the present in place of a refused time."""
        self._report_gap()
        self.cursor = Cursor() if self._asked_us else Cursor(time_us=self.cursor.time_us)

    def _report_gap(self) -> None:
        since = f" after {show_time(self.cursor.time_us / 1000)}" if self.cursor.time_us else ""
        self.warn(
            f"The cursor is too old for Jetstream, so some posts and deletes{since} are missed.", "cursor_expired"
        )
