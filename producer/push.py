"""Pushing a command's sources: the files in turn, and the feeds all at once."""

import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial

from moodwire.producer.inputs import Inputs
from moodwire.producer.locations import can_be_read_again
from moodwire.producer.publish.files import push_file
from moodwire.producer.publish.known_files import SourceFile
from moodwire.producer.publish.positions import RewindError
from moodwire.producer.publish.publisher import Counts, Publisher, PushSettings
from moodwire.producer.sources import listen
from moodwire.store.pushes import Input
from moodwire.store.store import Store
from moodwire.threads import together


class Pushing:
    def __init__(self, store: Store, inputs: Inputs, settings: PushSettings, plain: bool | None = None) -> None:
        """With `plain` None, files go packed and feeds plain."""
        self._inputs = inputs
        self._started = time.monotonic()
        never = threading.Event()  # any moment is safe to stop at, so a signal simply interrupts
        self._files = Publisher(Input(store), replace(settings, plain=bool(plain)), never)
        self._feeds = {}
        if inputs.feeds:
            from moodwire.producer.publish.feeds import FeedPublisher

            for_feeds = replace(settings, plain=plain is not False)
            self._feeds = {
                feed: FeedPublisher(store, for_feeds, listen(feed, inputs.options, inputs.tally))
                for feed in inputs.feeds
            }

    @property
    def pushed(self) -> int:
        return sum(counts.pushed for counts in self._counts())

    @property
    def already(self) -> int:
        return sum(counts.repeats for counts in self._counts())

    @property
    def forgotten(self) -> int:
        return sum(counts.refused for counts in self._counts())

    @property
    def erased(self) -> int:
        """Posts that the feeds' deletes and edits have removed."""
        return sum(feed.erased for feed in self._feeds.values())

    @property
    def share(self) -> float | None:
        return None if self._feeds else self._inputs.share_done(self.pushed + self.already)

    def run(self) -> None:
        """Returns when every source has ended, and raises as soon as one fails."""
        if not self._feeds:
            return self._push_files()
        try:
            together([self._push_files, *(feed.run for feed in self._feeds.values())])
        finally:
            self.close()

    def close(self) -> None:
        """Stops the feeds, and keeps what they have received. Any thread may call it."""
        with ExitStack() as closing:
            for feed in self._feeds.values():
                feed.hang_up()
                closing.callback(feed.close)

    def summary(self) -> str:
        before = f" Left out {self.already:,} that the pipeline has had already." if self.already else ""
        cure = " To repeat them, add --again." if self._files.counts.repeats else ""
        forgotten = f" Left out {self.forgotten:,} that `forget` has erased." if self.forgotten else ""
        erased = f" Erased {self.erased:,} that were deleted or edited." if self.erased else ""
        took = time.monotonic() - self._started
        return f"Pushed {self.pushed:,} posts in {took:.1f} s.{before}{cure}{forgotten}{erased}"

    def how_far(self) -> str:
        before = f", with {self.already:,} that the pipeline had before" if self.already else ""
        return f"Stopped after pushing {self.pushed:,} posts{before}."

    def _counts(self) -> list[Counts]:
        return [self._files.counts, *(feed.counts for feed in self._feeds.values())]

    def _push_files(self) -> None:
        for source in self._inputs.sources:
            if source in self._feeds:
                continue
            read = partial(self._inputs.read, source, needs_dates=True)
            if can_be_read_again(source):
                push_file(self._files, SourceFile(source, self._inputs.options), read)
            else:
                self._files.push(read())


def push_demo(store: Store) -> None:
    """Never returns."""
    from moodwire.producer.demo import flow
    from moodwire.store.status import Snapshot

    publisher = Publisher(Input(store), PushSettings(), threading.Event())
    while True:
        with suppress(RewindError):  # made-up posts are no loss
            publisher.push(flow(quiet_since=Snapshot(store.first).numbers["committed_at"] / 1000))
