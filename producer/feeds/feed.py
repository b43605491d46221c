"""What every feed has: a connection that gives frames until it breaks, a way to read them, and rules for retrying."""

import logging
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Generator, Mapping
from http import HTTPStatus
from typing import ClassVar, NamedTuple, TypeVar
from urllib.parse import SplitResult, urlsplit

from moodwire.connection.failures import backoff
from moodwire.errors import SourceError, UsageError
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.store.feeds import Cursor
from moodwire.wire.events import Event

log = logging.getLogger("moodwire")

MAX_FRAME_BYTES = 8 << 20
LONGEST_PAUSE = 900

Item = TypeVar("Item")
Topics = Mapping[str, tuple[str, ...]]
"""Each topic's terms."""


class Recent(OrderedDict[str, Item]):
    """A dict that forgets its oldest items."""

    def __init__(self, most: int) -> None:
        super().__init__()
        self._most = most

    def __setitem__(self, key: str, value: Item) -> None:
        super().__setitem__(key, value)
        if len(self) > self._most:
            self.popitem(last=False)


class Frame(NamedTuple):
    data: bytes = b""
    """Empty if the service only shows that the connection is alive."""
    name: str = ""
    """The kind of event, where the protocol gives it apart from the data."""


class DroppedError(SourceError):
    """The connection ended, and another may work."""

    def __init__(self, cause: str, status: int | None = None, retry_after: str | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.retry_after = min(int(retry_after), LONGEST_PAUSE) if retry_after and retry_after.isdecimal() else None


class Feed(ABC):
    name: ClassVar[str]
    stall_seconds: float
    """After so long a silence, the connection is taken to be dead."""
    is_metered = False
    """Whether each post that arrives costs money. The limit then counts them all, across restarts."""
    can_resume = False
    """Whether the service sends again what came after a cursor."""
    server = ""
    """The host, where different hosts of the service carry different posts."""

    def __init__(self, options: SourceOptions, tally: Tally) -> None:
        self.options = options
        self.topics: Topics = options.track
        self.stall_seconds = options.stall or self.stall_seconds
        self.cursor = Cursor()
        self._tally = tally

    @abstractmethod
    def frames(self) -> Generator[Frame, None, None]:
        """One connection's frames. Raises DroppedError if it is worth trying again, and SourceError if not."""

    @abstractmethod
    def read(self, frame: Frame) -> list[Event] | str:
        """The frame's events, or the kind of notice that it is. Moves the cursor. May raise PayloadError."""

    def track(self, topics: Topics) -> None:
        """Changes the topics. Another thread calls this, and the connection stays open."""
        self.topics = topics

    def pause(self, error: DroppedError, failures: int) -> float:
        """Seconds before the next try, after so many connections in a row that brought nothing."""
        if error.status == HTTPStatus.TOO_MANY_REQUESTS:
            return backoff(failures, 10, 60)
        return backoff(failures, 0.25, 60) if failures else 0.0

    def warn(self, message: str, event: str) -> None:
        """Logs it now, and keeps it for the notes of the command's report."""
        log.warning(message, extra={"event": event})
        self._tally.note(message)


def split_url(url: str, schemes: tuple[str, ...]) -> SplitResult:
    """Parses a URL, or a bare host with the last of the schemes. No message repeats it, as it may hold a secret."""
    try:
        parts = urlsplit(url if "://" in url else f"{schemes[-1]}://{url}")
        if parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise UsageError(f"--url must be like {schemes[-1]}://HOST.")
