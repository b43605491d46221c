"""The alerts that are active, and the log of their being raised, changed and cleared."""

import math
import time
from collections.abc import Collection, Mapping

import msgspec
from msgspec.structs import replace

from moodwire.store import quotes
from moodwire.store.quotes import Quote
from moodwire.store.rollups import ALL
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store

LOG_NAME = "book"
LEASE_MS = 15_000
EXAMPLES, THEMES = 3, 5
QUOTES = {"example": EXAMPLES, "theme": THEMES}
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
    """Like `themes`, empty once stored: the texts are kept as quotes, where an erasure finds them."""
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

    @property
    def last_number(self) -> int:
        return self.events[-1].number if self.events else 0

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
        # Numbered by time, so that the numbers still rise after the log has been lost.
        number = max(int(now * 1000), self.last_number + 1)
        self.events = [*self.events[1 - KEPT_EVENTS :], Event(number, state, now, alert)]


def show_minute(seconds: float) -> str:
    """Writes a time with its date and zone, because a message may be read days later and anywhere."""
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def parse_alerts(stored: bytes | None) -> AlertLog | None:
    """Decodes the log, or returns None if it is damaged."""
    try:
        return msgspec.json.decode(stored or b"{}", type=AlertLog)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def read_alerts(store: Store) -> AlertLog:
    return parse_alerts(store.first.call("HGET", store.first.keys.alerts, LOG_NAME)) or AlertLog()


@script("alerts.lua", repair=False)
def renew_lease(partition: Partition, /, *, name: str, owner: str, ms: int) -> bytes | None:
    """Takes or renews the lease on a JSON document, and returns the document. None if another owner holds it."""


@script("quotes.lua", "alerts.lua", repair=False)
def write_document(
    partition: Partition,
    /,
    *,
    name: str,
    owner: str | None,
    ms: int,
    value: str,
    kept: dict[str, str],
    dropped: list[str],
) -> bool:
    """Stores a document, and stores and drops quotes with it. With an `owner`, it first renews the lease."""


def save(
    store: Store,
    name: str,
    owner: str | None,
    value: object,
    kept: Mapping[str, Quote] = {},
    drop: Collection[str] = (),
) -> bool:
    """Stores a document as JSON, unless another owner holds its lease."""
    document, encoded = msgspec.json.encode(value).decode(), quotes.as_documents(kept)
    return write_document(
        store.first, name=name, owner=owner, ms=LEASE_MS, value=document, kept=encoded, dropped=list(drop)
    )


def save_alerts(store: Store, log: AlertLog, owner: str | None, sources: Mapping[str, Quote]) -> bool:
    """Stores the log. Its examples and themes leave it, and each becomes a quote of the post that `sources` gives."""
    kept: dict[str, Quote] = {}
    spent = _quoted_in(read_alerts(store)) - _quoted_in(log)
    for alert in log.alerts:
        for kind, texts in zip(QUOTES, (alert.examples, alert.themes), strict=True):
            named = zip(_quote_names(alert, kind), texts, strict=False)
            kept |= {name: sources.get(text) or Quote(text=text) for name, text in named}
        alert.examples, alert.themes = [], []
    return save(store, LOG_NAME, owner, log, kept, spent)


def with_texts(store: Store, alert: Alert) -> Alert:
    """Returns the alert with those of its examples and themes that have not been erased."""
    examples, themes = (
        [quote.text for quote in quotes.fetch(store, _quote_names(alert, kind), Quote) if quote] for kind in QUOTES
    )
    return replace(alert, examples=examples, themes=themes)


def _quoted_in(log: AlertLog) -> set[str]:
    """Lists the names that the log's quotes can have."""
    return {name for alert in log.alerts for kind in QUOTES for name in _quote_names(alert, kind)}


def _quote_names(alert: Alert, kind: str) -> list[str]:
    count = 0 if alert.kind == "stall" else QUOTES[kind]
    return [f"{kind}:{int(1000 * alert.raised)}:{alert.key}:{number}" for number in range(count)]
