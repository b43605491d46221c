"""The account of a read: what became of every line."""

from bisect import insort
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

KEPT_REJECTIONS = 20


class Rejection(NamedTuple):
    source: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.source}, line {self.line}: {self.reason}"


@dataclass(slots=True)
class Tally:
    """Several sources may share one tally: everything in it adds up."""

    read: int = 0
    filtered: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """Lines that are in order but hold no post, by kind."""
    rejected: int = 0
    rejections: list[Rejection] = field(default_factory=list)
    """The first few of the rejected lines."""
    notes: list[str] = field(default_factory=list)
    bytes_read: int = 0
    bytes_total: int | None = None
    """The size on disk of the files opened so far. A pipe has none."""

    def skip(self, kind: str, count: int = 1) -> None:
        if count:
            self.skipped[kind] += count

    def reject(self, source: str, line: int, reason: str) -> None:
        self.rejected += 1
        # The checks run one after another on a block, so they find its faults out of order.
        start = sum(kept.source != source for kept in self.rejections)
        insort(self.rejections, Rejection(source, line, reason), lo=start)
        del self.rejections[KEPT_REJECTIONS:]

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"skipped": dict(self.skipped), "rejections": [one._asdict() for one in self.rejections]}
