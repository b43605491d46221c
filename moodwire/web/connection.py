"""One HTTP connection: uvicorn's fast protocol, with the limits that it lacks."""

import asyncio
import math
import time

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 64 << 10
MOST_CONNECTIONS = 900
"""With those to Redis, this stays under the usual limit of 1,024 open files."""
HEAD_SECONDS = 10
"""The time that a new connection has to start a request, and a request to finish its headers."""
BODY_SECONDS = 30
"""The longest pause in a request's body."""
IDLE_SECONDS = 75
"""The time between requests. It is longer than load balancers keep an idle connection."""
LOOK_SECONDS = 1.0


class Connection(HttpToolsProtocol):
    """Bounds a request's headers and a client's silence, and ignores an offer to upgrade the protocol."""

    _head_bytes = 0
    """Received since the last headers ended, or since the last piece of a body."""
    _waiting_since = math.inf
    """Since when it has been the client's turn. While the server is answering, it is infinite."""
    _patience = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_client(HEAD_SECONDS)
        self._look()
        if len(self.connections) > MOST_CONNECTIONS:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except HttpParserUpgrade as upgrade:
                if self.parser.get_method() == b"CONNECT":
                    self.send_400_response("This server is not a proxy.")
                    return
                data = self._without_upgrade() + data[upgrade.args[0] :]
                self.parser = HttpRequestParser(self)
            except HttpParserError:
                self.send_400_response("This is not an HTTP/1.1 request.")
                return
        if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"A request's headers may have {MAX_HEAD_BYTES:,} bytes.")

    def on_message_begin(self) -> None:
        self._await_client(HEAD_SECONDS)
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if not self.parser.should_upgrade():
            self._head_bytes = 0
            self._await_client(BODY_SECONDS)
            super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        if not self.cycle.response_complete:  # the rest of a refused request earns no more time
            self._await_client(BODY_SECONDS)
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.parser.should_upgrade():
            return
        if self.cycle.response_complete:
            self._await_client(IDLE_SECONDS)
        else:
            self._waiting_since = math.inf
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if self._waiting_since == math.inf and not self.pipeline:
            self._await_client(IDLE_SECONDS)
        super().on_response_complete()

    def _await_client(self, seconds: float) -> None:
        self._waiting_since, self._patience = time.monotonic(), seconds

    def _look(self) -> None:
        self._next_look = self.loop.call_later(LOOK_SECONDS, self._look)
        if time.monotonic() - self._waiting_since > self._patience:
            self.transport.abort()

    def _make_room(self) -> None:
        """Closes the connection whose client has been silent for longest. If all are being answered, this gets 503."""
        others = (one for one in self.connections if isinstance(one, Connection) and one is not self)
        if (silent := min(others, key=lambda one: one._waiting_since))._waiting_since < math.inf:
            self.connections.discard(silent)
            silent.transport.abort()

    def _without_upgrade(self) -> bytes:
        """Rebuilds the request's head, to be parsed again. After an `Upgrade`, httptools skips the body.

        Java's HTTP client and `curl --http2` offer one with every request.
        """
        headers = [name + b": " + value for name, value in self.headers if name != b"upgrade"]
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        return b"\r\n".join([b"%s %s HTTP/%s" % (method, self.url, version), *headers, b"", b""])
