"""Bluesky's Jetstream, which needs no key."""

import logging
from collections.abc import Generator
from contextlib import suppress
from datetime import datetime
from urllib.parse import parse_qsl, urlencode

from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import connect
from websockets.typing import Subprotocol

from moodwire.errors import PayloadError, SourceError
from moodwire.producer.feeds.feed import DroppedError, Feed, Frame, split_url
from moodwire.producer.files.lines import MAX_LINE_BYTES
from moodwire.producer.files.reading import Reading
from moodwire.wire.payloads.bluesky import PLATFORM, POSTS
from moodwire.wire.payloads.parsing import parse

log = logging.getLogger("moodwire")

HOSTS = ("wss://jetstream.us-east.bsky.network", "wss://jetstream.us-west.bsky.network")
V1_PATH, V2_PATH = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
REWIND_US = 5_000_000
"""Servers stamp an event at slightly different times. What the rewind repeats is dropped by its id."""
FAILURES_A_HOST = 3
BAD_REQUEST, UNAUTHORIZED, FORBIDDEN, NOT_FOUND = 400, 401, 403, 404


class Bluesky(Feed):
    stall_seconds = 15.0

    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        given = reading.options.url_of("bluesky")
        self._servers = [split_url(url, ("ws", "wss")) for url in ([given] if given else HOSTS)]
        self._usual_path = V2_PATH

    def frames(self) -> Generator[Frame, None, None]:
        server = self._servers[0]
        path = server.path if server.path.strip("/") else self._usual_path
        is_v1, host = path.rstrip("/").endswith(V1_PATH), f"{server.hostname}:{server.port}"
        wanted = {"wantedCollections": POSTS} if is_v1 else {"collections": POSTS, "kinds": "commit"}
        resume = self._resume_point(host, is_v1)
        query = urlencode(dict(parse_qsl(server.query)) | wanted | resume)
        protocols = None if is_v1 else [Subprotocol("xrpc.v1.json")]
        try:
            url = server._replace(path=path, query=query).geturl()
            with connect(
                url, subprotocols=protocols, max_size=MAX_LINE_BYTES, ping_interval=None, close_timeout=1
            ) as socket:
                while True:
                    frame = socket.recv(self.stall_seconds, decode=False)
                    self._advance(frame, host)
                    yield frame
        except InvalidStatus as error:
            status = error.response.status_code
            if status == BAD_REQUEST and resume:
                self._give_up_cursor(resume["cursor"])
            elif status == NOT_FOUND and path == self._usual_path == V2_PATH != server.path:
                self._usual_path = V1_PATH
            elif status in (BAD_REQUEST, UNAUTHORIZED, FORBIDDEN, NOT_FOUND):
                raise SourceError(
                    f"Jetstream at {server.hostname} refused the request (HTTP {status}). Check --url."
                ) from None
            raise DroppedError(f"HTTP {status}", status, error.response.headers.get("Retry-After")) from None
        except TimeoutError:
            raise DroppedError("it went silent") from None
        except (OSError, WebSocketException) as error:
            raise DroppedError(str(error) or type(error).__name__) from None

    def pause(self, error: DroppedError, failures: int) -> float:
        if failures and failures % FAILURES_A_HOST == 0:
            self._servers.append(self._servers.pop(0))
        return super().pause(error, failures)

    def _resume_point(self, host: str, is_v1: bool) -> dict[str, int]:
        """A sequence number means something only to the server that gave it."""
        is_same_host = self.cursor.get("host") == host
        if "seq" in self.cursor and is_same_host and not is_v1:
            return {"cursor": self.cursor["seq"]}
        rewind = 0 if is_same_host else REWIND_US
        return {"cursor": max(self.cursor["time_us"] - rewind, 1)} if "time_us" in self.cursor else {}

    def _give_up_cursor(self, refused: int) -> None:
        """Tries the time in place of a refused sequence number, and then the present."""
        by_time = refused == self.cursor.get("seq") and "time_us" in self.cursor
        self.cursor = {"time_us": self.cursor["time_us"]} if by_time else {}
        log.warning("The cursor is too old for Jetstream, so some posts are missed.", extra={"event": "cursor_expired"})

    def _advance(self, frame: bytes, host: str) -> None:
        with suppress(PayloadError, ValueError, OverflowError):
            event = parse(frame, PLATFORM.decoder)
            if event.time_us:
                self.cursor = {"host": host, "time_us": event.time_us}
            elif event.payload and event.payload.seq is not None:
                self.cursor = {"host": host, "seq": event.payload.seq}
                self.cursor["time_us"] = int(datetime.fromisoformat(event.payload.time or "").timestamp() * 1e6)
