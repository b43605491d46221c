"""Whether a write to a node should wait for a replica."""

import math
import time

from moodwire.connection.address import Node
from moodwire.connection.routing import Ask, parse_info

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
