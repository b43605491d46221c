"""How kernels are compiled and cached.

numba's cache watches only the file that a kernel is in, and not those of its steps and constants. So the cache is kept
in a folder named by a digest of all of them, and any change leads to a new folder. Unlike numba's own, this cache is
also used where it cannot be written, as in a container with a read-only root.
"""

import fcntl
import hashlib
import logging
import os
import pickle  # noqa: TID251 (only to tell our own child process the types of a kernel's arguments)
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_name
from numba.core import caching, cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic
from platformdirs import user_cache_path

from moodwire import results
from moodwire.interpreter import can_start_python
from moodwire.threads import in_background

Function = TypeVar("Function", bound=Callable[..., Any])

HERE = Path(__file__).parent
KERNEL_SOURCES = (
    HERE / "compiled.py",
    HERE / "intrinsics.py",
    HERE / "rows.py",
    HERE / "trainer/network/module.py",
    Path(results.__file__),
    *sorted(HERE.glob("kinds/*.py")),
    *sorted(HERE.glob("text/*.py")),
)
BLAS_MODULE = "scipy.linalg.cython_blas"
HELPER = "import sys; sys.path[:] = sys.argv[1:]; from moodwire.models.compiled import help_parent; help_parent()"

log = logging.getLogger("moodwire")


def step(function: Function) -> Function:
    """Compiles a part of a kernel, which is inlined wherever it is used."""
    return cast(Function, numba.njit(forceinline=True, error_model="numpy")(function))


def _borrowed(_context: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        fields = cgutils.create_struct_proxy(array)(context, builder, value=arguments[0])
        return builder.insert_value(arguments[0], fields.meminfo.type(None), 0)

    return array(array), generate


borrowed = intrinsic(_borrowed)
"""In a kernel, the same array without its reference count, which would be updated each time a step is handed it.

Use it only on the kernel's arguments, which the caller keeps alive.
"""


def kernel(function: Function) -> Function:
    """Compiles a function on its first call, and keeps the machine code for later processes."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    if _folder_for(function):
        compiled._cache = _Cache(function)
    is_ready = False

    @wraps(compiled, updated=())
    def call(*arguments: Any) -> Any:
        nonlocal is_ready
        if not is_ready:
            _prepare(compiled, tuple(map(numba.typeof, arguments)))
            is_ready = True
        return compiled(*arguments)

    return cast(Function, call)


@cache
def cache_folders() -> list[Path]:
    """Where the machine code of these sources for this processor may be, in order of preference."""
    processor = numba.config.CPU_NAME or get_host_cpu_name() + get_host_cpu_features()
    versions = f"{sys.version} {numba.__version__} {processor}".encode()
    digest = hashlib.sha256(versions + b"".join(path.read_bytes() for path in KERNEL_SOURCES)).hexdigest()
    parents = numba.config.CACHE_DIR, HERE / "__pycache__", user_cache_path("moodwire")
    return [Path(parent, f"kernels-{digest[:16]}") for parent in parents if parent]


@cache
def _folder_for(function: Callable[..., Any]) -> Path | None:
    """Finds the first folder that has the kernel or can be written. With None, every process compiles it."""
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if _done_mark(folder, function).exists() or os.access(folder, os.W_OK):
                return folder
    return None


def _done_mark(folder: Path, function: Callable[..., Any]) -> Path:
    return folder / f"{function.__module__}.{function.__name__}.done"


class _Locator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Tells numba a kernel's folder, and asks for no right to write there."""

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "_Locator":
        locator = cls(function, source)
        locator._cache_path = str(Path(str(_folder_for(function)), function.__module__))
        return locator

    def get_source_stamp(self) -> int:
        return 0  # the folder's name covers the sources, whose times an image's layers may change


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (_Locator,)

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # a read-only or full disk costs only the next start's time
            super().save_overload(signature, code)


def _prepare(compiled: Any, signature: tuple[Any, ...]) -> None:
    """Loads a kernel's machine code, after having it compiled if it is not in the cache yet."""
    if (folder := _folder_for(compiled.py_func)) is None:
        _announce_wait()
    elif not (done := _done_mark(folder, compiled.py_func)).exists():
        with _turn_at(folder):
            if not done.exists():
                _announce_wait()
                _compile_in_helper(compiled, signature)
                done.touch()
    with _without_blas():
        compiled.compile(signature)


@cache
def _announce_wait() -> None:
    log.warning("Compiling moodwire's kernels for this machine. This takes some seconds, once for each feature.")


@contextmanager
def _turn_at(folder: Path) -> Iterator[None]:
    """Locks a folder, so that of processes that start together, one compiles and the others find its code."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        with suppress(OSError):  # where files cannot be locked, the work is only repeated
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def _without_blas() -> Iterator[None]:
    """Keeps numba from importing SciPy's linear algebra, which takes a quarter of a second. No kernel uses it."""
    if "scipy.linalg" in sys.modules or threading.current_thread() is not threading.main_thread():
        yield
        return
    sys.modules[BLAS_MODULE] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[BLAS_MODULE]


def _compile_in_helper(compiled: Any, signature: tuple[Any, ...]) -> None:
    """Has another process fill the cache, as the compiler keeps 100 MB for good. If that fails, this one compiles."""
    if not can_start_python():
        return
    command, quiet = [sys.executable, "-c", HELPER, *map(str, sys.path)], subprocess.DEVNULL
    with (
        suppress(OSError),
        subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet) as helper,
    ):
        assert helper.stdin
        helper.stdin.write(pickle.dumps((compiled.__module__, compiled.__name__, signature)))
        helper.wait()


def help_parent() -> None:
    """The helper process. Its parent keeps the pipe open, so the end of the input means that the parent is gone."""
    module, name, signature = pickle.load(sys.stdin.buffer)
    in_background(lambda: os.read(sys.stdin.fileno(), 1)).add_done_callback(lambda _: os._exit(1))
    getattr(import_module(module), name).__wrapped__.compile(signature)
