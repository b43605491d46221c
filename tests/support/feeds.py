"""Loopback stand-ins for the live services, and for a webhook."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

START_US, STEP_US = 1_780_000_000_000_000, 100_000


def sky_frame(number, version):
    record = {"text": f"good coffee {number}", "langs": ["en"], "createdAt": "2001-01-01T00:00:00Z"}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": f"k{number}", "record": record}
    micros = START_US + number * STEP_US
    if version == 1:
        return json.dumps({"did": "did:plc:a", "time_us": micros, "kind": "commit", "commit": commit})
    stamp = datetime.fromtimestamp(micros / 1e6, UTC).isoformat()
    return json.dumps({"$type": "message", "payload": commit | {"did": "did:plc:a", "seq": number, "time": stamp}})


class Jetstream:
    """Serves posts 1 to `count` from the cursor. Each connection takes the next of `faults`, if one is left."""

    def __init__(self, version, count, faults=(), each=100):
        self.version, self.count, self.faults, self.each = version, count, list(faults), each
        self.cursors = []
        self.oldest = 0
        self._server = serve(self._send, "127.0.0.1", 0, process_request=self._admit)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _admit(self, connection, request):
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        if (url.path == "/subscribe") != (self.version == 1):
            return connection.respond(404, "")
        assert query["wantedCollections" if self.version == 1 else "collections"] == "app.bsky.feed.post"
        cursor = int(query.get("cursor", 1))
        self.cursors.append(cursor)
        if cursor < self.oldest and "cursor" in query:
            return connection.respond(400, "CursorTooOld")
        connection.first = max((cursor - START_US) // STEP_US if cursor >= 1e15 else cursor, self.oldest, 1)
        connection.fault = self.faults.pop(0) if self.faults else None
        if isinstance(connection.fault, int):
            response = connection.respond(connection.fault, "")
            response.headers["Retry-After"] = "1"
            return response
        return None

    def _send(self, connection):
        with suppress(ConnectionClosed):
            for number in range(connection.first, self.count + 1):
                if connection.fault and number == connection.first + self.each:
                    break
                connection.send(sky_frame(number, self.version))
                time.sleep(0.0005)
            if connection.fault == "cut":
                connection.send(sky_frame(number, self.version)[:50])
            if connection.fault in ("drop", "cut"):
                connection.socket.shutdown(2)
            else:
                connection.recv()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()


@contextmanager
def http_service(answer):
    """`answer(request)` gives a status and chunks of text; a number among them is a pause. Yields URL and requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            requests.append(self)
            status, chunks = answer(self)
            self.send_response(status)
            if status == 429:
                self.send_header("Retry-After", "1")
            self.end_headers()
            with suppress(OSError):
                for chunk in chunks:
                    self.wfile.write(chunk.encode()) if isinstance(chunk, str) else time.sleep(chunk)

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
