"""Brings a pipeline that an earlier release made up to today's format. It happens once, when the pipeline is opened.

Each step is safe to repeat, and to run in two processes at once. The format is raised last, so a migration that was
interrupted starts again. From then on, earlier releases refuse the pipeline.
"""

from collections.abc import Callable
from itertools import islice

import msgspec
import numpy as np

from moodwire.fingerprint import fingerprints
from moodwire.store import alerts
from moodwire.store.feeds import Cursor, FeedReport, reports, save_report
from moodwire.store.fingerprints import note_migration, remember
from moodwire.store.log import Log
from moodwire.store.records import Records
from moodwire.store.store import FORMAT, Store
from moodwire.wire import entries

BUCKETS_A_CALL = 200
RECENT_POSTS = 50_000


def _move_alerts_texts(store: Store) -> None:
    """Moves the examples and themes out of the log of alerts, into quotes that name no post."""
    log = alerts.read_alerts(store)
    if any(alert.examples or alert.themes for alert in log.alerts):
        alerts.save_alerts(store, log, None, {})


def _move_cursors(store: Store) -> None:
    """Moves feeds' cursors out of the checkpoints, where 0.1.0 kept each under a name that ends in its salt."""
    checkpoints = Records(store.first, store.first.keys.checkpoints)
    for name, record in sorted(checkpoints.matching("feed:*").items(), key=lambda item: item[1].at_ms):
        _, feed, *_, salt = name.split(":")
        cursor = msgspec.json.decode(record.value, type=Cursor)
        save_report(store, name, FeedReport(feed=feed, salt=salt, cursor=cursor, state="stopped"))
        checkpoints.put({}, drop=[name])


def _drop_directory(store: Store) -> None:
    """Drops 0.2.0's directory, which lacks some authors. The next erasure rebuilds it."""
    for partition in store.partitions:
        partition.call("HDEL", partition.keys.state, "tweets_listed_to", "results_listed_to", "dead_listed_to")
        partition.call("XTRIM", partition.keys.directory, "MAXLEN", 0)


def _move_fingerprints(store: Store) -> None:
    """Moves fingerprints out of 0.2.0's hash of numbered buckets, where each is followed by its time of adding."""
    record = np.dtype([("fingerprint", ">u8"), ("added_at", "<u4")])
    for partition in store.partitions:
        key = f"{partition.keys.tweets.removesuffix('tweets')}repeats"
        buckets = (bucket for _, bucket in partition.scan(key, "[0-9]*"))
        while some := b"".join(islice(buckets, BUCKETS_A_CALL)):
            records = np.frombuffer(some, record)
            remember(partition, records["fingerprint"][records["added_at"] > 0].astype(np.uint64))
        partition.call("UNLINK", key)
    note_migration(store.first)


def _fingerprint_recent_input(store: Store) -> None:
    """Fingerprints the latest posts, which a feed may deliver again. The old marks of their ids are not read."""
    for partition in store.partitions if any(reports(store)) else ():
        count = 0
        for page in Log(partition, "tweets").backward():
            decoded = entries.decode(page, store.settings.text_field)
            for part in decoded.parts:
                remember(partition, fingerprints(part.posts))
            if (count := count + decoded.inputs) >= RECENT_POSTS:
                break


STEPS: dict[int, list[Callable[[Store], None]]] = {
    2: [_move_alerts_texts, _move_cursors, _drop_directory, _move_fingerprints, _fingerprint_recent_input],
}
"""The steps that lead to each format."""


def migrate(store: Store, stored_format: int) -> None:
    store.set_up()
    for target in range(stored_format + 1, FORMAT + 1):
        for step in STEPS[target]:
            step(store)
        store.set_up(format=target)
