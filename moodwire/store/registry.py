"""The models stored in Redis, and which of them is live. It keeps their files' bytes, and never loads one."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec

from moodwire.errors import ModelError
from moodwire.store.pipeline import Store
from moodwire.times import show_time

log = logging.getLogger("moodwire")

KEEP_MODELS = 20
KEEP_BYTES = 512 << 20
SHARE_OF_MAXMEMORY = 0.15
REFUSALS = {
    b"missing": "That model is no longer in the registry. Add it again: moodwire model add FILE",
    b"overtaken": "Another model went live meanwhile. See `moodwire model list`, and try again.",
}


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
        dropped = self._first.run("store", {"id": model_id, "about": described, "keep": KEEP_MODELS, "cap": cap}, data)
        for old in dropped:
            log.info("Dropped the old model %s from the registry.", old.decode(), extra={"event": "model_dropped"})

    def promote(self, model_id: str, instead_of: str | None = None) -> None:
        """Make a stored model live; with `instead_of` ("" for none), only if that one still is."""
        self._move({"id": model_id, "expected": instead_of})

    def roll_back(self, live: str, to: str) -> None:
        self._move({"id": to, "expected": live, "back": True})

    def live(self) -> str | None:
        return next(reversed(self.history()), None)

    def history(self) -> list[str]:
        return msgspec.json.decode(self._first.call("HGET", self._key, "history") or b"[]", type=list[str])

    def models(self) -> list[dict[str, Any]]:
        """What is known of each stored model, oldest first."""
        live, found = self.live(), []
        for model_id in self._ids():
            if about := self._first.call("HGET", self._key, f"about:{model_id}"):
                added, _, described = about.partition(b" ")
                own = {"id": model_id, "live": model_id == live, "added": show_time(int(added))}
                found.append((int(added), own | msgspec.json.decode(described)))
        return [model for _, model in sorted(found, key=lambda pair: pair[0])]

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

    def _move(self, plan: Mapping[str, Any]) -> None:
        if refusal := self._first.run("registry", {**plan, "keep": KEEP_MODELS}):
            raise ModelError(REFUSALS[refusal])
