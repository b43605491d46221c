"""Sends commands to Redis, once each, and returns raw replies."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha1
from importlib.resources import files
from typing import Any

from redis import exceptions

from moodwire.stream.address import Address
from moodwire.stream.failures import translate

Argument = bytes | str | int | float


@cache
def load_script(name: str) -> tuple[bytes, str]:
    """A script's source and digest. The shared helpers go after its first line, which must stay at byte 0."""
    folder = files(__package__) / "lua"
    shebang, _, body = (folder / f"{name}.lua").read_bytes().partition(b"\n")
    source = b"\n".join([shebang, (folder / "common.lua").read_bytes(), body])
    return source, sha1(source, usedforsecurity=False).hexdigest()


def as_dict(flat: Sequence[Any]) -> dict[str, Any]:
    """A reply of alternating names and values."""
    return {name.decode(): value for name, value in zip(flat[::2], flat[1::2], strict=True)}


class Server:
    """A Redis deployment. Safe to share between threads."""

    def __init__(self, url: str) -> None:
        self.address = Address.parse(url)
        self._pool = self.address.pool()

    def call(self, key: str, *command: Argument) -> Any:
        """Run a command on the node that holds `key`."""
        try:
            return self._send(key, command)
        except exceptions.RedisError as error:
            raise translate(error, self.address.shown) from error

    def run(self, script: str, keys: Sequence[str], *arguments: Argument) -> Any:
        source, digest = load_script(script)
        try:
            try:
                return self._send(keys[0], ("EVALSHA", digest, len(keys), *keys, *arguments))
            except exceptions.NoScriptError:
                return self._send(keys[0], ("EVAL", source, len(keys), *keys, *arguments))
        except exceptions.RedisError as error:
            raise translate(error, self.address.shown) from error

    def info(self, key: str, *sections: str) -> dict[str, str]:
        lines = self.call(key, "INFO", *sections).decode(errors="replace").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def close(self) -> None:
        self._pool.disconnect()

    def _send(self, key: str, command: Sequence[Argument]) -> Any:
        connection = self._pool.get_connection()
        try:
            connection.send_command(*command)
            return connection.read_response()
        finally:
            self._pool.release(connection)
