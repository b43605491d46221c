"""The models stored in Redis, and which of them is live. It keeps their files' bytes, and never loads one."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec

from moodwire.errors import ModelError
from moodwire.store.records import Records
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import show_time

log = logging.getLogger("moodwire")

KEEP_MODELS = 20
KEEP_BYTES = 512 << 20
SHARE_OF_MAXMEMORY = 0.15
REFUSALS = {
    b"missing": "That model is no longer in the registry. Add it again: moodwire model add FILE",
    b"overtaken": "Another model went live meanwhile. See `moodwire model list`, and try again.",
}


@script("registry.lua", effect="grows")
def store_model(first: Partition, data: bytes, /, *, id: str, about: str, keep: int, cap: float) -> list[bytes]:
    """Stores a model, and returns the oldest ones that it dropped. The live one and the one before it always stay."""


@script("registry.lua")
def move_live(first: Partition, /, *, id: str, expected: str | None, back: bool, keep: int) -> bytes | None:
    """Makes a model live, and with `back` forgets the one that was. Returns None, or a key of REFUSALS."""


class Registry:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._first = store.first
        self._key = store.first.keys.registry

    def add(self, model_id: str, data: bytes, about: Mapping[str, Any]) -> None:
        self._store.set_up()
        if self._first.call("HGET", self._key, f"model:{model_id}") == data:  # a full Redis would refuse it again
            return
        cap = int(self._first.info("memory").get("maxmemory", 0)) * SHARE_OF_MAXMEMORY or KEEP_BYTES
        described = msgspec.json.encode({**about, "bytes": len(data)}).decode()
        dropped = store_model(self._first, data, id=model_id, about=described, keep=KEEP_MODELS, cap=cap)
        for old in dropped:
            log.info("Dropped the old model %s from the registry.", old.decode(), extra={"event": "model_dropped"})

    def promote(self, model_id: str, instead_of: str | None = None) -> None:
        """Makes a stored model live; with `instead_of` ("" for none), only if that one still is."""
        self._move(model_id, instead_of)

    def roll_back(self, live: str, to: str) -> None:
        self._move(to, live, back=True)

    def live(self) -> str | None:
        return next(reversed(self.history()), None)

    def history(self) -> list[str]:
        return msgspec.json.decode(self._first.call("HGET", self._key, "history") or b"[]", type=list[str])

    def models(self) -> list[dict[str, Any]]:
        """What is known of each stored model, oldest first."""
        live, abouts = self.live(), [f"about:{model_id}" for model_id in self._ids()]
        records = zip(abouts, Records(self._first, self._key).get(*abouts) if abouts else (), strict=True)
        stored = sorted((record.at_ms, name.removeprefix("about:"), record.value) for name, record in records if record)
        return [
            {"id": model_id, "live": model_id == live, "added": show_time(added)} | msgspec.json.decode(about)
            for added, model_id, about in stored
        ]

    def find(self, prefix: str) -> str:
        matches = sorted(model_id for model_id in self._ids() if model_id.startswith(prefix.lower()))
        if len(matches) > 1:
            raise ModelError(f"{prefix} could be any of {', '.join(matches)}. Give more of the id.")
        if not matches:
            raise ModelError(f"{prefix} is neither a file nor a model in the registry. See: moodwire model list")
        return matches[0]

    def fetch(self, model_id: str) -> bytes:
        data: bytes | None = self._first.call("HGET", self._key, f"model:{model_id}")
        if data is None:
            raise ModelError(REFUSALS[b"missing"])
        return data

    def _ids(self) -> list[str]:
        fields = map(bytes.decode, self._first.call("HKEYS", self._key))
        return [field.removeprefix("about:") for field in fields if field.startswith("about:")]

    def _move(self, model_id: str, expected: str | None, back: bool = False) -> None:
        if refusal := move_live(self._first, id=model_id, expected=expected, back=back, keep=KEEP_MODELS):
            raise ModelError(REFUSALS[refusal])
