"""Replay, export and the dashboard, on a pipeline that has done its work."""

from collections.abc import Iterator
from functools import partial

import httpx

import moodwire
from benchmarks.harness import MOODWIRE, Bench, Row, execute, running, seconds
from benchmarks.worker import drain_rate, fill, ours
from tests.support.servers import free_port, wait_for

TITLE = "Replay and export"


def page_seconds(bench: Bench, url: str) -> float:
    """For all that the page asks for when it opens."""
    port = free_port()
    with (
        running(MOODWIRE, "dashboard", "--port", port, "--token", "bench", "--redis", url),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": "Bearer bench"}) as page,
    ):

        def load() -> bool:
            try:
                return all(page.get(path).is_success for path in ("/", "/api/overview", "/api/selection", "/api/posts"))
            except httpx.ConnectError:
                return False

        wait_for(load)
        return bench.median(lambda: seconds(load))


def export_row(bench: Bench, pipeline: moodwire.Pipeline, at: list[str], ending: str, what: str) -> Row:
    """The peer has no start-up, and nothing to fetch."""
    path, frame = bench.scratch / f"out.{ending}", pipeline.frame().select_dtypes(exclude="datetimetz")
    writers = {"jsonl": partial(frame.to_json, orient="records", lines=True), "xlsx": frame.to_excel}
    write = partial(writers.get(ending) or getattr(frame, f"to_{ending}"), path)
    took, theirs = bench.in_turns(lambda: execute(MOODWIRE, "export", "-o", path, *at).seconds, lambda: seconds(write))
    job = f"`export` of {what} to `.{ending}`"
    return Row(job, len(frame) / took, "posts/s", "pandas, from memory", len(frame) / theirs)


def rows(bench: Bench) -> Iterator[Row]:
    peaks = {}
    for count, plain in ((100_000, False), (1_000_000, False), (100_000, True), (1_000_000, True)):
        with bench.redis() as server, moodwire.Pipeline(server.url) as pipeline:
            fill(bench, server, count, plain)
            execute(*ours(server.url), "--drain")
            at = ["--redis", server.url]
            if not plain:
                peaks[count] = [execute(MOODWIRE, name, *at).megabytes for name in ("replay", "export")]
            if count == (100_000 if plain else 1_000_000):
                form = "plain" if plain else "packed"
                rate = count / bench.median(lambda: seconds(pipeline.replay))
                theirs = bench.median(partial(drain_rate, bench, ours, count, plain))
                yield Row(f"replay, {form}", rate, "posts/s", "a worker on the same entries", theirs)
            for ending in ("jsonl",) if plain else ("xlsx",) if count < 1_000_000 else ("jsonl", "csv", "parquet"):
                yield export_row(bench, pipeline, at, ending, f"{count:,} {'plain' if plain else 'packed'} results")
    for name, tenth, whole in zip(("replay", "export"), *peaks.values(), strict=True):
        yield Row(f"`{name}` of a million, peak memory", whole, "MB", "a tenth of the posts", tenth)
