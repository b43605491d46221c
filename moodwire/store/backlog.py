"""Waiting until the posts of a window have their results, so that a part is not taken for the whole."""

import logging
import time

from moodwire.connection.server import as_dict
from moodwire.errors import IncompleteError
from moodwire.store.keys import GROUP
from moodwire.store.log import Log
from moodwire.store.pipeline import Partition, Store
from moodwire.store.problems import STALLS
from moodwire.store.state import Status
from moodwire.store.status import status
from moodwire.store.window import Window
from moodwire.times import FIRST_ID, LAST_ID, Id, id_after, parse_id, show_id

log = logging.getLogger("moodwire")

LOOK_SECONDS = 0.1
QUIET_SECONDS = 1.0
START_SECONDS = 10.0
"""How long posts may wait for a first worker, which may be starting."""
STUCK_SECONDS = 45.0
"""How long living workers may finish nothing. It is past the default claim time, which a dead worker's posts wait."""


def await_backlog(store: Store, window: Window, for_ever: bool = False) -> str | None:
    """Waits for the posts now in the window. If they stop moving it raises, or for a partial window says so."""
    ends = {one: min(Log(one, "tweets").last_id(), window.until or LAST_ID) for one in store.partitions}
    started = moved_at = time.monotonic()
    finished, is_announced = None, False
    while any(_has_unfinished(partition, window.since, end) for partition, end in ends.items()):
        report, now = status(store), time.monotonic()
        if finished not in (None, report.processed + report.dead_total):
            moved_at = now
        finished = report.processed + report.dead_total
        if not for_ever and _has_stalled(report, now - moved_at):
            return _give_up(report, window)
        if not is_announced and now - started > QUIET_SECONDS:
            log.info("Waiting for workers to label %s posts.", f"{report.backlog:,}", extra={"event": "waiting"})
            is_announced = True
        time.sleep(LOOK_SECONDS)
    return None


def _has_unfinished(partition: Partition, since: Id, end: Id) -> bool:
    if end < since or end == FIRST_ID:
        return False
    tweets = Log(partition, "tweets")
    groups = (as_dict(flat) for flat in partition.call("XINFO", "GROUPS", tweets.key))
    delivered = next((group["last-delivered-id"] for group in groups if group["name"] == GROUP.encode()), None)
    if delivered is None:  # no worker has ever run
        return bool(tweets.first_id(since, end))
    is_unread = tweets.first_id(max(since, id_after(parse_id(delivered))), end)
    return bool(is_unread or partition.call("XPENDING", tweets.key, GROUP, show_id(since), show_id(end), 1))


def _has_stalled(report: Status, still_seconds: float) -> bool:
    if not report.workers:
        return max(still_seconds, report.backlog_seconds) > START_SECONDS
    is_held = any(problem.cause == "slow_reader" for problem in report.problems)
    return still_seconds > (START_SECONDS if is_held else STUCK_SECONDS)


def _give_up(report: Status, window: Window) -> str:
    causes = [problem.message for problem in report.problems if problem.cause in STALLS]
    said = f"{report.backlog:,} posts are not labelled yet, and the pipeline is not moving."
    if not window.partial:
        cure = "(Add --wait to wait for them, or --partial to take the results that are there.)"
        raise IncompleteError(" ".join([said, *causes, cure]))
    return f"{said} They are left out."
