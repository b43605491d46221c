"""moodwire worker"""

import gc
import threading
from contextlib import nullcontext
from typing import TYPE_CHECKING

import click

from moodwire.cli import process
from moodwire.cli.options import MODEL_HELP, Target, also_option, log_option, option, target_options
from moodwire.errors import UsageError
from moodwire.threads import WAKE_SECONDS, together
from moodwire.worker.settings import WorkerSettings

if TYPE_CHECKING:
    from moodwire.models.classifier import Classifier
    from moodwire.store.store import Store


@click.command("worker")
@option("--drain", is_flag=True, help="Exit when nothing is unread or pending.")
@option("--processes", type=click.IntRange(1), default=1, metavar="N", help="Run this many workers (1).")
@option("--model", metavar="MODEL", default="live", help=MODEL_HELP)
@option(
    "--results",
    type=click.Choice(["same", "plain"]),
    default="same",
    help="Write results plain or packed as their input was, or all plain.",
)
@option("--claim-after", type=float, default=WorkerSettings.claim_after, metavar="SECONDS",
        help="Take over entries that another worker has held for this long.")  # fmt: skip
@also_option
@log_option
@target_options
@click.option("--child", is_flag=True, hidden=True)
@click.option("--quiet", is_flag=True, hidden=True)
def command(
    drain: bool, processes: int, model: str, results: str, claim_after: float, also: tuple[str, ...], log: str,
    target: Target, child: bool, quiet: bool,
) -> None:  # fmt: skip
    """Label posts from the stream. Follows the live model, or uses the shipped one if none is published.

    SIGTERM or Ctrl-C finishes the current batch and exits; a second one exits at once.
    """
    from moodwire.local.presence import worker_present

    if child:
        process.exit_with_parent()
    process.set_up_logs("bare" if quiet else log, quiet)
    settings = WorkerSettings(drain, results == "plain", claim_after)
    with process.stop_request() as stop, nullcontext() if child else worker_present(target.pipeline, *also):
        from moodwire.connection.failures import StoppedError, Waiter, patiently

        try:
            stores = patiently(lambda: target.stores(also), stop)
            pinned = None if model == "live" else target.model(model)
            if processes == 1:
                _work(stores, settings, stop, pinned)
                return
            Waiter(stop).persist(target.store.set_up)
        except StoppedError:
            return
        from moodwire.local.workers import worker_processes

        same = [f"--model={model}", f"--results={results}", f"--claim-after={claim_after}", f"--log={log}"]
        same += [f"--also={name}" for name in also] + (["--drain"] if drain else [])
        with worker_processes(target.url, target.pipeline, processes, *same) as workers:
            while workers.check() and not stop.wait(WAKE_SECONDS):
                pass


def _work(stores: list["Store"], settings: WorkerSettings, stop: threading.Event, pinned: "Classifier | None") -> None:
    from moodwire.worker.worker import Worker

    if settings.drain and len(stores) > 1:
        raise UsageError("--drain works on one pipeline. Leave out --also.")
    workers = [Worker(store, settings, stop, pinned) for store in stores]
    gc.freeze()
    together(worker.run for worker in workers)  # when one ends, it stops the others
