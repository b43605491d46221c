"""Batches kept in a temporary file, so that they can be read later, or more than once, in little memory."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from tempfile import SpooledTemporaryFile
from typing import Any, Generic, Self, TypeVar

import msgspec

from moodwire.posts import Posts

Item = TypeVar("Item")

MEMORY_BYTES = 8 << 20
"""A spool that is smaller than this never touches the disk."""


class Spool(Generic[Item]):
    """Holds anything that MessagePack can: bytes, strings, numbers, lists and dicts. A tuple comes back as a list."""

    def __init__(self, memory_bytes: int = MEMORY_BYTES) -> None:
        self._file = SpooledTemporaryFile(memory_bytes)  # noqa: SIM115
        self._ends = [0]

    def append(self, item: Item) -> None:
        self._file.seek(self._ends[-1])
        self._ends.append(self._ends[-1] + self._file.write(msgspec.msgpack.encode(item)))

    def __iter__(self) -> Iterator[Item]:
        return map(msgspec.msgpack.decode, self._packed())

    def digest(self) -> str:
        """A hash of all the items, in order."""
        found = hashlib.sha256()
        for packed in self._packed():
            found.update(packed)
        return found.hexdigest()

    def _packed(self) -> Iterator[bytes]:
        for start, end in pairwise(self._ends):
            self._file.seek(start)
            yield self._file.read(end - start)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()


class PostSpool(Spool[dict[str, list[Any]]]):
    def __init__(self) -> None:
        super().__init__()
        self.posts = 0

    def extend(self, batches: Iterable[Posts]) -> None:
        for posts in batches:
            self.append(posts.columns)
            self.posts += len(posts)

    def batches(self) -> Iterator[Posts]:
        return map(Posts, self)
