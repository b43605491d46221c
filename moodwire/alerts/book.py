"""The alerts that are active, and the log of their being raised and cleared."""

import msgspec

from moodwire.store.pipeline import Store
from moodwire.store.rollups import ALL

NAME = "book"
KEPT_EVENTS = 100


class Alert(msgspec.Struct):
    kind: str
    """`mood`, `viral` or `stall`."""
    topic: str
    message: str
    raised: float
    examples: list[str] = []
    usual: float = 0.0
    share: float = 0.0

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.topic}"


class Event(msgspec.Struct):
    number: int
    state: str
    """`raised` or `cleared`."""
    at: float
    alert: Alert


class Book(msgspec.Struct):
    active: dict[str, Alert] = {}
    events: list[Event] = []

    def raise_(self, alert: Alert) -> None:
        self.active[alert.key] = alert
        self._log("raised", alert.raised, alert)

    def clear(self, key: str, now: float) -> None:
        self._log("cleared", now, self.active.pop(key))

    def last_cleared(self, topic: str) -> float:
        """When the topic's mood was last declared calm. For all posts, that of any topic counts."""
        cleared = (event for event in self.events if event.state == "cleared" and event.alert.kind != "stall")
        return max((event.at for event in cleared if topic in (event.alert.topic, ALL)), default=0.0)

    def _log(self, state: str, now: float, alert: Alert) -> None:
        # Numbered by time, so that the numbers still rise after the book has been lost.
        number = max(int(now * 1000), self.events[-1].number + 1 if self.events else 0)
        self.events = [*self.events[1 - KEPT_EVENTS :], Event(number, state, now, alert)]


def parse_book(stored: bytes | None) -> Book | None:
    """None if what is stored is damaged."""
    try:
        return msgspec.json.decode(stored or b"{}", type=Book)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def read_book(store: Store) -> Book:
    return parse_book(store.first.call("HGET", store.first.keys.alerts, NAME)) or Book()
