"""How kernels are compiled and cached.

Kernels allocate nothing and keep no reference counts, so handing an array to a step is free.
"""

import fcntl
import hashlib
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
KERNEL_SOURCES = ("compiled.py", "scorers/*.py", "text/*.py")

HELPER = "import sys; sys.path[:] = sys.argv[2:]; from moodwire.models.warm_up import main; main(sys.argv[1])"

log = logging.getLogger("moodwire")
is_helper = False


def step(function: Function) -> Function:
    """Compiles a part of a kernel. Python cannot call it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compiles a function on its first call, and keeps the machine code for later processes."""
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    try:
        dispatcher._cache = SourcesCache(function)
        folder = dispatcher._cache.cache_path
    except RuntimeError:  # no folder can be written, so every process compiles for itself
        folder = None
    compile_now = dispatcher.compile

    def compile_in_turn(signature: Any) -> Any:
        if folder is None:
            announce_wait()
        elif not is_helper and not dispatcher._cache.holds(signature, dispatcher.targetctx):
            with turn_at(folder):
                if not dispatcher._cache.holds(signature, dispatcher.targetctx):
                    announce_wait()
                    compile_in_helper(function.__name__)
        return compile_now(signature)

    dispatcher.compile = compile_in_turn
    return cast(Function, dispatcher)


class SourcesCache(FunctionCache):  # type: ignore[misc]
    """numba's cache watches only a kernel's own file. This one watches the files of its steps too."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), sources_digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Unlike numba, does not first import all that compiling would need, scipy.linalg among it."""
        with suppress(OSError):
            return self._load_overload(signature, context)
        return None

    def holds(self, signature: Any, context: Any) -> bool:
        return self._index_key(signature, context.codegen()) in self._cache_file._load_index()


@cache
def sources_digest() -> str:
    folder = Path(__file__).parent
    paths = sorted(path for pattern in KERNEL_SOURCES for path in folder.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


@cache
def announce_wait() -> None:
    log.warning("Compiling moodwire's kernels for this machine. This takes some seconds, on the first run only.")


def compile_in_helper(name: str) -> None:
    """The compiler never gives back its memory, so another process fills the cache. If that fails, this one does."""
    if Path(sys.executable).name.startswith("python"):  # in an embedding program it is something else
        command = [sys.executable, "-c", HELPER, name, *map(str, sys.path)]
        quiet = subprocess.DEVNULL
        with suppress(OSError), subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as helper:
            helper.wait()


@contextmanager
def turn_at(folder: str) -> Iterator[None]:
    """Of workers that start together, one compiles and the others find its code in the cache."""
    with ExitStack() as stack:
        with suppress(OSError):  # without a lock, work is only repeated
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
