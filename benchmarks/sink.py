"""Writing retained results to a new SQLite file: whole commands, start-up included."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from sqlalchemy import create_engine

from benchmarks.harness import MOODWIRE, Bench, Row, Usage, execute, peer
from benchmarks.worker import fill
from moodwire.sink.tables import RESULTS

TITLE = "The sink"
SIZES = (("packed", 100_000), ("packed", 1_000_000), ("plain", 500_000))


def written(bench: Bench, url: str, count: int, by_peer: bool) -> Usage:
    path = bench.scratch / "results.db"
    if by_peer:
        RESULTS.create(engine := create_engine(f"sqlite:///{path}"))
        engine.dispose()
        usage = execute(*peer("sqlite_sink", url, path))
    else:
        usage = execute(MOODWIRE, "sink", f"sqlite:///{path}", "--drain", "--redis", url)
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM results").fetchone() == (count,)
    path.unlink()
    return usage


def rate(bench: Bench, url: str, count: int, by_peer: bool) -> float:
    return count / written(bench, url, count, by_peer).seconds


def rows(bench: Bench) -> Iterator[Row]:
    for form, count in SIZES:
        with bench.redis() as server:
            fill(bench, server, count, form == "plain")
            execute(MOODWIRE, "worker", "--drain", "--redis", server.url)
            job, measure = f"{count:,} {form} results to SQLite", partial(rate, bench, server.url, count)
            if count > SIZES[0][1]:  # the smallest is there to compare its memory with
                ours, theirs = bench.in_turns(partial(measure, False), partial(measure, True))
                yield Row(job, ours, "posts/s", "redis-py and `executemany`", theirs)
            yield Row(f"{job}, peak memory", written(bench, server.url, count, False).megabytes, "MB")
