"""A pipeline in Redis: its settings, which every process shares, and its partitions."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

from moodwire.connection.address import Node
from moodwire.connection.routing import parse_info
from moodwire.connection.server import Argument, Server, as_dict
from moodwire.errors import StreamError, UnavailableError, UsageError
from moodwire.store.keys import PIPELINES, PartitionKeys
from moodwire.store.scripts import script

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

    @property
    def windows(self) -> dict[str, int]:
        """The seconds for which each stream is kept. Dead letters have no window."""
        return {"tweets": self.window, "results": self.results_window}

    @classmethod
    def from_stored(cls, stored: Mapping[str, bytes]) -> Self:
        if int(stored.get("format", FORMAT)) > FORMAT:
            raise StreamError("This pipeline was made by a later moodwire. Upgrade, or choose another --pipeline.")
        numbers = [field.name for field in fields(cls) if field.type is int and field.name in stored]
        return cls(**{name: int(stored[name]) for name in numbers}, text_field=stored.get("text_field", b"").decode())


FIELDS_A_SCAN = 500
ENROL = b"#!lua flags=allow-oom\nreturn redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])"
"""Lists a pipeline on its server. It is a script only because a full Redis would refuse a bare HSET."""


def check_pipeline_name(name: str) -> str:
    if not re.fullmatch(r"[\w.-]{1,64}", name, re.ASCII):
        raise UsageError(
            f"{name!r} cannot name a pipeline. Use up to 64 letters, digits, dots, dashes and underscores."
        )
    return name


class Partition:
    """A part of a pipeline, with streams of its own, whose keys are all on one server."""

    def __init__(self, store: "Store", tag: str, number: int) -> None:
        self.store = store
        self.server = store.server
        self.keys = PartitionKeys.tagged(tag)
        self.number = number

    @property
    def node(self) -> Node:
        return self.server.node_of(self.keys.tweets)

    def call(self, *command: Argument) -> Any:
        return self.server.call(self.keys.tweets, *command)

    def counters(self, *names: str) -> list[int]:
        """Some of the numbers in its `state`. One that is missing is 0."""
        return [int(stored or 0) for stored in self.call("HMGET", self.keys.state, *names)]

    def scan(self, key: str, pattern: str) -> Iterator[tuple[str, bytes]]:
        """The fields of a hash whose names match, with their values. One may come twice."""
        cursor = None
        while cursor != b"0":
            cursor, page = self.call("HSCAN", key, cursor or 0, "MATCH", pattern, "COUNT", FIELDS_A_SCAN)
            yield from as_dict(page).items()

    def info(self, *sections: str) -> dict[str, str]:
        return parse_info(self.call("INFO", *sections))

    def check_server(self) -> None:
        if (policy := self.info("memory").get("maxmemory_policy", "")).startswith("allkeys"):
            raise StreamError(
                f"Redis at {self.server.address.shown} has maxmemory-policy {policy}, which can delete a whole stream. "
                "Set it to noeviction."
            )


@script("set_up.lua", repair=False)
def make_keys(partition: Partition, /) -> None:
    """Makes the partition's missing keys, and the workers' group."""


@script("set_up.lua", repair=False)
def store_settings(first: Partition, /, *, initial: dict[str, Any], changes: dict[str, Any]) -> list[bytes]:
    """Does the same, stores `initial` where there are no settings, applies `changes`, and returns the settings."""


class Store:
    """One named pipeline's keys in Redis. Opening it makes none, unless it must be migrated; `set_up` does."""

    def __init__(self, url: str, name: str = "main") -> None:
        self.name = check_pipeline_name(name)
        self.server = Server(url)
        self.first = Partition(self, name, 0)
        """The first partition, which also holds what belongs to the whole pipeline."""
        self.settings = Settings()
        self._format = FORMAT
        self._tags = [name]
        self.partitions = [self.first]
        self.refresh()
        if self._format < FORMAT:
            from moodwire.store.migrate import migrate  # its steps import the modules that import this one

            migrate(self, self._format)

    @property
    def exists(self) -> bool:
        return bool(self.settings.created)

    def refresh(self) -> None:
        """Reads the settings again. If the keys are gone, the last known ones stay, for `set_up` to restore."""
        if stored := self.first.call("HGETALL", self.first.keys.settings):
            self._adopt(stored)

    def set_up(self, **changes: Any) -> None:
        """Makes whatever keys are missing, and stores any changed settings."""
        self._check_partitions(changes.get("partitions"))
        self.first.check_server()
        initial = asdict(self.settings) | changes | {"format": FORMAT}
        tags = self._tags if self.exists else self.server.router.tags(self.name, initial["partitions"])
        del initial["created"]
        self._adopt(store_settings(self.first, initial=initial | {"tags": " ".join(tags)}, changes=changes))
        self._check_partitions(changes.get("partitions"))
        with suppress(StreamError):  # a pipeline that cannot be listed still works, but is not shared with
            self.server.call(PIPELINES, "EVAL", ENROL, 1, PIPELINES, self.name, " ".join(self._tags))
        for partition in self.partitions[1:]:
            with suppress(UnavailableError):  # whoever next uses it will repair it
                self.repair(partition)

    def _check_partitions(self, wanted: int | None) -> None:
        if self.exists and wanted not in (None, self.settings.partitions):
            raise UsageError(
                f"Pipeline {self.name} has {self.settings.partitions} partition(s), and the count is fixed. "
                f"For {wanted}, init another with --pipeline NAME."
            )

    def repair(self, partition: Partition) -> None:
        """Brings back a partition's keys or group after someone deleted them."""
        if partition is self.first:
            self.set_up()
        else:
            partition.check_server()
            make_keys(partition)

    def empty(self) -> None:
        """Deletes all but the settings, the models and the workers' heartbeats, so that workers can carry on."""
        for partition in self.partitions:
            keys = partition.keys
            partition.call("UNLINK", *set(keys) - {keys.settings, keys.registry, keys.workers})
        self.set_up()

    def delete(self) -> None:
        for partition in self.partitions:
            partition.call("UNLINK", *partition.keys)
        with suppress(StreamError):
            self.server.call(PIPELINES, "HDEL", PIPELINES, self.name)

    def expire(self, seconds: int) -> None:
        """Has Redis delete the pipeline later, except under a `volatile-*` policy, which could then evict it now."""
        for partition in self.partitions:
            if partition.info("memory").get("maxmemory_policy") == "noeviction":
                for key in partition.keys:
                    partition.call("EXPIRE", key, seconds)

    def all_pipelines(self) -> dict[str, list[str]]:
        """The hash tags of each pipeline on the server. One whose keys have expired is taken off the list."""
        pipelines = {}
        for name, tags in as_dict(self.server.call(PIPELINES, "HGETALL", PIPELINES)).items():
            settings = PartitionKeys.tagged(name).settings
            if name == self.name or self.server.call(settings, "EXISTS", settings):
                pipelines[name] = tags.decode().split()
            else:
                self.server.call(PIPELINES, "HDEL", PIPELINES, name)
        return pipelines

    def reachable(self) -> list[Partition]:
        """The partitions that answer. The first one must."""
        self.refresh()
        answering = [self.first]
        for partition in self.partitions[1:]:
            with suppress(UnavailableError):
                partition.call("EXISTS", partition.keys.state)
                answering.append(partition)
        return answering

    def close(self) -> None:
        self.server.close()

    def _adopt(self, stored: list[bytes]) -> None:
        named = as_dict(stored)
        self.settings = Settings.from_stored(named)
        self._format = int(named.get("format", FORMAT))
        if (tags := named.get("tags", self.name.encode()).decode().split()) != self._tags:
            self._tags = tags
            self.partitions = [self.first, *(Partition(self, tag, at) for at, tag in enumerate(tags[1:], 1))]
