"""How kernels are compiled and cached.

numba's cache watches only the file that a kernel is in, and not those of its steps and constants. So the cache is kept
in a folder named by a digest of all of them, and any change leads to a new folder.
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
from numba.core import cgutils
from numba.extending import intrinsic
from platformdirs import user_cache_path

from moodwire import results
from moodwire.threads import in_background

Function = TypeVar("Function", bound=Callable[..., Any])

HERE = Path(__file__).parent
KERNEL_SOURCES = (
    HERE / "compiled.py",
    HERE / "rows.py",
    HERE / "trainer/network/layers.py",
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
    folder = cache_folder()
    with _caching_in(folder):
        compiled = numba.njit(cache=folder is not None, nogil=True, error_model="numpy")(function)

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
def cache_folder() -> Path | None:
    """None if no folder can be written. Every process then compiles for itself."""
    versions = f"{sys.version} {numba.__version__}".encode()
    digest = hashlib.sha256(versions + b"".join(path.read_bytes() for path in KERNEL_SOURCES)).hexdigest()
    for parent in filter(None, [numba.config.CACHE_DIR, HERE / "__pycache__", user_cache_path("moodwire")]):
        folder = Path(parent, f"kernels-{digest[:16]}")
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@contextmanager
def _caching_in(folder: Path | None) -> Iterator[None]:
    """numba reads this setting when a function is decorated. It is put back for the user's own numba code."""
    before, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder or "")
    try:
        yield
    finally:
        numba.config.CACHE_DIR = before


def _prepare(compiled: Any, signature: tuple[Any, ...]) -> None:
    """Loads a kernel's machine code, after having it compiled if it is not in the cache yet."""
    if (folder := cache_folder()) is None:
        _announce_wait()
    elif not (done := folder / f"{compiled.__module__}.{compiled.__name__}.done").exists():
        with _turn_at(folder):
            if not done.exists():
                _announce_wait()
                _compile_in_helper(compiled, signature)
                done.touch()
    with _without_blas():
        compiled.compile(signature)


@cache
def _announce_wait() -> None:
    log.warning("Compiling moodwire's kernels for this machine. This takes some seconds, on the first run only.")


@contextmanager
def _turn_at(folder: Path) -> Iterator[None]:
    """Of processes that start together, one compiles and the others find its code in the cache."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        with suppress(OSError):  # where files cannot be locked, the work is only repeated
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def _without_blas() -> Iterator[None]:
    """numba imports SciPy's linear algebra as it starts, which takes a quarter of a second. No kernel uses it."""
    if "scipy.linalg" in sys.modules or threading.current_thread() is not threading.main_thread():
        yield
        return
    sys.modules[BLAS_MODULE] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[BLAS_MODULE]


def _compile_in_helper(compiled: Any, signature: tuple[Any, ...]) -> None:
    """The compiler keeps 100 MB for good, so another process fills the cache. If that fails, this one compiles."""
    if not Path(sys.executable).name.startswith("python"):  # in an embedding program it is something else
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
