"""Whether a worker runs on this host, for when Redis cannot say. Workers share a lock, which ends with them."""

import fcntl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

from moodwire.connection.local_socket import data_folder
from moodwire.store.store import check_pipeline_name


@contextmanager
def worker_present(*pipelines: str) -> Iterator[None]:
    with ExitStack() as stack:
        with suppress(OSError):  # a read-only file system must not stop the worker
            for pipeline in pipelines:
                fcntl.flock(stack.enter_context(_lock_file(pipeline)), fcntl.LOCK_SH)
        yield


def may_have_worker(pipeline: str) -> bool:
    """True if one holds the lock, and also where none could have taken it."""
    try:
        with _lock_file(pipeline) as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return True
    return False


def _lock_file(pipeline: str) -> IO[str]:
    data_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    return (data_folder() / f"worker-{check_pipeline_name(pipeline)}.lock").open("a")
