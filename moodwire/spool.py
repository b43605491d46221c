"""Posts kept in a temporary file, to be read more than once in little memory."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import SpooledTemporaryFile

import msgspec

from moodwire.posts import Posts

MEMORY_BYTES = 8 << 20


class Spool(SpooledTemporaryFile[bytes]):
    def __init__(self) -> None:
        super().__init__(MEMORY_BYTES)
        self._ends = [0]
        self.posts = 0
        self.hash = hashlib.sha256()

    def extend(self, batches: Iterable[Posts]) -> None:
        for posts in batches:
            self.seek(self._ends[-1])
            self.hash.update(packed := msgspec.msgpack.encode(posts.columns))
            self._ends.append(self._ends[-1] + self.write(packed))
            self.posts += len(posts)

    def batches(self) -> Iterator[Posts]:
        for start, end in pairwise(self._ends):
            self.seek(start)
            yield Posts(msgspec.msgpack.decode(self.read(end - start)))
