"""Events that a feed could not put in Redis before it was stopped, kept in files for its next start."""

import hashlib
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec

from moodwire.connection.local_socket import data_folder
from moodwire.errors import SourceError
from moodwire.files import replacing
from moodwire.producer.feeds.events import Event
from moodwire.store.pipeline import Store


class Unsent(msgspec.Struct, kw_only=True):
    v: Literal[1] = 1
    events: list[Event]
    received: int


class UnsentFiles:
    def __init__(self, store: Store, feed: str) -> None:
        address = store.server.address.shown
        server = "" if address.startswith("unix:") else address  # the socket of `up` may move between runs
        self._folder = data_folder() / "unsent"
        self._prefix = f"{feed}-{store.name}-{hashlib.sha256(server.encode()).hexdigest()[:12]}"

    def save(self, unsent: Unsent) -> Path:
        """Only this user can read the file, and it is there whole or not at all."""
        data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        path = self._folder / f"{self._prefix}-{time.time_ns()}.json"
        with replacing(path) as file:
            file.write(msgspec.json.encode(unsent))
        return path

    def take(self) -> Iterator[Unsent]:
        """The oldest first. Each file is deleted when the next is asked for."""
        for path in sorted(self._folder.glob(f"{self._prefix}-*.json")):
            try:
                unsent = msgspec.json.decode(path.read_bytes(), type=Unsent)
            except msgspec.DecodeError as error:
                raise SourceError(f"{path} is damaged or from a later moodwire ({error}). Move it away.") from error
            yield unsent
            path.unlink(missing_ok=True)
