"""Which node holds a key. redis-py's own cluster client repeats commands, and hides the connection that WAIT needs."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

from redis import exceptions
from redis.crc import key_slot

from moodwire.connection import OLDEST_REDIS
from moodwire.connection.address import Address, Node
from moodwire.errors import StreamError

Ask = Callable[..., Any]
"""Sends a command to a node."""

SENTINEL_SECONDS = 1.0
"""How often the Sentinels are asked for the primary. After a manual failover, no error would prompt us to ask."""


def parse_info(reply: bytes) -> dict[str, str]:
    return dict(line.split(":", 1) for line in reply.decode(errors="replace").splitlines() if ":" in line)


class Router:
    """For a single server."""

    def node_of(self, key: str) -> Node:
        return None

    def doubt(self, node: Node) -> None:
        """Notes that a node has failed or redirected a command, so that what is known of it may be out of date."""

    def tags(self, name: str, partitions: int) -> list[str]:
        """A hash tag for each of a new pipeline's partitions. The first is the pipeline's name."""
        return [name, *(f"{name}:{number}" for number in range(1, partitions))]


def _first_answer(ask: Ask, nodes: Iterable[Node], *command: str) -> tuple[Node, Any]:
    failure: Exception | None = None
    for node in nodes:
        try:
            if answer := ask(node, *command):
                return node, answer
        except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
            failure = error
    if failure:
        raise failure
    return None, None


class ClusterRouter(Router):
    def __init__(self, address: Address, ask: Ask) -> None:
        self._ask = ask
        self._seed_host: str = address.options.get("host", "localhost")
        self._known: list[Node] = [None]
        self._doubted: set[Node] = set()
        self._learn()

    def node_of(self, key: str) -> Node:
        """The slot map is fetched again only for a key on a node that has failed, so other nodes are not held up."""
        if self._owner(key) in self._doubted:
            self._learn()
        return self._owner(key)

    def doubt(self, node: Node) -> None:
        self._doubted.add(node)

    def tags(self, name: str, partitions: int) -> list[str]:
        """Tags are chosen so that the partitions go to the primaries in turn. Numbered tags would spread unevenly."""
        first = self._owner(name)
        turns = list(dict.fromkeys([first, *self._map[1]]))
        tags = [name]
        for number in range(1, partitions):
            candidates = (f"{name}:{number}:{salt}" for salt in count())
            tags.append(next(tag for tag in candidates if self._owner(tag) == turns[number % len(turns)]))
        return tags

    def _owner(self, key: str) -> Node:
        starts, owners = self._map
        return owners[bisect_right(starts, key_slot(key.encode())) - 1]

    def _learn(self) -> None:
        source, ranges = _first_answer(
            self._ask, sorted(self._known, key=self._doubted.__contains__), "CLUSTER", "SLOTS"
        )
        if not ranges:
            raise exceptions.ClusterDownError("the cluster has no slots yet", status_code="CLUSTERDOWN")
        usual = source[0] if source else self._seed_host
        members = [
            [((host or b"").decode() or usual, port) for host, port, *_ in nodes] for _, _, *nodes in sorted(ranges)
        ]
        self._map: tuple[list[int], list[Node]] = sorted(first for first, *_ in ranges), [nodes[0] for nodes in members]
        self._known = [*dict.fromkeys(node for nodes in members for node in nodes), None]
        self._doubted = set()


class SentinelRouter(Router):
    def __init__(self, address: Address, ask: Ask) -> None:
        self._address, self._ask = address, ask
        self._sentinels = list(address.sentinels)
        self._primary: Node = None
        self._asked_at = -math.inf

    def node_of(self, key: str) -> Node:
        if time.monotonic() - self._asked_at >= SENTINEL_SECONDS:
            self._asked_at = time.monotonic()
            try:
                self._primary = self._find()
            except exceptions.RedisError:
                if self._primary is None:  # otherwise the primary may well outlive its Sentinels
                    self._asked_at = -math.inf
                    raise
        return self._primary or self._find()

    def doubt(self, node: Node) -> None:
        self._asked_at = -math.inf

    def _find(self) -> Node:
        name = self._address.service or ""
        sentinel, found = _first_answer(self._ask, self._sentinels, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
        if not found:
            _, primaries = _first_answer(self._ask, self._sentinels, "SENTINEL", "MASTERS")
            known = ", ".join(fields[1].decode() for fields in primaries or ()) or "none"
            raise StreamError(f"The Sentinels know no primary named {name!r}. They know: {known}. Put one in the URL.")
        self._sentinels = [sentinel, *(other for other in self._sentinels if other != sentinel)]
        return found[0].decode(), int(found[1])


def router_for(address: Address, ask: Ask) -> Router:
    if address.service:
        router = SentinelRouter(address, ask)
        _check_version(address, parse_info(ask(router.node_of(""), "INFO")))
        return router
    info = parse_info(ask(None, "INFO"))
    if "sentinel" in (info.get("redis_mode"), info.get("server_mode")):
        raise StreamError(f"{address.shown} is a Sentinel. Write the URL as redis+sentinel://HOST:PORT/NAME.")
    _check_version(address, info)
    return ClusterRouter(address, ask) if info.get("cluster_enabled") == "1" else Router()


def _check_version(address: Address, info: dict[str, str]) -> None:
    """Refuses an old server. A hosted one may not say its version, and is then taken on trust."""
    version = info.get("redis_version", "")
    major = version.partition(".")[0]
    if major.isdecimal() and int(major) < OLDEST_REDIS:
        raise StreamError(f"Redis at {address.shown} is version {version}. moodwire needs {OLDEST_REDIS}.0 or later.")


LOOK_SECONDS = 1.0
FAILOVER_SECONDS = 30.0
"""How long writes keep waiting for a replica that has gone.

During a failover the old primary loses its replica but still accepts writes, which are later thrown away. Waiting
until any failover must be over keeps those writes from being reported as safe.
"""


class Replicas:
    def __init__(self, ask: Ask) -> None:
        self._ask = ask
        self._looked_at: dict[Node, float] = {}
        self._seen_at: dict[Node, float] = {}

    def are_expected(self, node: Node) -> bool:
        now = time.monotonic()
        if now - self._looked_at.get(node, -math.inf) >= LOOK_SECONDS:
            if any("state=online" in value for value in parse_info(self._ask(node, "INFO", "replication")).values()):
                self._seen_at[node] = now
            self._looked_at[node] = now
        return now - self._seen_at.get(node, -math.inf) < FAILOVER_SECONDS
