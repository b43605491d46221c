"""Loopback stand-ins for the live services, and for a webhook."""

import itertools
import json
import queue
import re
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

START_US, STEP_US = 1_780_000_000_000_000, 100_000
SEGMENT = 1000
TOKEN = "s3cret-token"


def sky_id(rkey, did="did:plc:a"):
    return f"at://{did}/app.bsky.feed.post/{rkey}"


class Jetstream:
    """Serves posts 1 to `count`, and then whatever is added. Each connection takes the next of any `faults`.

    Unlike the service, it starts at its first event when it is given no cursor, so that tests know what to expect.
    """

    def __init__(self, version, count=0, faults=(), each=100, start_us=START_US):
        self.version, self.faults, self.each, self.start_us = version, list(faults), each, start_us
        self.events, self.cursors = [], []
        self.oldest = 1
        """The first sequence number that it still has."""
        self._closed = False
        for number in range(1, count + 1):
            self.post(f"good coffee {number}", f"k{number}")
        self._server = serve(self._send, "127.0.0.1", 0, process_request=self._admit)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def post(self, text, rkey, did="did:plc:a", operation="create", rev=None):
        """With no text, a delete. Returns the post's id."""
        commit = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": rkey}
        record = {"record": {"text": text, "langs": ["en"], "createdAt": "2001-01-01T00:00:00Z"}} if text else {}
        self.add("commit", did, commit | record | {"rev": rev or f"r{len(self.events):09}"})
        return sky_id(rkey, did)

    def delete(self, rkey, did="did:plc:a"):
        self.post(None, rkey, did, "delete")

    def add(self, kind, did, details):
        self.events.append((kind, did, details))

    def frame(self, seq):
        (kind, did, details), micros = self.events[seq - 1], self.start_us + seq * STEP_US
        if self.version == 1:
            return json.dumps({"did": did, "time_us": micros, "kind": kind, kind: details})
        own = {"did": did, "seq": seq, "time": datetime.fromtimestamp(micros / 1e6, UTC).isoformat()}
        return _sky_message(kind, own | (details if kind == "commit" else {kind: details}))

    def _admit(self, connection, request):
        url = urlsplit(request.path)
        query = parse_qs(url.query)
        if (url.path == "/subscribe") != (self.version == 1):
            return connection.respond(404, "")
        assert query["wantedCollections" if self.version == 1 else "collections"] == ["app.bsky.feed.post"]
        cursor = int(query.get("cursor", [self.oldest])[0])
        self.cursors.append(cursor)
        if cursor < self.oldest:
            return connection.respond(400, json.dumps({"error": "CursorTooOld", "message": f"floor {self.oldest}"}))
        asked = first = (cursor - self.start_us) // STEP_US if cursor >= 1e15 else cursor
        if cursor >= 1e15 and self.version == 2:  # a time leads to the start of its segment
            first -= first % SEGMENT
        connection.first = max(first, self.oldest)
        connection.is_outdated = self.version == 2 and max(asked, 1) < self.oldest
        connection.kinds = query.get("kinds", ["commit", "identity", "account", *["sync"] * (self.version == 2)])
        connection.fault = self.faults.pop(0) if self.faults else None
        if isinstance(connection.fault, int):
            response = connection.respond(connection.fault, "")
            response.headers["Retry-After"] = "1"
            return response
        return None

    def _send(self, connection):
        with suppress(ConnectionClosed):
            if connection.is_outdated:
                connection.send(_sky_message("info", {"name": "OutdatedCursor"}))
            seq = connection.first
            while not self._closed and not (connection.fault and seq == connection.first + self.each):
                if seq <= len(self.events):
                    if self.events[seq - 1][0] in connection.kinds:
                        connection.send(self.frame(seq))
                    seq += 1
                    time.sleep(0.0005)
                elif connection.fault:
                    break
                else:
                    with suppress(TimeoutError):
                        connection.recv(0.02)
            if connection.fault == "cut":
                connection.send(self.frame(1)[:50])
            if connection.fault in ("drop", "cut"):
                connection.socket.shutdown(2)
            elif connection.fault:
                connection.recv()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed = True
        self._server.shutdown()


def _sky_message(kind, payload):
    named = {"$type": f"network.bsky.jetstream.subscribeEvents#{kind}"}
    return json.dumps({"$type": "message", "payload": named | payload})


