"""Records: fields of a hash whose values start with the server's time of writing, so that old ones can expire."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

from moodwire.store.scripts import script
from moodwire.store.store import Partition


class Record(NamedTuple):
    at_ms: int
    value: str

    @classmethod
    def parse(cls, stored: bytes) -> Self:
        at, _, value = stored.decode().partition(" ")
        return cls(int(at), value)


@dataclass(frozen=True)
class Records:
    """The records in one of a partition's hashes."""

    partition: Partition
    key: str
    keep_seconds: int | None = None
    """Whenever a record is added, those that have not been written for this long are dropped."""

    def get(self, *names: str) -> list[Record | None]:
        return [stored and Record.parse(stored) for stored in self.partition.call("HMGET", self.key, *names)]

    def matching(self, pattern: str = "?*") -> dict[str, Record]:
        """The records whose names match a glob, in the order of their names."""
        return {name: Record.parse(stored) for name, stored in sorted(self.partition.scan(self.key, pattern))}

    def put(
        self, values: Mapping[str, str], drop: Collection[str] = (), expected: Mapping[str, str | None] | None = None
    ) -> bool:
        """Writes and drops records in one step, but only if each in `expected` has that value (None: is absent)."""
        return put_records(
            self.partition,
            key=self.key,
            values=dict(values),
            drop=list(drop),
            expected={name: False if value is None else value for name, value in (expected or {}).items()},
            keep_ms=self.keep_seconds and self.keep_seconds * 1000,
        )


@script("records.lua")
def put_records(
    partition: Partition,
    /,
    *,
    key: str,
    values: dict[str, str],
    drop: list[str],
    expected: dict[str, str | bool],
    keep_ms: int | None,
) -> bool: ...
