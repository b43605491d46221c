"""A post from a last line that had no line end. It may have been half written, and must then be taken back."""

from typing import Any, Self

from msgspec import Struct

from moodwire.posts import TIME_FIELD, Posts
from moodwire.producer.publish.checkpoints import Checkpoint
from moodwire.producer.publish.repeats import FINGERPRINT
from moodwire.producer.publish.source_file import SourceFile
from moodwire.store.erasure import erase
from moodwire.store.pipeline import Store
from moodwire.wire.deletions import Deletion, text_digest

WORKED_OUT = ("id", "truth", TIME_FIELD)
"""Fields that may be worked out from a cell, so that the half's value need not be the start of the whole's."""


class LastPost(Struct):
    before: list[Checkpoint]
    """Where the push had got to without it."""
    id: str
    entry: str
    """It has an input entry to itself."""
    fingerprint: bytes | None
    cells: dict[str, tuple[int, str]]
    """Each field's length and digest. The values are not kept, because an erasure would not find them here."""

    @classmethod
    def of(cls, post: Posts, before: list[Checkpoint], entry: str) -> Self:
        [row] = post.rows()
        return cls(before, post.columns["id"][0], entry, post.column(FINGERPRINT)[0], _measured(row))

    def is_outgrown_in(self, file: SourceFile) -> bool:
        """Whether the file has the same posts before this one, and more of this one."""
        now = file.post_at(sum(one.position for one in self.before))
        if now is None or _measured(now) == self.cells:
            return False
        starts_alike = all(
            text_digest(str(now.get(name, ""))[:length]) == digest
            for name, (length, digest) in self.cells.items()
            if name not in WORKED_OUT
        )
        return starts_alike and file.starts_with(self.before)

    def take_back(self, store: Store) -> None:
        """Its fingerprint goes too, because the whole post may have the same id, text and date."""
        erase(store, [Deletion(reason="edited", id=self.id, entry=self.entry)])
        if self.fingerprint:
            for partition in store.partitions:
                partition.run("expire_fingerprint", None, self.fingerprint)


def _measured(post: dict[str, Any]) -> dict[str, tuple[int, str]]:
    return {name: (len(str(value)), text_digest(str(value))) for name, value in post.items() if name != FINGERPRINT}
