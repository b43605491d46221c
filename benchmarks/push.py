"""Pushing raw X v1.1 tweets from a file: whole commands, start-up included."""

import gzip
import hashlib
from collections.abc import Callable, Iterator, Sequence

from benchmarks.harness import MOODWIRE, RAW_TWEETS, Bench, Row, Usage, execute, peer

TITLE = "Pushing"


def rows(bench: Bench) -> Iterator[Row]:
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
