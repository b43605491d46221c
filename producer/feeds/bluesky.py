"""Bluesky's Jetstream, which needs no key and can resume from a cursor, and the events in its messages."""

import re
from collections.abc import Generator
from datetime import datetime
from http import HTTPStatus
from urllib.parse import SplitResult, parse_qsl, urlencode

from msgspec import structs
from websockets.exceptions import InvalidProxy, InvalidStatus, WebSocketException
from websockets.http11 import Response
from websockets.sync.client import connect
from websockets.typing import Subprotocol

from moodwire.errors import SourceError, UsageError
from moodwire.producer.feeds.feed import MAX_FRAME_BYTES, DroppedError, Feed, Frame, Recent, split_url
from moodwire.producer.feeds.http import BAD_PROXY, LONGEST_EXPLANATION, certificates, explanation
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.store.feeds import Cursor
from moodwire.times import show_time
from moodwire.wire.events import Event, post_event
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

STILL_PUBLIC = ("desynchronized", "throttled")
"""An account with one of these statuses is inactive for a technical reason, and its posts stay."""
HISTORY_SECONDS = 86_400
TID_DIGITS = "234567abcdefghijklmnopqrstuvwxyz"
TID_CLOCK_BITS = 10
REMEMBERED = 10_000

_TID = re.compile(f"[{TID_DIGITS}]{{13}}")
_AS_BASE_32 = str.maketrans(TID_DIGITS, "0123456789abcdefghijklmnopqrstuv")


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
        """Builds the URL. Events about accounts pass the filter of collections, so they need no parameter."""
        query = [*parse_qsl(server.query), ("wantedCollections" if self._is_v1 else "collections", bluesky.POSTS)]
        if (start := self._start()) is not None:
            query = [*(pair for pair in query if pair[0] != "cursor"), ("cursor", str(start))]
        return server._replace(path=self._path, query=urlencode(query)).geturl()

    def _start(self) -> int | None:
        """Chooses the cursor to ask for: a sequence number on the server that gave it, and elsewhere a time."""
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


class Commits:
    """Tells which messages are new posts, edits, deletes and removed accounts.

    A revision (`rev`) names a state of an account's repository, and later ones sort higher.
    """

    def __init__(self) -> None:
        self.resynced = Recent[str](REMEMBERED)
        """By account, the revision of its last resync."""
        self._deleted = Recent[str](REMEMBERED)
        """By post, the revision that deleted it."""

    def events(self, message: bluesky.Message, seen_at: float) -> list[Event] | str:
        about = message.payload or message
        commit = message.commit or message.payload
        if not about.did:
            return "notice"
        if about.account and about.account.active is False and about.account.status not in STILL_PUBLIC:
            return [Event("account", about.did, about.account.time or str(seen_at))]
        if message.payload and message.payload.sync:  # it removes all the account's posts, and sends those that remain
            self.resynced[about.did] = message.payload.sync.rev
            return [Event("account", about.did, message.payload.sync.rev)]
        if commit is None or commit.collection != bluesky.POSTS:
            return "notice"
        return self._post_events(about.did, commit, seen_at, is_v2=message.payload is not None)

    def _post_events(self, did: str, commit: bluesky.Commit, seen_at: float, is_v2: bool) -> list[Event] | str:
        post_id, version = bluesky.post_id(did, commit), commit.rev or str(seen_at)
        if commit.operation == "delete":
            self._deleted[post_id] = version
            return [Event("delete", post_id, version)]
        values, keyed_at = bluesky.values(did, commit), _keyed_at(commit)
        if commit.operation == "create" and commit.rev and commit.rev <= self.resynced.get(did, ""):
            return [structs.replace(post_event(values, min(keyed_at or seen_at, seen_at), version), kind="restore")]
        # Apps without an edit button delete a post, and create it again under the same id.
        is_edit = commit.operation == "update" or version > self._deleted.get(post_id, version)
        event = post_event(values, seen_at, version, (post_id,) if is_edit else ())
        return "old post" if is_v2 and not is_edit and _is_history(event, keyed_at, seen_at) else [event]


def _keyed_at(commit: bluesky.Commit) -> float | None:
    """The time in a record's key, if it is of the usual kind."""
    if not commit.rkey or not _TID.fullmatch(commit.rkey):
        return None
    return (int(commit.rkey.translate(_AS_BASE_32), 32) >> TID_CLOCK_BITS) / 1e6


def _is_history(event: Event, keyed_at: float | None, seen_at: float) -> bool:
    """Whether a post's key and date are both old. It is then from a resync that began before the feed did."""
    if not keyed_at or not (claimed := event.post and event.post.get("created_at")):
        return False
    return max(keyed_at, datetime.fromisoformat(str(claimed)).timestamp()) < seen_at - HISTORY_SECONDS
