"""The alerts that are active, and the log of their being raised, changed and cleared."""

import math
import time

import msgspec

from moodwire.store.pipeline import Store
from moodwire.store.rollups import ALL

NAME = "book"
KEPT_EVENTS = 100
STALL = "stall:"
"""The key of the one alert of its kind."""
ASSUMED_LEAD_SECONDS = 900
"""Release 0.1.0 did not note when a turn began."""


class Alert(msgspec.Struct):
    kind: str
    """`mood`, `viral` or `stall`."""
    topic: str
    message: str
    raised: float
    examples: list[str] = []
    """Empty once stored: examples.py keeps the texts where an erasure finds them."""
    usual: float = 0.0
    share: float = 0.0
    began: float | None = None
    """`share` is that of the `posts` from then until the alert was raised."""
    posts: int = 0
    copies: int = 0
    themes: list[str] = []
    causes: list[str] = []
    """Of a stall."""

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.topic}"

    @property
    def start(self) -> float:
        if self.began is not None:
            return self.began
        return self.raised if self.kind == "stall" else (self.raised - ASSUMED_LEAD_SECONDS) // 60 * 60

    def selection(self, cleared: float | None = None) -> dict[str, str]:
        """The dashboard's parameters that show the incident's posts."""
        until = {"to": str(math.ceil(cleared / 60) * 60)} if cleared else {}
        return {"topic": self.topic, "label": "negative", "from": str(int(self.start))} | until


class Event(msgspec.Struct):
    number: int
    state: str
    """`raised`, `changed` or `cleared`."""
    at: float
    alert: Alert


class AlertLog(msgspec.Struct):
    active: dict[str, Alert] = {}
    events: list[Event] = []

    @property
    def alerts(self) -> list[Alert]:
        return [*self.active.values(), *(event.alert for event in self.events)]

    def raise_(self, alert: Alert) -> None:
        self.active[alert.key] = alert
        self._log("raised", alert.raised, alert)

    def change(self, alert: Alert, now: float) -> None:
        self.active[alert.key] = alert
        self._log("changed", now, alert)

    def clear(self, key: str, now: float) -> None:
        self._log("cleared", now, self.active.pop(key))

    def last_cleared(self, topic: str) -> float:
        """When an alert on some of the same posts last cleared. All posts overlap with every topic."""
        cleared = (event for event in self.events if event.state == "cleared" and event.alert.kind != "stall")
        overlapping = (event for event in cleared if topic == event.alert.topic or ALL in (topic, event.alert.topic))
        return max((event.at for event in overlapping), default=0.0)

    def _log(self, state: str, now: float, alert: Alert) -> None:
        # Numbered by time, so that the numbers still rise after the book has been lost.
        number = max(int(now * 1000), self.events[-1].number + 1 if self.events else 0)
        self.events = [*self.events[1 - KEPT_EVENTS :], Event(number, state, now, alert)]


def show_minute(seconds: float) -> str:
    """A message may be read days later and in any zone, so its times have both."""
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def parse_alerts(stored: bytes | None) -> AlertLog | None:
    """None if what is stored is damaged."""
    try:
        return msgspec.json.decode(stored or b"{}", type=AlertLog)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def read_alerts(store: Store) -> AlertLog:
    return parse_alerts(store.first.call("HGET", store.first.keys.alerts, NAME)) or AlertLog()
