"""Loading a model file, and refusing one that cannot be trusted."""

import json
import mmap
from functools import cache
from pathlib import Path

import msgspec

from moodwire.errors import ModelError
from moodwire.models import layout
from moodwire.models.choices import NETWORK, SHIPPED
from moodwire.models.kinds import PIPELINES, SCORERS
from moodwire.models.layout import require
from moodwire.models.model import Model
from moodwire.models.seen import Seen
from moodwire.models.text.reader import Reader

CURE = "Copy it again from its source, or make a new one with `moodwire train`."


def load(path: str | Path) -> Model:
    path = Path(path)
    try:
        with path.open("rb") as file:
            data = file.read(1 + len(layout.SIGNATURE))
            if is_signed(data):  # a corpus given by mistake may be huge
                data += file.read()
    except OSError as error:
        raise ModelError(
            f"Cannot read the model {path}: {error.strerror}. Check the path, or make a model with `moodwire train`."
        ) from error
    return from_bytes(data, str(path))


@cache
def _shipped(name: str) -> Model:
    """Maps a shipped model's file, so that a machine's workers share one copy of the network's table in its caches.

    A user's file is read instead, as it might be overwritten while in use.
    """
    with Path(__file__).with_name(f"{name}.model").open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    data = memoryview(mapped)
    model = from_bytes(data, f"The shipped model {name}")
    vars(model)["id"] = layout.content_id(data)  # every command would otherwise write the model again to learn it
    mapped.madvise(mmap.MADV_DONTNEED)  # the parts that were copied need not stay in memory
    return model


def shipped(name: str = "default") -> Model:
    """Loads one of the models in choices.SHIPPED, once."""
    return _shipped(name)


def named(name: str) -> Model:
    """Loads the shipped model or the file of that name."""
    return shipped(name) if name in SHIPPED else load(name)


def shipped_name(model_id: str) -> str | None:
    """Finds the shipped model whose id starts like this. Results name one by its id, like any other."""
    return next((name for name in SHIPPED if shipped(name).id.startswith(model_id.lower())), None)


def from_bytes(data: bytes | memoryview, name: str = "The model") -> Model:
    """Loads a model from its file's bytes. `name` is what an error calls them."""
    content = unseal(data, name)
    try:
        stored = msgspec.msgpack.decode(content, type=layout.Content)
        json.dumps(stored.provenance, allow_nan=False)
        require(stored.algorithm in SCORERS, f"there is no algorithm {stored.algorithm!r}")
        require(stored.recipe in PIPELINES, f"there is no recipe {stored.recipe!r}")
        pipeline = layout.decode(stored.text, Reader if stored.algorithm == NETWORK else PIPELINES[stored.recipe])
        scorer = layout.decode(stored.scorer, SCORERS[stored.algorithm])
        seen = Seen(layout.view(stored.seen).copy())
        return Model(stored.algorithm, stored.labels, stored.languages, pipeline, scorer, stored.provenance, seen)
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ModelError(f"{name} is inconsistent: {error}. {CURE}") from error


def is_signed(data: bytes | memoryview) -> bool:
    return data[1 : 1 + len(layout.SIGNATURE)] == layout.SIGNATURE


def unseal(data: bytes | memoryview, name: str) -> memoryview:
    """Checks a file's signature, version and checksum, and gives its content."""
    if not is_signed(data):
        fault = "is not a moodwire model" if data else "is empty"
        raise ModelError(f"{name} {fault}. Give a file that `moodwire train` wrote.")
    try:
        version = msgspec.msgpack.decode(data, type=layout.Header).version
        if version > layout.VERSION:
            raise ModelError(
                f"{name} has format version {version}, and this moodwire reads up to version {layout.VERSION}. "
                "Upgrade moodwire, or train the model again with this one."
            )
        envelope = msgspec.msgpack.decode(data, type=layout.Envelope)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise ModelError(f"{name} is truncated or damaged. {CURE}") from error
    if version < 1 or layout.checksum(envelope.content) != envelope.checksum:
        raise ModelError(f"{name} is damaged: its checksum or version does not match. {CURE}")
    return envelope.content
