"""Files of the events that a feed could not put in Redis before it was stopped, kept for its next start."""

import hashlib
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec.structs import replace

from moodwire.connection.local_socket import data_folder
from moodwire.errors import SourceError
from moodwire.files import replacing
from moodwire.posts import Posts
from moodwire.store.store import Store
from moodwire.wire.events import Event


class Unsent(msgspec.Struct, kw_only=True):
    v: Literal[1] = 1
    events: list[Event]
    received: int


def save(store: Store, feed: str, unsent: Unsent) -> Path:
    """Writes a new file, which only this user can read."""
    data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    _folder().mkdir(mode=0o700, exist_ok=True)
    path = _folder() / f"{feed}-{_pipeline(store)}-{time.time_ns()}.json"
    _write(path, unsent)
    return path


def take(store: Store, feed: str) -> Iterator[Unsent]:
    """What a feed has saved, the oldest first. Each file is deleted when the next is asked for."""
    for path in _paths(store, feed):
        yield _read(path)
        path.unlink(missing_ok=True)


def purge(store: Store, is_gone: Callable[[Posts], set[int]], dry_run: bool = False) -> Posts:
    """Takes the posts whose rows `is_gone` names out of this machine's files, and returns them."""
    purged = []
    for path in _paths(store, "*"):
        unsent = _read(path)
        places = [place for place, event in enumerate(unsent.events) if event.post]
        posts = Posts.from_rows([event.post for event in unsent.events if event.post])
        rows = sorted(is_gone(posts))
        purged.append(posts.take(rows))
        if rows and not dry_run:
            for row in rows:  # an edit still removes the earlier version
                unsent.events[places[row]].post = None
            _write(path, replace(unsent, events=[event for event in unsent.events if event.post or event.removes]))
    return Posts.join(purged)


def _folder() -> Path:
    return data_folder() / "unsent"


def _pipeline(store: Store) -> str:
    """The part of a file's name that says which pipeline, on which server, it is for."""
    address = store.server.address.shown
    server = "" if address.startswith("unix:") else address  # the socket of `up` may move between runs
    return f"{store.name}-{hashlib.sha256(server.encode()).hexdigest()[:12]}"


def _paths(store: Store, feed: str) -> list[Path]:
    found = _folder().glob(f"{feed}-{_pipeline(store)}-*.json")
    return sorted(path for path in found if path.name.partition("-")[2].startswith(_pipeline(store)))


def _read(path: Path) -> Unsent:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Unsent)
    except msgspec.DecodeError as error:
        raise SourceError(f"{path} is damaged or from a later moodwire ({error}). Move it away.") from error


def _write(path: Path, unsent: Unsent) -> None:
    with replacing(path) as file:
        file.write(msgspec.json.encode(unsent))
