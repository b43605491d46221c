"""Pushing raw X v1.1 tweets from a file, start-up included, and single posts from Python."""

import gzip
import hashlib
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

import moodwire
from benchmarks.harness import MOODWIRE, RAW_TWEETS, Bench, Row, Usage, execute, peer, seconds
from moodwire.admission.admit import Admission
from moodwire.admission.dates import Dates
from moodwire.producer.publish.publisher import Publisher, PushSettings
from moodwire.store.pushes import Input
from moodwire.store.store import Store

TITLE = "Pushing"
SINGLE_POSTS = 5000


def push_live(url: str, texts: Iterable[str]) -> None:
    """Pushes as a feed does, which displaces the oldest results at the cap."""
    with closing(Store(url)) as store:
        Publisher(Input(store), PushSettings(), threading.Event()).push(Admission(Dates()).admit_objects(texts))


def rows(bench: Bench) -> Iterator[Row]:
    yield from file_rows(bench)
    texts = bench.tweets[:SINGLE_POSTS]
    with bench.redis() as server, moodwire.Pipeline(server.url) as pipeline:
        own, bare = bench.in_turns(
            lambda: seconds(lambda: [pipeline.push(text) for text in texts]),
            lambda: seconds(lambda: [server.client.xadd("bare", {"text": text}) for text in texts]),
        )
    yield Row("`Pipeline.push` of one post", len(texts) / own, "posts/s", "a bare XADD", len(texts) / bare)


def file_rows(bench: Bench) -> Iterator[Row]:
    tweets, path = gzip.decompress((bench.data / RAW_TWEETS).read_bytes()), bench.scratch / "tweets.jsonl"

    def usage(command: Callable[[str], Sequence[object]]) -> Usage:
        with path.open("rb") as file:  # each side finds the file in the page cache
            hashlib.file_digest(file, "sha1")
        with bench.redis() as server:
            return execute(*command(server.url))

    def ours(url: str) -> list[object]:
        return [MOODWIRE, "push", path, "--redis", url]

    for copies in (2, 20):
        with path.open("wb") as file:
            for copy in range(copies):  # with ids of its own, or `push` would drop it as repeats
                file.write(tweets.replace(b'"id_str": "', b'"id_str": "%d' % (10 + copy)))
        count = tweets.count(b"\n") * copies
        own, theirs = bench.in_turns(
            lambda: usage(ours).seconds, lambda: usage(lambda url: peer("pusher", url, path)).seconds
        )
        yield Row(f"{count:,} raw tweets", count / own, "posts/s", "`json.loads` and pipelined XADD", count / theirs)
        yield Row(f"{count:,} raw tweets, peak memory", usage(ours).megabytes, "MB")
    path.unlink()
