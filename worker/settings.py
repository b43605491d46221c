"""A worker's settings."""

from dataclasses import dataclass

from moodwire.errors import UsageError


@dataclass(frozen=True)
class WorkerSettings:
    drain: bool = False
    """Exit when nothing is unread or pending."""
    plain_results: bool = False
    claim_after: float = 30.0
    """Seconds after which another worker's unfinished entries are taken over."""

    def __post_init__(self) -> None:
        if not 0 < self.claim_after < float("inf"):
            raise UsageError("--claim-after must be a number of seconds above 0.")
