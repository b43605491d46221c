"""MOODWIRE_SINK_POSTS sets how many results go into each database."""

import os
import sqlite3
from contextlib import closing

import pytest

from support.databases import PostgresProcess, SqliteFile, row_count
from support.servers import wait_for

POSTS = int(os.environ.get("MOODWIRE_SINK_POSTS", 60_000))
STAGES = 6


@pytest.fixture
def kind():
    return "redis-8"


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    if request.param == "sqlite":
        yield SqliteFile(tmp_path / "results.db")
    else:
        with PostgresProcess() as started:
            yield started


def take_away(database, sink):
    """Until the sink has noticed. SQLite has no server to kill, but another program can hold its lock."""
    waits = sink.said().count("Waiting. The database")
    if isinstance(database, SqliteFile):
        with closing(sqlite3.connect(database.path, timeout=60)) as holder:
            holder.execute("BEGIN IMMEDIATE")
            wait_for(lambda: sink.said().count("Waiting. The database") > waits)
    else:
        database.kill()
        wait_for(lambda: sink.said().count("Waiting. The database") > waits)
        database.start()


def test_each_result_is_written_once_through_kills_of_the_sink_and_the_database(server, cli, ledger, database):
    def unacknowledged():
        groups = server.client.xinfo_groups("moodwire:{main}:results")
        return sum(group["pending"] for group in groups)

    cli("init")
    cli.start("worker")
    sink, caught_holding = cli.start("sink", database.url), 0
    wait_for(lambda: "Writing" in sink.said())
    for stage in range(STAGES):
        before = row_count(database)
        ledger.push(POSTS // STAGES * 9 // 10)
        ledger.push(POSTS // STAGES // 10, plain=True)
        wait_for(lambda before=before: unacknowledged() or row_count(database) > before)
        if stage % 2:
            wait_for(lambda sink=sink: "Writing" in sink.said())
            ledger.push(1)
            take_away(database, sink)
        else:
            sink.kill()
            sink.wait()
            caught_holding += bool(unacknowledged())
            sink = cli.start("sink", database.url)
    assert caught_holding, "no kill came while the sink held results"
    assert sink.poll() is None
    cli("sink", database.url, "--drain")  # beside the one that still runs
    wait_for(lambda: not unacknowledged())
    assert sorted(one for (one,) in database.query("SELECT id FROM results")) == sorted(ledger.ids)
