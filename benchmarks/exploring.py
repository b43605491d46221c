"""How soon the dashboard shows a slice of ten million retained results. The target is a second, so there is no peer."""

from collections.abc import Iterator
from contextlib import suppress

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
SLICES = {"an early bar": BAR, "a common word": {"q": "miliband"}, "a word that no post has": {"q": "zzyzx"}}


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
        with running(MOODWIRE, "dashboard", "--port", port, "--token", "bench", "--redis", server.url):
            wait_for(lambda: is_up(page))
            for name, query in SLICES.items():

                def ask(route: str, query: dict[str, object] = query) -> bool:
                    return page.get(f"/api/{route}", params=query).raise_for_status().json()["progress"] == 1

                first = bench.median(lambda: seconds(lambda: ask("posts")))
                yield Row(f"{name}: its first posts, or the search's progress", 1000 * first, "ms")
                whole = seconds(lambda: wait_for(lambda: ask("selection"), 1200))
                yield Row(f"{name}: all its posts read, for intervals and themes", whole, "s")
