"""The top of the page: what is wrong with the pipeline, and its alerts."""

from collections import Counter

from msgspec.structs import astuple

from moodwire.connection.server import as_dict
from moodwire.dashboard.answers import ShownAlert, Trouble
from moodwire.store.alerts import Alert, with_texts
from moodwire.store.log import Log
from moodwire.store.pipeline import Partition, Store
from moodwire.store.problems import STALLS
from moodwire.store.state import Status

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


def problems(report: Status, starting: bool) -> list[Trouble]:
    """While `up` is starting its workers, their absence is no trouble."""
    found = [
        Trouble(cause, TITLES.get(cause, "The pipeline needs attention"), message, cause in STALLS, cause not in RISKS)
        for cause, message in map(astuple, report.problems)
        if not (starting and cause in ("no_workers", "behind"))
    ]
    if not (starting or report.workers or report.backlog):
        idle = "Nothing waits now, but new posts would. Start one: moodwire worker"
        found.append(Trouble("idle", TITLES["no_workers"], idle, is_urgent=False))
    return found


def dead_letters(count: int, partitions: tuple[Partition, ...]) -> Trouble:
    reasons = Counter[str]()
    for partition in partitions:
        for _, fields in Log(partition, "dead").page(backward=True):
            reasons[as_dict(fields).get("reason", b"").decode(errors="replace")[:LONGEST_REASON]] += 1
    among = "" if reasons.total() == count else f" of the latest {reasons.total():,}"
    details = [f"{reason} ({times:,}{among})" for reason, times in reasons.most_common(REASONS_SHOWN)]
    title = f"{count:,} {'post' if count == 1 else 'posts'} could not be labelled"
    cure = "Such posts are kept as dead letters, which you can retry or purge. To see them: moodwire dead list"
    return Trouble("dead_letters", title, cure, details=details)


def shown_alert(store: Store, alert: Alert, cleared: float | None = None) -> ShownAlert:
    """A stall that is over is told by its causes' titles, as its message speaks of the present."""
    alert = alert if cleared else with_texts(store, alert)
    causes = ". ".join(TITLES.get(cause, cause) for cause in alert.causes)
    return ShownAlert(
        kind=alert.kind,
        topic=alert.topic,
        message=f"{causes}." if cleared and causes else alert.message,
        raised=alert.raised,
        began=alert.start,
        cleared=cleared,
        posts=alert.posts,
        share=alert.share,
        usual=alert.usual,
        copies=alert.copies,
        themes=alert.themes,
        examples=alert.examples,
        selection=alert.selection(cleared),
    )
