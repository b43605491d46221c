"""How far a source has been pushed. Its posts are dealt to the partitions, and each has a checkpoint of its own."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
from isal.isal_zlib import crc32

from moodwire.posts import Posts
from moodwire.producer.publish.repeats import FINGERPRINT, home_of
from moodwire.store.pipeline import Partition
from moodwire.wire.packed import container_header

DIGESTED = ("id", "text", "truth")
STRIPE_POSTS = 1000


@dataclass(frozen=True)
class Checkpoint:
    """How many of a source's posts a partition has taken, and their digest: a CRC-32 of each DIGESTED column."""

    position: int = 0
    digest: str = "0" * 8 * len(DIGESTED)

    @classmethod
    def parse(cls, stored: bytes | None) -> Self:
        _, position, digest, *_ = (stored or b"0 0 -").decode().split()
        return cls(int(position), digest) if int(position) else cls()

    @classmethod
    def read(cls, partition: Partition, name: str) -> Self:
        return cls.parse(partition.call("HGET", partition.keys.checkpoints, name))

    def after(self, posts: Posts) -> Self:
        """The digest does not depend on how the posts are cut into batches."""
        sums = []
        for number, name in enumerate(DIGESTED):
            column = msgspec.msgpack.encode(posts.column(name))
            cells = memoryview(column)[container_header(column)[1] :]
            sums.append(crc32(cells, int(self.digest[8 * number : 8 * number + 8], 16)))
        return type(self)(self.position + len(posts), "".join(f"{part:08x}" for part in sums))


class Dealer:
    """Gives each post of a source its partition, the same on every run.

    A post with a fingerprint goes to the home of its id. The others go in stripes, in turn.
    """

    def __init__(self, partitions: int, turn: int = 0) -> None:
        self._partitions = partitions
        self._turn = turn
        self._dealt = 0

    def deal(self, posts: Posts) -> Iterator[tuple[int, Posts]]:
        if self._partitions == 1:
            yield 0, posts
            return
        if not self._dealt:  # so that small files do not all go to the first partition
            self._turn += crc32(posts.texts[0].encode())
        rows = defaultdict(list)
        for row, (post_id, fingerprint) in enumerate(zip(posts.column("id"), posts.column(FINGERPRINT), strict=True)):
            if fingerprint:
                rows[home_of(post_id, self._partitions)].append(row)
            else:
                rows[(self._turn + self._dealt // STRIPE_POSTS) % self._partitions].append(row)
            self._dealt += 1
        for number, own in rows.items():
            yield number, posts.take(own)


def measure(batches: Iterable[Posts], limits: Sequence[int]) -> list[Checkpoint]:
    """The checkpoints that pushing these posts would leave, taking no more than `limits` for each partition."""
    dealer, reached = Dealer(len(limits)), [Checkpoint()] * len(limits)
    for posts in filter(None, batches):
        for number, own in dealer.deal(posts):
            reached[number] = reached[number].after(own[: limits[number] - reached[number].position])
        if [one.position for one in reached] == list(limits):
            break
    return reached
