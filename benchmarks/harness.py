"""What every benchmark needs: real posts, a Redis server, a clock, and a row to report."""

import csv
import gzip
import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from tests.support.servers import RedisProcess

MOODWIRE = str(Path(sys.executable).with_name("moodwire"))
RAW_TWEETS = "raw-tweets/uk-election-2015.jsonl.gz"
TEXTBOOK_KNN = {"k": 15, "threshold": 0.06, "weighting": "boolean", "metric": "euclidean"}


@dataclass(frozen=True)
class Row:
    job: str
    ours: float
    unit: str
    peer: str = ""
    theirs: float | None = None

    @property
    def ratio(self) -> float | None:
        """How many times better than the peer: a rate is better when higher, and all else when lower."""
        if not self.theirs:
            return None
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    megabytes: float


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    runs: int

    def labelled(self, name: str) -> tuple[list[str], list[str]]:
        csv.field_size_limit(1 << 24)
        with (self.data / f"{name}.csv").open(newline="", encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        return [row["text"] for row in rows], [row["label"] for row in rows]

    @cached_property
    def tweets(self) -> list[str]:
        """Distinct real tweets that no model here was trained on."""
        with gzip.open(self.data / RAW_TWEETS) as lines:
            texts = [json.loads(line)["text"] for line in lines]
        for name in ("semeval-2017-test", "twitter-samples-train", "twitter-samples-test"):
            texts += self.labelled(f"labelled/{name}")[0]
        return list(dict.fromkeys(texts))

    def posts(self, count: int) -> Iterator[dict[str, str]]:
        """The tweets, repeated as needed. Nothing that is measured caches a text's result."""
        for number in range(count):
            yield {"id": str(10**17 + number), "text": self.tweets[number % len(self.tweets)]}

    def median(self, measure: Callable[[], float]) -> float:
        return statistics.median(measure() for _ in range(self.runs))

    def in_turns(self, *measures: Callable[[], float]) -> list[float]:
        """The median of each, from alternate runs, so that a slow spell of the machine falls on all."""
        rounds = [[measure() for measure in measures] for _ in range(self.runs)]
        return list(map(statistics.median, zip(*rounds, strict=True)))

    def rates(self, *jobs: tuple[Callable[[list[str]], Any], Sequence[str]]) -> list[float]:
        """Texts a second, for each work on its texts. A run gets new strings, as Python keeps an old one's UTF-8."""

        def once(work: Callable[[list[str]], Any], texts: Sequence[str]) -> float:
            work(list(texts[:100]))
            fresh = [text.encode().decode() for text in texts]
            return len(fresh) / seconds(lambda: work(fresh))

        return self.in_turns(*(partial(once, *job) for job in jobs))

    def rate(self, work: Callable[[list[str]], Any], texts: Sequence[str]) -> float:
        return self.rates((work, texts))[0]

    @contextmanager
    def redis(self) -> Iterator[RedisProcess]:
        # A rewrite would take one of the cores at a random moment of someone's run.
        with RedisProcess(self.scratch, "--appendonly", "yes", "--auto-aof-rewrite-percentage", "0") as server:
            try:
                yield server
            finally:
                server.kill()
                shutil.rmtree(server.folder)


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peer(name: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", f"benchmarks.peers.{name}", *arguments]


# A child's peak memory starts from its parent's size, so a small process stands between this one and the command.
_MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print("", status, time.perf_counter() - started, usage.ru_utime + usage.ru_stime, megabytes, file=sys.stderr)
"""


def execute(*command: object) -> Usage:
    """Run a command to its end, dropping its output."""
    words = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
    said = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True).stderr.decode()
    status, *figures = said.split()[-4:]
    if status != "0":
        raise RuntimeError(f"{command} failed: {said}")
    return Usage(*map(float, figures))


@contextmanager
def running(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()
