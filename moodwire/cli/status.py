"""The commands `status` and `health`."""

import socket
from typing import TYPE_CHECKING

import click

from moodwire.cli import process
from moodwire.cli.options import Target, json_option, option, target_options
from moodwire.cli.terminal import as_json_text, label_bars, printable, size, table
from moodwire.errors import MoodwireError, UnavailableError
from moodwire.producer.options import FEEDS, SAMPLE
from moodwire.times import show_duration

if TYPE_CHECKING:
    from moodwire.store.health import Status, StreamState, WorkerState


@click.command("status")
@option("--watch", is_flag=True, help="Show it afresh every second, until Ctrl-C.")
@option("--dismiss", type=click.Choice(FEEDS), help="Stop reporting this feed as lost.")
@json_option
@target_options
def show_status(watch: bool, dismiss: str | None, as_json: bool, target: Target) -> None:
    """Show what the pipeline has done, what waits, who works, and what holds it up. Counts are in posts."""
    from moodwire.store.feeds import dismiss_feed
    from moodwire.store.status import status

    store = target.store
    if dismiss:
        dismiss_feed(store, dismiss)
    if not watch:
        report = status(store)
        click.echo(as_json_text(report) if as_json else shown(report))
        if not report.processed and target.pipeline != SAMPLE and Target(target.redis, SAMPLE).store.exists:
            click.echo(f"\nThe demo's posts are in a pipeline of their own: add --pipeline {SAMPLE}.", err=True)
        return
    with process.stop_request() as stop:
        while not stop.is_set():
            try:
                screen = as_json_text(status(store)) if as_json else shown(status(store))
            except UnavailableError as error:
                screen = as_json_text({"error": str(error)}) if as_json else f"! {error}"
            if not as_json:
                click.clear()
            click.echo(screen)
            stop.wait(1)


def shown(report: "Status") -> str:
    sections = [
        f"Pipeline {report.pipeline} on {report.redis}",
        "" if report.exists else "Nothing has used this pipeline yet. If you expected posts, check --pipeline.",
        "\n".join(click.style(f"! {printable(problem.message)}", bold=True) for problem in report.problems),
        table(_figures(report), "<<"),
        label_bars(report.labels),
        _workers(report.workers),
        retention_table(report.retention),
        table(
            [("Input stream", "Processed", "Waiting")]
            + [(part.tweets, f"{part.processed:,}", f"{part.unread + part.pending:,}") for part in report.partitions],
            "<>>",
        ),
    ]
    return "\n\n".join(filter(None, sections))


def _figures(report: "Status") -> list[tuple[str, str]]:
    memory = report.memory
    used = size(memory.used) if memory.used else "not reported"
    age = f", the oldest for {show_duration(report.backlog_seconds)}" if report.backlog else ""
    figures = {
        "Processed": f"{report.processed:,}, now {report.rate:,.0f} a second",
        "Waiting": f"{report.unread:,} unread and {report.pending:,} pending{age}",
        "Latency": f"{show_duration(report.latency_seconds)} for the last batch",
        "Dead": f"{report.dead:,} (moodwire dead list)" if report.dead else "0",
        "Skipped": report.skipped and f"{report.skipped:,} notices",
        "Model": report.live_model or "the shipped one",
        "Dropped": report.models_dropped and f"{report.models_dropped:,} old models",
        "Memory": f"{used} of {size(memory.max)}" if memory.max else used,
    }
    readers = [
        ("Reader", f"{printable(reader.group)}, {show_duration(reader.behind_seconds)} behind")
        for reader in report.readers
    ]
    feeds = [
        (
            "Feed",
            printable(f"{feed.feed} {feed.server}".strip()) + (", lost" if feed.lost else f", {feed.pushed:,} pushed"),
        )
        for feed in report.feeds
    ]
    return [(name, figure) for name, figure in figures.items() if figure] + feeds + readers


def _workers(workers: list["WorkerState"]) -> str:
    rows = [(printable(one.name), one.model, f"{one.processed:,}", f"{one.rate:,.0f}") for one in workers]
    return table([("Worker", "Model", "Processed", "A second"), *rows], "<<>>") if rows else "  No worker is running."


def retention_table(retention: dict[str, "StreamState"]) -> str:
    rows = [("Kept", "Size", "Cap", "Window", "Trimmed by window", "by cap", "up to")]
    for name, kept in retention.items():
        window = show_duration(kept.window_seconds) if kept.window_seconds else "-"
        trimmed = f"{kept.trimmed_by_window:,}", f"{kept.trimmed_by_cap:,}", kept.trimmed_until or "-"
        rows.append((name, size(kept.bytes), size(kept.cap), window, *trimmed))
    return table(rows, "<>>>>><")


PATIENCE_SECONDS = 15


@click.command("health")
@option("--worker", is_flag=True, help="Instead, check only that a worker on this host is alive, even with Redis down.")
@target_options
def check_health(worker: bool, target: Target) -> None:
    """Exit 0 if the pipeline is working, and otherwise print the cause and exit 1."""
    from moodwire.store.health import STALLS
    from moodwire.store.status import status

    if worker:
        _check_worker(target)
    elif causes := [one.message for one in status(target.store).problems if one.cause in STALLS]:
        raise MoodwireError(" ".join(causes))
    elif not target.store.exists:
        raise MoodwireError(f"There is no pipeline {target.pipeline} on that server. Check --pipeline and --redis.")
    click.echo("ok")


def _check_worker(target: Target) -> None:
    """Raises unless a worker is alive here. One that waits out an outage of Redis counts, as no restart would help."""
    from moodwire.local.presence import may_have_worker
    from moodwire.store.status import Snapshot

    try:
        workers = Snapshot(target.store.first).workers(PATIENCE_SECONDS)
    except UnavailableError as error:
        if not may_have_worker(target.pipeline):
            raise MoodwireError(f"No worker runs on this host. {error}") from error
        click.echo(f"The worker is waiting. {error}", err=True)
        return
    if socket.gethostname() not in {one.name.rsplit("-", 2)[0] for one in workers}:
        raise MoodwireError("No worker on this host has reported lately. See its log.")
