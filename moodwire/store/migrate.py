"""Brings a pipeline that an earlier release made up to today's format. It happens once, when the pipeline is opened.

Each step is safe to repeat, and to run in two processes at once. The format is raised last, so a migration that was
interrupted starts again. From then on, earlier releases refuse the pipeline.
"""

from collections.abc import Callable

import msgspec

from moodwire.store import alerts
from moodwire.store.feeds import Cursor, FeedReport, save_report
from moodwire.store.pipeline import Store
from moodwire.store.records import Records
from moodwire.store.settings import FORMAT


def _move_cursors(store: Store) -> None:
    """Release 0.1.0 kept a feed's cursor among the files' checkpoints, under a name that ends in the feed's salt."""
    checkpoints = Records(store.first, store.first.keys.checkpoints)
    for name, record in sorted(checkpoints.matching("feed:*").items(), key=lambda item: item[1].at_ms):
        _, feed, *_, salt = name.split(":")
        cursor = msgspec.json.decode(record.value, type=Cursor)
        save_report(store, name, FeedReport(feed=feed, salt=salt, cursor=cursor, state="stopped"))
        checkpoints.put({}, drop=[name])


def _drop_directory(store: Store) -> None:
    """Release 0.2.0's directory lacks retweeted authors, and those under other names. The next erasure rebuilds it."""
    for partition in store.partitions:
        partition.call("HDEL", partition.keys.state, "tweets_listed_to", "results_listed_to", "dead_listed_to")
        partition.call("XTRIM", partition.keys.directory, "MAXLEN", 0)


STEPS: dict[int, list[Callable[[Store], None]]] = {
    2: [
        alerts.move_texts_to_quotes,
        _move_cursors,
        _drop_directory,
    ],
}
"""The steps that lead to each format."""


def migrate(store: Store, stored_format: int) -> None:
    store.set_up()
    for target in range(stored_format + 1, FORMAT + 1):
        for step in STEPS[target]:
            step(store)
        store.set_up(format=target)
