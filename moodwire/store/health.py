"""What `status` reports, in the fields of its JSON, and the problems that it finds, each with its cure."""

from typing import TYPE_CHECKING

from msgspec import Struct

from moodwire.grouping import CLOCK_SLACK_SECONDS
from moodwire.store.store import Settings
from moodwire.times import show_duration, show_time

if TYPE_CHECKING:
    from moodwire.store.status import Snapshot


class Problem(Struct):
    cause: str
    """A name that stays the same between releases, such as `no_workers`."""
    message: str
    """What is wrong, and the cure."""


class WorkerState(Struct, kw_only=True):
    name: str = ""
    seen_seconds: float = 0.0
    model: str
    processed: int
    rate: float


class ReaderState(Struct):
    group: str
    behind_seconds: float
    """The age of the oldest result that the group has not acknowledged."""
    erasures_behind_seconds: float
    """The age of the oldest erasure that it has not applied to its copy, or 0."""


class FeedState(Struct):
    feed: str
    """`bluesky`, `mastodon` or `x`."""
    server: str
    topics: list[str]
    """Those of its own `--track`. It collects the pipeline's topics too."""
    terms: dict[str, list[str]]
    """The terms of each of its own topics."""
    pushed: int
    """Posts that it has pushed since it started."""
    seen_seconds: float
    lost: str | None
    """Why no posts come from it, if that has lasted."""


class StreamState(Struct):
    bytes: int
    cap: int
    window_seconds: int | None
    trimmed_by_window: int
    trimmed_by_cap: int
    trimmed_until: str | None


class Memory(Struct):
    used: int
    max: int
    """The sum of the servers' `maxmemory`, or 0 if none is set."""
    full: bool


class PartitionState(Struct):
    tweets: str
    results: str
    dead: str
    processed: int
    unread: int
    pending: int


class Status(Struct, kw_only=True):
    pipeline: str
    exists: bool
    redis: str
    processed: int
    labels: dict[str, int]
    dead: int
    """The dead letters that are kept. `dead_total` counts all that there have been."""
    dead_total: int
    skipped: int
    pending: int
    unread: int
    backlog: int
    backlog_seconds: float
    latency_seconds: float
    lost: int
    """Posts that another client deleted before a worker had finished them."""
    wipes: int
    """How often another client has deleted the pipeline's keys."""
    models_dropped: int
    rate: float
    workers: list[WorkerState]
    live_model: str | None
    readers: list[ReaderState]
    feeds: list[FeedState]
    """Those that have not been stopped on purpose."""
    retention: dict[str, StreamState]
    """For `input`, `results` and `dead`."""
    memory: Memory
    settings: Settings
    partitions: list[PartitionState]
    """Those that answer."""
    problems: list[Problem] = []


BEHIND_SECONDS = 120
ERASURE_SECONDS = 10
"""A sink that runs applies an erasure within a second or two."""
NEAR_CAP = 0.7
STALLS = ("no_workers", "redis_full", "slow_reader", "unreachable", "behind", "feed_lost", "erasures_pending")
"""The problems that hold a pipeline up. The others are losses, or risks of one."""


def problems(report: Status, snapshots: list["Snapshot"], unreachable: list[str]) -> list[Problem]:
    """Lists what is wrong. `snapshots` are of the partitions that answer, and `unreachable` names the others."""
    found = {}
    if report.backlog and not report.workers:
        found["no_workers"] = f"No worker runs, and the backlog is {report.backlog:,}. Start one: moodwire worker"
    if report.memory.full:
        found["redis_full"] = "Redis is full, so producers wait. Raise its maxmemory, or free some."
    if holders := [group for one in snapshots if (group := one.state.get("results_held_by"))]:
        found["slow_reader"] = slow_reader(holders[0].decode(errors="replace"))
    if unreachable:
        found["unreachable"] = f"No answer for {', '.join(unreachable)}; the counts leave that out. Check the node."
    if not found and report.backlog_seconds > BEHIND_SECONDS:
        found["behind"] = f"Posts have waited for over {BEHIND_SECONDS} s: the workers do not keep up. Start more."
    if lost := [feed for feed in report.feeds if feed.lost]:
        found["feed_lost"] = " ".join(map(_lost_feed, lost))
    if late := [reader for reader in report.readers if reader.erasures_behind_seconds > ERASURE_SECONDS]:
        found["erasures_pending"] = " ".join(map(erasures_pending, late))
    if report.lost:
        found["lost"] = f"{report.lost:,} posts were deleted by another client before a worker finished them."
    if report.wipes:
        found["wiped"] = "Another client deleted this pipeline's keys. They were made again; what they held is lost."
    results, dropped_unread = report.retention["results"], sum(one.numbers["results_unread"] for one in snapshots)
    if dropped_unread and not report.readers and results.bytes > NEAR_CAP * results.cap:
        found["rolling"] = rolling(dropped_unread)
    forgotten_to = max(one.numbers["repeats_capped_to"] for one in snapshots) * 1000
    if forgotten_to > max(snapshots[0].numbers["now"] - report.settings.results_window * 1000, 0):
        found["forgetting"] = (
            f"For lack of memory, `push` no longer knows the posts from before {show_time(forgotten_to)}, and "
            "would count them again. Raise Redis's maxmemory, or --results-cap."
        )
    lead_seconds = max(one.numbers["last_input_ms"] - one.numbers["now"] for one in snapshots) / 1000
    if lead_seconds > CLOCK_SLACK_SECONDS:
        found["future"] = (
            f"An input entry has an id {show_duration(lead_seconds)} in the future, and so do all after "
            "it. Charts, ages and --since are wrong until then. Have producers add entries with the id `*`, check "
            "the server's clock, and start afresh with `moodwire drop` or another --pipeline."
        )
    if report.exists and any(one.partition.info("persistence").get("aof_enabled") == "0" for one in snapshots):
        found["no_aof"] = "Redis keeps no append-only file (AOF), so a restart loses posts. Set: appendonly yes"
    return [Problem(cause, message) for cause, message in found.items()]


def _lost_feed(feed: FeedState) -> str:
    name = f"{feed.feed} at {feed.server}" if feed.server else feed.feed
    if feed.topics:
        name += f" for {', '.join(feed.topics)}"
    return f"The feed {name} is lost. {feed.lost} If it is gone for good: moodwire status --dismiss {feed.feed}"


def erasures_pending(reader: ReaderState) -> str:
    return (
        f"The group {reader.group!r} has had erasures to apply for {show_duration(reader.erasures_behind_seconds)}, so "
        "its copy still holds erased posts. Start that sink. If its database is gone for good: "
        "moodwire tail --group NAME --remove"
    )


def slow_reader(group: str) -> str:
    return (
        f"The group {group!r} has not read its results, which fill their cap, so workers wait. "
        "Start that reader, or remove it: moodwire tail --group NAME --remove"
    )


def rolling(dropped: int) -> str:
    return (
        f"Results are at their cap, so the oldest go unread: {dropped:,} have been dropped. Save them with `moodwire "
        "sink URL`, or raise the cap with Redis's maxmemory or `moodwire init --results-cap SIZE`."
    )
