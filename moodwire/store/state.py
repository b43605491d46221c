"""What `status` reports. Its JSON has these fields, and every count is in posts."""

from msgspec import Struct

from moodwire.store.settings import Settings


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
