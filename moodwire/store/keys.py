"""The names and types of a pipeline's keys. docs/architecture.md says what each one guarantees."""

from typing import Annotated, NamedTuple, Self, get_args

GROUP = "workers"
PIPELINES = "moodwire:pipelines"
"""The one key that belongs to no pipeline: a hash of each one's tags, by which they share the server's memory."""

Stream = Annotated[str, "stream"]
Hash = Annotated[str, "hash"]
Set = Annotated[str, "set"]
SortedSet = Annotated[str, "zset"]
Bitmap = Annotated[str, "string"]


class PartitionKeys(NamedTuple):
    """One partition's keys. They share a hash tag, and every script has each as a variable of the same name."""

    tweets: Stream
    results: Stream
    dead: Stream
    state: Hash
    checkpoints: Hash
    seen: SortedSet
    suspects: Hash
    packs: Stream
    done: Stream
    tweets_ledger: Stream
    results_ledger: Stream
    dead_ledger: Stream
    rollups: Hash
    buckets: SortedSet
    fingerprints: Set
    fingerprint_log: Stream
    directory: Stream
    erased: Stream
    uncounted: SortedSet
    # Of these, only the first partition's are used: they describe the whole pipeline.
    settings: Hash
    workers: Hash
    registry: Hash
    alerts: Hash
    quotes: Hash
    feeds: Hash
    removals: Stream
    deletions: Stream
    copied: Bitmap

    @classmethod
    def tagged(cls, tag: str) -> Self:
        return cls(*(f"moodwire:{{{tag}}}:{name}" for name in cls._fields))


KEY_TYPES: dict[str, str] = {name: get_args(kind)[1] for name, kind in PartitionKeys.__annotations__.items()}
"""Each key's type, as Redis's TYPE command names it."""
