"""A loopback proxy in front of a test's Redis server, which can drop replies and go silent."""

import socket
import threading
from collections import Counter
from contextlib import suppress

import moodwire.store.pushes
import moodwire.store.workers  # noqa: F401 (it declares scripts)
from moodwire.store.scripts import SCRIPTS

MARKERS = {
    "produce": SCRIPTS["add_posts"]()[1].encode(),
    "read": b"XREADGROUP",
    "claim": SCRIPTS["sweep"]()[1].encode(),
    "commit": SCRIPTS["commit"]()[1].encode(),
}
NOTHING_DONE = (b"*-1", b"-", b"*3\r\n$3\r\n0-0\r\n:0")
"""Replies whose loss would prove nothing: an empty read, an error, and a sweep that claimed nothing."""


class Proxy:
    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._links = []
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}"
        self.to_drop = Counter()
        """How many replies of each kind in MARKERS are still to be dropped, after Redis has done the work."""
        self.dropped = Counter()
        self.swallowed = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self):
        """The connections that are open now stay open, and never answer again."""
        for link in self._links:
            link["silent"] = True

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    server = socket.create_connection(self._target)
                except OSError:
                    client.close()
                    continue
                link = {"ends": (client, server), "asked": None, "silent": False}
                self._links.append(link)
                for source, sink, inspect in ((client, server, self._request), (server, client, self._reply)):
                    threading.Thread(target=self._pump, args=[link, source, sink, inspect], daemon=True).start()

    def _pump(self, link, source, sink, inspect):
        with suppress(OSError):  # the other direction may have cut the link already
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 18):
                sink.sendall(inspect(link, data))
        self._cut(link)

    def _request(self, link, data):
        link["asked"] = next((kind for kind, marker in MARKERS.items() if marker in data[:100]), link["asked"])
        return data

    def _reply(self, link, data):
        kind, link["asked"] = link["asked"], None
        if link["silent"]:
            self.swallowed += 1
            return b""
        if self.to_drop[kind] > 0 and not data.startswith(NOTHING_DONE):
            self.to_drop[kind] -= 1
            self.dropped[kind] += 1
            raise ConnectionAbortedError
        return data

    def _cut(self, link):
        for end in link["ends"]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for link in ({"ends": [self._listener]}, *self._links):
            self._cut(link)
