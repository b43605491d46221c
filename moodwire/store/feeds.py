"""What each feed reports to Redis: where it has got to, and whether posts still come from it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from moodwire.errors import UsageError
from moodwire.store.erasure.queue import Removals
from moodwire.store.health import FeedState
from moodwire.store.records import Records
from moodwire.store.store import DAY, Store
from moodwire.times import show_duration

SILENT_SECONDS = 10
"""A feed reports twice a second. One that has been silent for this long is lost."""
TROUBLE_SECONDS = 5
"""So is one that has failed to connect for this long."""
KEPT_SECONDS = 180 * DAY


class Cursor(Struct, frozen=True, omit_defaults=True):
    """The last event that was read from Jetstream."""

    host: str | None = None
    seq: int | None = None
    time_us: int | None = None
    resyncs: tuple[tuple[str, str], ...] = ()
    """The latest accounts that were resynced, each with its revision. Some of their posts may still be to come."""


class FeedReport(Struct, kw_only=True):
    v: Literal[1] = 1
    feed: str
    server: str = ""
    topics: list[str] = []
    """Those of its own `--track`."""
    terms: dict[str, list[str]] = {}
    """The terms of each of those."""
    salt: str
    """Goes into the hashes by which repeated events are known. A feed that carries on from another keeps its salt."""
    cursor: Cursor = Cursor()
    pushed: int = 0
    state: Literal["running", "stopped", "failed"] = "running"
    trouble: str | None = None
    trouble_seconds: float = 0.0


class Stored(NamedTuple):
    name: str
    at_ms: int
    report: FeedReport


def save_report(store: Store, name: str, report: FeedReport, succeeds: str | None = None) -> None:
    """Stores a feed's report, and removes the one that it carries on from."""
    _reports(store).put({name: msgspec.json.encode(report).decode()}, drop=[succeeds] if succeeds else [])


def reports(store: Store) -> Iterator[Stored]:
    for name, record in _reports(store).matching().items():
        yield Stored(name, record.at_ms, msgspec.json.decode(record.value, type=FeedReport))


def received_count(store: Store, feed: str) -> int:
    """How many posts a service that bills for each has delivered."""
    [record] = Records(store.first, store.first.keys.checkpoints).get(f"received:{feed}")
    return int(record.value) if record else 0


def save_received_count(store: Store, feed: str, count: int) -> None:
    Records(store.first, store.first.keys.checkpoints).put({f"received:{feed}": str(count)})


def _reports(store: Store) -> Records:
    return Records(store.first, store.first.keys.feeds, KEPT_SECONDS)


def feed_states(store: Store, now_ms: int) -> list[FeedState]:
    states = []
    for _, at_ms, report in reports(store):
        if report.state != "stopped":
            silent = (now_ms - at_ms) / 1000
            lost = _why_lost(report, silent)
            states.append(
                FeedState(report.feed, report.server, report.topics, report.terms, report.pushed, silent, lost)
            )
    return states


def dismiss_feed(store: Store, feed: str) -> None:
    """Counts the lost feeds of a service as stopped on purpose. Their cursors stay, and their deletes are done."""
    now_ms = int(store.first.call("TIME")[0]) * 1000
    lost = [one for one in reports(store) if one.report.feed == feed and _has_ended(one, now_ms)]
    if not lost:
        raise UsageError(
            f"No {feed} feed has ended without being stopped. One that still runs must be stopped instead."
        )
    for name, _, report in lost:
        save_report(store, name, replace(report, state="stopped"))
    Removals(store).finish()


def _has_ended(stored: Stored, now_ms: int) -> bool:
    """Whether a feed has failed or gone silent. It allows for `now_ms` being rounded down to a second."""
    is_silent = now_ms - stored.at_ms >= (SILENT_SECONDS - 1) * 1000
    return stored.report.state == "failed" or (stored.report.state == "running" and is_silent)


def _why_lost(report: FeedReport, silent_seconds: float) -> str | None:
    if report.state == "failed":
        return f"It ended with an error: {str(report.trouble).rstrip('.')}."
    if silent_seconds >= SILENT_SECONDS:
        return f"It has not reported for {show_duration(silent_seconds)}. Start it again."
    if report.trouble and report.trouble_seconds >= TROUBLE_SECONDS:
        return f"It is still running. Its last trouble: {report.trouble.rstrip('.')}."
    return None
