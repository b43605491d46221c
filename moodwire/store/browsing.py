"""Reading a stretch of one partition's results a page at a time, in either direction, and finding a result again."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from moodwire.posts import Posts
from moodwire.results import Predictions, Results
from moodwire.store import results
from moodwire.store.log import Log
from moodwire.store.pipeline import Partition, Store
from moodwire.store.rollups import Stretch
from moodwire.times import LAST_SEQUENCE, Id, id_before, parse_id
from moodwire.wire.plain import Entry


@dataclass(frozen=True)
class Reach:
    """The results of one partition from one stream id to another, both included."""

    store: Store
    number: int
    first: Id
    last: Id

    @property
    def partition(self) -> Partition:
        return self.store.partitions[self.number]

    def forward(self) -> Iterator["Page"]:
        for entries in Log(self.partition, "results").forward(self.first, self.last):
            yield self._page(entries)

    def last_page(self) -> "Page | None":
        entries = Log(self.partition, "results").page(self.first, self.last, backward=True)
        return self._page(entries[::-1]) if entries else None

    def before(self, entry: Id) -> "Reach":
        return Reach(self.store, self.number, self.first, min(self.last, id_before(entry)))

    def share_up_to(self, entry: Id) -> float:
        """About how much of the reach lies at or before an id."""
        return min(max((entry[0] - self.first[0] + 1) / max(self.last[0] - self.first[0] + 1, 1), 0), 1)

    def _page(self, entries: list[Entry]) -> "Page":
        reach = Reach(self.store, self.number, parse_id(entries[0][0]), parse_id(entries[-1][0]))
        return Page(reach, _joined(results.decode(entries, self.partition)))


@dataclass(frozen=True)
class Page:
    reach: Reach
    batches: list[Results]


def _joined(batches: Iterable[Results]) -> list[Results]:
    """One batch for each run from one model. Each batch costs its reader time, and an entry may have few posts."""
    joined = []
    for _, alike in groupby(batches, lambda batch: batch.predictions.model):
        run = list(alike)
        posts, found = Posts.join([one.posts for one in run]), Predictions.join([one.predictions for one in run])
        joined.append(Results(posts, found))
    return joined


def newest_classes(partitions: Iterable[Partition]) -> tuple[str, ...]:
    """The labels of the model that made the newest result, in the first of these partitions that has any."""
    for partition in partitions:
        for batch in results.decode(partition.call("XREVRANGE", partition.keys.results, "+", "-", "COUNT", 1), None):
            return batch.predictions.classes
    return ()


def reaches(store: Store, stretches: Mapping[Partition, Stretch]) -> list[Reach]:
    """The parts of these stretches that are retained now."""
    found = []
    for number, partition in enumerate(store.partitions):
        if partition in stretches:
            first_ms, last_ms = stretches[partition]
            for entry, _ in partition.call("XRANGE", partition.keys.results, first_ms, last_ms, "COUNT", 1):
                last = min(Log(partition, "results").last_id(), (last_ms, LAST_SEQUENCE))
                found.append(Reach(store, number, parse_id(entry), last))
    return found


def is_trimmed(stretches: Mapping[Partition, Stretch]) -> bool:
    """Whether retention has dropped any part of them."""
    for partition, (first_ms, _) in stretches.items():
        cut = partition.call("HGET", partition.keys.state, "results_trimmed_to")
        if cut and parse_id(cut)[0] >= first_ms:
            return True
    return False
