"""How soon the dashboard shows a slice of ten million retained results, and how much memory that takes."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

import httpx

import moodwire
from benchmarks.harness import MOODWIRE, Bench, Row, execute, running, seconds
from benchmarks.worker import ours
from moodwire.posts import TIME_FIELD, Posts
from moodwire.wire.packed import FIELD, pack_posts
from tests.support.servers import RedisProcess, free_port, wait_for

TITLE = "Exploring in the dashboard"
POSTS, POSTS_AN_ENTRY = 10_000_000, 1000
START, POSTS_A_SECOND = 1_430_000_000, 4
BAR = {"range": "all", "from": START // 86_400 * 86_400 + 86_400, "to": START // 86_400 * 86_400 + 2 * 86_400}
SEARCHES = {"a common word": ("miliband", "farage", "cameron"), "a rare word": ("kitten", "pizza", "dentist")}
"""Each run has a word of its own, because the dashboard remembers its last few searches."""


def fill(bench: Bench, server: RedisProcess, count: int) -> None:
    """A month of dated posts, all retained."""
    execute(MOODWIRE, "init", "--redis", server.url, "--results-cap", "6gb", "--input-cap", "200mb")
    with running(*ours(server.url)), moodwire.Pipeline(server.url) as pipeline:
        for first in range(0, count, POSTS_AN_ENTRY):
            numbers = range(first, first + POSTS_AN_ENTRY)
            texts = [bench.tweets[number % len(bench.tweets)] for number in numbers]
            posts = Posts({"text": texts, TIME_FIELD: [START + number / POSTS_A_SECOND for number in numbers]})
            server.client.xadd("moodwire:{main}:tweets", {FIELD: pack_posts(posts)})
        wait_for(lambda: pipeline.status()["processed"] == count, 1200)


def is_up(page: httpx.Client) -> bool:
    with suppress(httpx.ConnectError):
        return page.get("/api/overview").is_success
    return False


def rows(bench: Bench, count: int = POSTS) -> Iterator[Row]:
    port, headers = free_port(), {"Authorization": "Bearer bench"}
    with (
        bench.redis() as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as page,
    ):
        fill(bench, server, count)
        export = execute(MOODWIRE, "export", "--redis", server.url, "-o", bench.scratch / "explored.csv").seconds
        (bench.scratch / "explored.csv").unlink()
        with running(MOODWIRE, "dashboard", "--port", port, "--token", "bench", "--redis", server.url) as process:
            wait_for(lambda: is_up(page))

            def time_of(route: str, query: dict[str, object]) -> float:
                def is_done() -> bool:
                    return bool(page.get(f"/api/{route}", params=query).raise_for_status().json()["progress"] == 1)

                return seconds(lambda: wait_for(is_done, 1200))

            yield Row("an early bar, with nothing cached: its posts, shares and themes", time_of("selection", BAR), "s")
            yield Row("all the results, with their first reading", time_of("selection", {"range": "all"}), "s")
            for name, words in SEARCHES.items():
                took = median(time_of("selection", {"range": "all", "q": word}) for word in words)
                yield Row(f"a search for {name}, with its shares and themes", took, "s", "exporting them all", export)
            pressing = time_of("posts", {"range": "all", "sort": "pressing"})
            yield Row("the most pressing posts", pressing, "s")
            peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
            yield Row("the dashboard's peak memory", int(peak[1]) / 1024 if peak else math.nan, "MB")
