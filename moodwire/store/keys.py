"""The names of a pipeline's keys."""

import re
from typing import NamedTuple, Self

from moodwire.errors import UsageError

GROUP = "workers"
PIPELINES = "moodwire:pipelines"
"""The one key that belongs to no pipeline: a hash of each one's tags, by which they share the server's memory."""


class PartitionKeys(NamedTuple):
    """One partition's keys. They share a hash tag, and `lua/common.lua` names them in this order."""

    tweets: str
    results: str
    dead: str
    state: str
    checkpoints: str
    seen: str
    suspects: str
    packs: str
    done: str
    tweets_ledger: str
    results_ledger: str
    dead_ledger: str
    rollups: str
    buckets: str
    repeats: str
    directory: str
    erased: str
    # Of these, only the first partition's are used: they describe the whole pipeline.
    settings: str
    workers: str
    registry: str
    alerts: str
    quotes: str
    feeds: str
    removals: str
    deletions: str

    @classmethod
    def tagged(cls, tag: str) -> Self:
        return cls(*(f"moodwire:{{{tag}}}:{name}" for name in cls._fields))


def check_pipeline_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise UsageError(
            f"{name!r} cannot name a pipeline. Use up to 64 letters, digits, dots, dashes and underscores."
        )
    return name
