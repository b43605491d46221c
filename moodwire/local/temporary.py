"""A pipeline and its workers, which last for one command.

A short run is mostly a worker's start. So this imports nothing heavy until the workers are on their way, and the
rest of this process then loads beside them.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, NamedTuple

from moodwire.errors import StreamError
from moodwire.local.server import throwaway_server
from moodwire.local.workers import worker_processes
from moodwire.models.choices import SHIPPED

if TYPE_CHECKING:
    from moodwire.store.store import Store

CLAIM_SECONDS = 5


class TemporaryPipeline(NamedTuple):
    store: "Store"
    checks: list[Callable[[], object]]
    """Each raises if the workers or the server have failed."""


@contextmanager
def temporary_pipeline(
    redis: str | None, workers: int, model: str, open_store: Callable[[], "Store"]
) -> Iterator[TemporaryPipeline]:
    """With no `redis`, it starts a throwaway server. `open_store` gives the registry that may hold `model`."""
    name = f"run-{secrets.token_hex(6)}"
    with ExitStack() as stack:
        model = stack.enter_context(_for_workers(model, open_store))
        arguments = ["--quiet", f"--model={model}", f"--claim-after={CLAIM_SECONDS}"]
        if redis:  # the keys must be deleted after the workers stop, or they would make them again
            store = stack.enter_context(_new_store(redis, name, deletes=True))
            children = stack.enter_context(worker_processes(redis, name, workers, *arguments, gentle=False))
            yield TemporaryPipeline(store, [children.check])
        else:
            server = stack.enter_context(throwaway_server())
            children = stack.enter_context(worker_processes(server.url, name, workers, *arguments, gentle=False))
            store = stack.enter_context(_new_store(server.url, name, deletes=False))
            yield TemporaryPipeline(store, [children.check, server.check])


@contextmanager
def _new_store(url: str, name: str, deletes: bool) -> Iterator["Store"]:
    from moodwire.store.store import Store

    with closing(Store(url, name)) as store:
        try:
            store.set_up(window=1, results_window=1)
            yield store
        finally:
            if deletes:
                with suppress(StreamError):
                    store.delete()


@contextmanager
def _for_workers(model: str, open_store: Callable[[], "Store"]) -> Iterator[str]:
    """A name for the model. The temporary pipeline has no registry, and a file might change, so workers get a copy."""
    if model in SHIPPED:
        yield model
        return
    from moodwire.lookup import find_model  # imports numba, which this process otherwise does without
    from moodwire.models.model import Model

    if not isinstance(found := find_model(model, open_store), Model):
        yield model
        return
    with NamedTemporaryFile(prefix="moodwire-", suffix=".model", buffering=0) as copy:
        copy.write(found.to_bytes())
        yield copy.name
