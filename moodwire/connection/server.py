"""Sends commands to Redis, once each, and returns raw replies."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import hiredis
from redis import ConnectionPool, exceptions

from moodwire.connection.address import BLOCK_MS, Address, Node
from moodwire.connection.failures import translate
from moodwire.connection.routing import Replicas, Router, router_for
from moodwire.errors import UnavailableError

Argument = bytes | str | int | float
Exchange = Callable[[Sequence[Argument], int | None], tuple[Any, int]]
"""Runs a command, and gives its reply and the reply's bytes. It raises ReplyTooLargeError past a limit on those."""
T = TypeVar("T")

REDIRECTS = 4

Script = tuple[bytes, str]
"""A Lua script's source and its SHA-1 digest."""


def as_dict(flat: Sequence[Any]) -> dict[str, Any]:
    """Reads a reply of alternating names and values."""
    return {name.decode(): value for name, value in zip(flat[::2], flat[1::2], strict=True)}


class Server:
    """A Redis deployment: one server, a cluster, or a primary behind Sentinels. Safe to share between threads."""

    def __init__(self, url: str) -> None:
        self.address = Address.parse(url)
        self._pools: dict[Node, ConnectionPool] = {}
        self._router: Router | None = None
        self._replicas = Replicas(self._ask)

    @property
    def router(self) -> Router:
        if self._router is None:
            self._router = router_for(self.address, self._ask)
        return self._router

    def call(self, key: str, *command: Argument) -> Any:
        """Runs a command on the node that holds `key`."""
        return self.converse(key, lambda exchange: exchange(command, None)[0])

    def converse(self, key: str, talk: Callable[[Exchange], T], confirm: bool = False) -> T:
        """Lets `talk` run several commands on one connection. After a redirect it is called again, to carry on."""
        with self._translating():
            return self._send(key, talk, confirm and self.address.waits_for_replica)

    def run(self, script: Script, keys: Sequence[str], *arguments: Argument, confirm: bool = False) -> Any:
        """Runs a script. With `confirm`, it returns only once a replica, if the node has any, holds its writes."""
        source, digest = script

        def talk(exchange: Exchange) -> Any:
            try:
                return exchange(("EVALSHA", digest, len(keys), *keys, *arguments), None)[0]
            except exceptions.NoScriptError:
                return exchange(("EVAL", source, len(keys), *keys, *arguments), None)[0]

        return self.converse(keys[0], talk, confirm)

    def node_of(self, key: str) -> Node:
        with self._translating():
            return self.router.node_of(key)

    def close(self) -> None:
        """Closes the connections. One that another thread is using is closed when its command has ended."""
        pools, self._pools = self._pools, {}
        for pool in list(pools.values()):
            pool.disconnect(inuse_connections=False)

    def _send(self, key: str, talk: Callable[[Exchange], T], confirm: bool) -> T:
        """Talks to the key's node. Only a redirected command, which has not run, is sent again."""
        node, asking = self.router.node_of(key), False
        for _ in range(REDIRECTS):
            try:
                must_wait = confirm and self._replicas.are_expected(node)
                with self._connection(node) as connection:
                    reply = talk(partial(_ask_for if asking else _exchange, connection))
                    # WAIT covers only what was written on its own connection.
                    if must_wait and not _exchange(connection, ("WAIT", 1, BLOCK_MS))[0]:
                        self.router.doubt(node)
                        raise UnavailableError(f"No replica of Redis at {self.address.shown} has confirmed a write.")
                    return reply
            except exceptions.AskError as redirect:
                asking = not isinstance(redirect, exceptions.MovedError)
                if not asking:
                    self.router.doubt(node)
                node = redirect.host or self.address.options["host"], redirect.port
            except (
                exceptions.ConnectionError,
                exceptions.TimeoutError,
                exceptions.ReadOnlyError,
                exceptions.ClusterDownError,
            ):
                self.router.doubt(node)
                raise
        raise UnavailableError(f"The cluster at {self.address.shown} keeps redirecting a command.")

    def _ask(self, node: Node, *command: Argument) -> Any:
        with self._connection(node) as connection:
            return _exchange(connection, command)[0]

    @contextmanager
    def _connection(self, node: Node) -> Iterator[Any]:
        pool = self._pools.get(node) or self._pools.setdefault(node, self.address.pool(node))
        connection = pool.get_connection()
        try:
            yield connection
        finally:
            pool.release(connection)
            if self._pools.get(node) is not pool:
                pool.disconnect(inuse_connections=False)

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except exceptions.RedisError as error:
            raise translate(error, self.address.shown) from error


def _ask_for(connection: Any, command: Sequence[Argument], limit: int | None) -> tuple[Any, int]:
    """Runs a command on a node to which its key is being moved."""
    _exchange(connection, ["ASKING"])
    return _exchange(connection, command, limit)


def _exchange(connection: Any, command: Sequence[Argument], limit: int | None = None) -> tuple[Any, int]:
    parser = connection._parser
    words: Any = tuple(command)
    connection.send_packed_command([hiredis.pack_command(words)])  # redis-py would first encode each word in Python
    parser.received, parser.limit = 0, limit
    try:
        return connection.read_response(), parser.received
    finally:
        parser.limit = None
