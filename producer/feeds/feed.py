"""What every feed is: a connection that gives frames until it breaks, and rules for trying again."""

import random
from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import Any
from urllib.parse import SplitResult, urlsplit

from moodwire.errors import SourceError, UsageError
from moodwire.producer.files.reading import Reading

Frame = bytes | str
"""A payload, or the kind of some event that carries no post."""
TOO_MANY_REQUESTS = 429
LONGEST_PAUSE = 900


class DroppedError(SourceError):
    """The connection ended, and another may work."""

    def __init__(self, cause: str, status: int | None = None, retry_after: str | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after = min(int(retry_after), LONGEST_PAUSE) if retry_after and retry_after.isdecimal() else None


class Feed(ABC):
    stall_seconds: float
    """After so long a silence, the connection is taken to be dead."""
    is_metered = False
    """Whether each post that arrives costs money, so that the limit counts them all, across restarts."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.stall_seconds = reading.options.stall or self.stall_seconds
        self.cursor: dict[str, Any] = {}
        """Where to resume. It is replaced, never changed, as frames go by."""

    @abstractmethod
    def frames(self) -> Generator[Frame, None, None]:
        """One connection's frames. Raises DroppedError if it is worth trying again, and SourceError if not."""

    def pause(self, error: DroppedError, failures: int) -> float:
        """Seconds before the next try, after so many in a row that brought nothing."""
        first = 10.0 if error.status == TOO_MANY_REQUESTS else 0.25 * bool(failures)
        return min(first * 2 ** min(max(failures - 1, 0), 20), 60) * random.uniform(0.5, 1)


def split_url(url: str, schemes: tuple[str, ...]) -> SplitResult:
    """A bare host gets the last of the schemes. Messages never repeat the URL, which may hold a secret."""
    try:
        parts = urlsplit(url if "://" in url else f"{schemes[-1]}://{url}")
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise UsageError(f"--url must be like {schemes[-1]}://HOST.")
