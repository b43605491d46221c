"""One pipeline as the dashboard shows it: what is wrong, its alerts and models, and the cache of its results."""

import re
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from moodwire.connection.server import as_dict
from moodwire.dashboard.cache import ResultCache
from moodwire.errors import MoodwireError
from moodwire.lookup import find_model
from moodwire.models.classifier import Classifier
from moodwire.models.explain import leading_words
from moodwire.store import results, topics
from moodwire.store.alerts import Alert, read_alerts, with_texts
from moodwire.store.health import STALLS, Status
from moodwire.store.log import Log
from moodwire.store.registry import Registry
from moodwire.store.rollups import busiest_totals
from moodwire.store.status import status
from moodwire.store.store import Partition, Store

WORDS_SHOWN = 4
LONGEST_START_SECONDS = 300

TITLES = {
    "no_workers": "No worker is running",
    "redis_full": "Redis is full",
    "slow_reader": "A reader holds the workers up",
    "unreachable": "A Redis node does not answer",
    "behind": "The workers are behind",
    "feed_lost": "A feed is lost",
    "erasures_pending": "A sink has not applied erasures",
    "rolling": "Results are rolling at the cap",
    "forgetting": "Repeats may be counted again",
    "future": "An entry is stamped in the future",
    "no_aof": "A restart of Redis would lose posts",
    "lost": "Posts were deleted",
    "wiped": "The pipeline's keys were deleted",
}
RISKS = ("no_aof", "forgetting")
"""Nothing has gone wrong yet, so these are shown calmly."""
REASONS_SHOWN, LONGEST_REASON = 3, 160
PAST_ALERTS_SHOWN = 20


class Trouble(Struct):
    cause: str
    title: str
    message: str
    is_stall: bool = False
    is_urgent: bool = True
    details: list[str] = []


class ShownAlert(Alert, kw_only=True):
    cleared: float | None
    link: dict[str, str]
    """The page's parameters that show its posts."""


class Overview(Struct):
    pipelines: list[str]
    status: Status
    totals: dict[str, dict[str, int]]
    classes: list[str]
    """The labels that a person can give."""
    tracked: list[topics.Topic]
    starting: bool
    trouble: list[Trouble]
    alerts: list[ShownAlert]
    cleared: list[ShownAlert]


def newest_classes(partitions: list[Partition]) -> tuple[str, ...]:
    """Gives the labels of the model that made the newest result, in the first of these partitions that has any."""
    for log in (Log(partition, "results") for partition in partitions):
        for batch in results.decode(log.page(log.last_id()), None):
            return batch.predictions.classes
    return ()


def _problems(report: Status, starting: bool) -> list[Trouble]:
    """Lists what is wrong. While `up` is starting its workers, their absence is no trouble."""
    found = [
        Trouble(cause, TITLES.get(cause, "The pipeline needs attention"), message, cause in STALLS, cause not in RISKS)
        for cause, message in map(astuple, report.problems)
        if not (starting and cause in ("no_workers", "behind"))
    ]
    if not (starting or report.workers or report.backlog):
        idle = "Nothing waits now, but new posts would. Start one: moodwire worker"
        found.append(Trouble("idle", TITLES["no_workers"], idle, is_urgent=False))
    return found


@lru_cache(maxsize=4)
def _dead_letters(count: int, ever: int, partitions: tuple[Partition, ...]) -> Trouble:
    """Sums up the latest dead letters. They are read again when their `count` or their number `ever` changes."""
    reasons = Counter[str]()
    for partition in partitions:
        for _, fields in Log(partition, "dead").page(backward=True):
            reasons[as_dict(fields).get("reason", b"").decode(errors="replace")[:LONGEST_REASON]] += 1
    among = "" if reasons.total() == count else f" of the latest {reasons.total():,}"
    details = [f"{reason} ({times:,}{among})" for reason, times in reasons.most_common(REASONS_SHOWN)]
    title = f"{count:,} {'post' if count == 1 else 'posts'} could not be labelled"
    cure = "Such posts are kept as dead letters, which you can retry or purge. To see them: moodwire dead list"
    return Trouble("dead_letters", title, cure, details=details)


def _shown(alert: Alert, cleared: float | None = None) -> ShownAlert:
    """Prepares an alert. A stall that is over is told by its causes' titles, as its message speaks of the present."""
    causes = ". ".join(TITLES.get(cause, cause) for cause in alert.causes)
    alert = replace(alert, began=alert.start, message=f"{causes}." if cleared and causes else alert.message)
    return ShownAlert(**asdict(alert), cleared=cleared, link=alert.selection(cleared))


class View:
    def __init__(self, store: Store, pinned: Classifier | None = None, starts_workers: bool = False) -> None:
        """`pinned` is the model that the workers were given, if they do not follow the registry."""
        self.store, self.cache = store, ResultCache(store)
        self._pinned = pinned
        self._starting_until = time.monotonic() + LONGEST_START_SECONDS if starts_workers else 0.0
        self._model: Callable[[str], Classifier] = lru_cache(maxsize=3)(lambda name: find_model(name, lambda: store))

    def overview(self, pipelines: list[str]) -> Overview:
        if (report := status(self.store)).workers:
            self._starting_until = 0.0
        starting = time.monotonic() < self._starting_until
        log, partitions, trouble = read_alerts(self.store), self.store.reachable(), _problems(report, starting)
        if report.dead:
            trouble.append(_dead_letters(report.dead, report.dead_total, tuple(partitions)))
        cleared = [event for event in log.events if event.state == "cleared"][::-1][:PAST_ALERTS_SHOWN]
        return Overview(
            pipelines=pipelines,
            status=report,
            totals=busiest_totals(partitions),
            classes=list(newest_classes(partitions)),
            tracked=topics.tracked(self.store),
            starting=starting,
            trouble=trouble,
            alerts=[_shown(with_texts(self.store, alert)) for alert in log.active.values()],
            cleared=[_shown(event.alert, event.at) for event in cleared],
        )

    def live_model(self) -> Classifier:
        return self._pinned or self._model(Registry(self.store).live() or "default")

    def explain(self, model_id: str, text: str) -> list[str]:
        """Gives the words that spoke for a text's label, if the model that gave it can still be had."""
        if self._pinned and self._pinned.id == model_id:
            return leading_words(self._pinned, text, WORDS_SHOWN)
        # Only an id is looked up. Any other name would open a file, or load a Hugging Face model.
        if re.fullmatch("[0-9a-f]+", model_id):
            with suppress(MoodwireError):
                return leading_words(self._model(model_id), text, WORDS_SHOWN)
        return []
