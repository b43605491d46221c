"""Gives each Lua script a typed Python function.

    @script("dead.lua")
    def delete_letters(partition: Partition, /, *, ids: list[str]) -> int: ...

A call runs the Lua function of the same name in that file of `lua/`, on the partition's keys. Lua finds the keyword
arguments in the table `plan`. Bytes, which its msgpack cannot hold, are given by position, and are ARGV[2] onwards.
The reply is checked against the return type.
"""

from collections.abc import Callable
from functools import cache, partial, wraps
from hashlib import sha1
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

import msgspec

from moodwire.connection.failures import NotSetUpError
from moodwire.connection.server import Script
from moodwire.store.keys import KEY_TYPES

if TYPE_CHECKING:
    from moodwire.store.store import Partition

Function = TypeVar("Function", bound=Callable[..., Any])

SHEBANGS = {"grows": "#!lua", "writes": "#!lua flags=allow-oom", "reads": "#!lua flags=no-writes"}
Effect = Literal["grows", "writes", "reads"]
"""A full Redis refuses only a script that grows it. It must run the others, or it could never drain."""

SCRIPTS: dict[str, Callable[[], Script]] = {}
"""Gives the source of each declared script, by its name."""


def script(
    *lua_files: str, effect: Effect = "writes", confirm: bool = False, repair: bool = True
) -> Callable[[Function], Function]:
    """Declares a script. Any files before the last hold helpers of its own, beside those of `common.lua`.

    With `confirm`, a call returns only once a replica, if the server has any, holds what it wrote. With `repair`, a
    script that finds keys missing (`require_set_up`) runs again after they have been made.
    """

    def declare(signature: Function) -> Function:
        reply_type = signature.__annotations__["return"]

        @wraps(signature)
        def run(partition: "Partition", /, *blobs: bytes, **plan: Any) -> Any:
            source, arguments = SCRIPTS[signature.__name__](), (msgspec.msgpack.encode(plan), *blobs)
            try:
                reply = partition.server.run(source, partition.keys, *arguments, confirm=confirm)
            except NotSetUpError:
                if not repair:
                    raise
                partition.store.repair(partition)
                reply = partition.server.run(source, partition.keys, *arguments, confirm=confirm)
            return msgspec.convert(reply, reply_type, strict=False)

        SCRIPTS[signature.__name__] = partial(assemble, signature.__name__, lua_files, effect)
        return cast(Function, run)

    return declare


@cache
def assemble(function: str, lua_files: tuple[str, ...], effect: Effect) -> Script:
    """The source that Redis runs for one Lua function, and its digest."""
    types = ", ".join(f"[{name}] = '{kind}'" for name, kind in KEY_TYPES.items())
    lines = [
        SHEBANGS[effect],
        f"local {', '.join(KEY_TYPES)} = unpack(KEYS)",
        f"local TYPES = {{{types}}}",
        *(files("moodwire.store").joinpath("lua", name).read_text() for name in ("common.lua", *lua_files)),
        f"return {function}()",
    ]
    source = "\n".join(lines).encode()
    return source, sha1(source, usedforsecurity=False).hexdigest()