class _Live(ExitStack):
    """A service with no cursor: what is sent while nobody listens is gone."""

    def __init__(self):
        super().__init__()
        self._listeners = []

    def streams(self):
        """The names of those that are being listened to."""
        return sorted(name for name, _ in self._listeners)

    def _broadcast(self, text, names):
        for name, waiting in list(self._listeners):
            if name in names:
                waiting.put(text)

    def _follow(self, name, heartbeat):
        listener = name, queue.SimpleQueue()
        self._listeners.append(listener)
        try:
            while True:
                try:
                    yield listener[1].get(timeout=0.1)
                except queue.Empty:
                    yield heartbeat
        finally:
            self._listeners.remove(listener)


class Mastodon(_Live):
    """A web host, which redirects requests for streams, and a streaming host. `off` has its disabled kinds of feed."""

    def __init__(self, off=()):
        super().__init__()
        self.off = off
        self._streaming, self.requests = self.enter_context(http_service(self._stream))
        self.url, _ = self.enter_context(http_service(self._web))

    def post(self, number, content, event="update", **fields):
        status = {"id": str(number), "content": f"<p>{content}</p>", "account": {"acct": "a"}} | fields
        self.send(event, json.dumps(status), re.findall(r"#(\w+)", content.lower()))

    def send(self, event, data, tags=()):
        names = ["public"] * ("live" not in self.off) + list(tags) * ("hashtag" not in self.off)
        self._broadcast(f"event: {event}\ndata: {data}\n\n", names)

    def _web(self, request):
        if request.path != "/api/v2/instance":
            return 301, [], {"Location": self._streaming + request.path}
        access = {
            f"{kind}_feeds": dict.fromkeys(["local", "remote"], "disabled" if kind in self.off else "public")
            for kind in ("live", "hashtag")
        }
        urls = {"streaming": self._streaming.replace("http", "ws")}
        return 200, [json.dumps({"configuration": {"urls": urls, "timelines_access": access}})]

    def _stream(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, [json.dumps({"error": "Missing access token"})]
        return 200, self._follow(parse_qs(urlsplit(request.path).query).get("tag", ["public"])[0], ":thump\n")


class X(_Live):
    """The filtered stream and its rules. `billed` counts the posts that it has sent."""

    def __init__(self, rules=()):
        super().__init__()
        self.rules, self.billed, self._numbers = list(rules), 0, itertools.count(100)
        self.url, self.requests = self.enter_context(http_service(self._answer))

    def post(self, number, text, quoting="", **fields):
        """Sent if a rule has a word of the text, or of the text that it quotes."""
        words = {word.strip(".,") for word in f"{text} {quoting}".lower().split()}
        matched = [rule for rule in self.rules if words & set(re.findall(r"\w+", rule["value"]))]
        if matched and self.streams():
            self.billed += 1
            data = {"id": str(number), "text": text, "author_id": "7", "edit_history_tweet_ids": [str(number)]}
            rules = [{"id": rule["id"], "tag": rule.get("tag", "")} for rule in matched]
            self._broadcast(json.dumps({"data": data | fields, "matching_rules": rules}) + "\r\n", ["stream"])

    def _answer(self, request):
        if "/rules" not in request.path:
            return 200, self._follow("stream", "\r\n")
        change = request.body or {}
        if any(rule["value"] == new["value"] for rule in self.rules for new in change.get("add", [])):
            return 200, [json.dumps({"errors": [{"title": "DuplicateRule"}]})]
        kept = [rule for rule in self.rules if rule["id"] not in change.get("delete", {}).get("ids", [])]
        self.rules = kept + [rule | {"id": str(next(self._numbers))} for rule in change.get("add", [])]
        return 200, [json.dumps({"data": self.rules} if self.rules else {"meta": {"result_count": 0}})]


@contextmanager
def http_service(answer):
    """`answer(request)` gives a status, chunks of text and perhaps headers. A number among the chunks is a pause.

    Yields the URL and the requests.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
            requests.append(self)
            status, chunks, *headers = answer(self)
            self.send_response(status)
            for name, value in ({"Retry-After": "1"} if status == 429 else dict(*headers)).items():
                self.send_header(name, value)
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
