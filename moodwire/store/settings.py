"""A pipeline's settings, which are stored in Redis so that every process agrees on them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from moodwire.errors import StreamError

FORMAT = 2
"""The version of a pipeline's keys and of its plain entries."""
DAY = 86_400


@dataclass(frozen=True)
class Settings:
    partitions: int = 1
    window: int = 2 * DAY
    """Seconds for which processed input is kept for replay."""
    results_window: int = 30 * DAY
    input_cap: int = 0
    """Bytes, over all partitions. A cap of 0 follows the server's memory."""
    results_cap: int = 0
    dead_cap: int = 0
    plain_results: int = 0
    """1 if every worker writes plain results, whatever the input's form."""
    text_field: str = ""
    """Where other programs' entries have their text or payload, if they have no `text` or `json`."""
    created: int = 0
    """When the keys were made, in milliseconds. It changes only if someone deletes them."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, bytes]) -> Self:
        if int(stored.get("format", FORMAT)) > FORMAT:
            raise StreamError("This pipeline was made by a later moodwire. Upgrade, or choose another --pipeline.")
        numbers = [field.name for field in fields(cls) if field.type is int and field.name in stored]
        return cls(**{name: int(stored[name]) for name in numbers}, text_field=stored.get("text_field", b"").decode())
