import json
import re
import shutil
import stat
import threading
import time
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import quote

import pytest

import moodwire
from moodwire.dashboard.server import dashboard_site
from moodwire.errors import DatabaseError, UsageError
from moodwire.sink.database import open_database
from moodwire.sink.rows import OvertakenError, PipelineRows
from moodwire.store.erasure import erase, next_entry
from moodwire.store.erasure.forget import forget
from moodwire.store.store import Store
from moodwire.wire.deletions import Deletion
from moodwire.worker.settings import WorkerSettings
from moodwire.worker.worker import Worker
from support.databases import PASSWORD, PostgresProcess, SqliteFile, row_count
from support.feeds import Jetstream
from support.ledger import push_live
from support.pages import open_page
from support.servers import free_port, wait_for
from support.traces import keys_with
from support.workers import drain, working


@pytest.fixture(scope="module")
def postgres():
    with PostgresProcess() as started:
        yield started


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return SqliteFile(tmp_path / "results.db")
    server = request.getfixturevalue("postgres")
    server.query("DROP TABLE IF EXISTS results, moodwire_sinks")
    return server


def label(url, name="main"):
    with closing(Store(url, name)) as store:
        Worker(store, WorkerSettings(drain=True), threading.Event()).run()


def as_object(cell):
    return json.loads(cell) if isinstance(cell, str) else cell


@pytest.mark.parametrize("plain", [False, True])
def test_a_row_has_its_result_whatever_the_post_holds(server, pipeline, database, plain):
    long = "".join(chr(0x1F300 + number * 7919 % 700) for number in range(5000))
    dated = {"id": "1", "text": "loving this", "author": "@Émile", "created_at": "2026-03-01T09:30:00Z", "likes": "7"}
    odd = {
        "id": "2\0",
        "text": "a\0b \\u0000 \\\0 '); DROP TABLE results; %s ?",
        'a"\0': "\0",
        "time": "x",
        "fields": "y",
    }
    pipeline.push([dated, odd, {"id": long, "text": "x" * (1 << 20), "author": long}, {"text": ""}], plain=plain)
    label(server.url)
    assert (drain(server.url, database), drain(server.url, database)) == (4, 0)

    def stored(text):
        return text if isinstance(database, SqliteFile) else text.replace("\0", "\ufffd")

    names = "text, label, confidence, score, reason, model, entry, probabilities, id, account, time, fields"
    rows = {key: row for key, *row in database.query(f"SELECT key, {names} FROM results")}
    results = sorted(pipeline.results(), key=lambda one: (one.entry, one.key))
    for one in results:
        assert rows[one.key][:7] == [
            stored(one.text),
            one.label,
            one.confidence,
            one.score,
            one.reason,
            one.model,
            one.entry,
        ]
        assert as_object(rows[one.key][7]) == one.probabilities
    first, second, third, fourth = ((*rows[one.key][8:11], as_object(rows[one.key][11])) for one in results)
    assert (first[:2], first[3]) == (("1", "émile"), {"created_at": dated["created_at"], "likes": "7"})
    assert str(first[2]) in ("2026-03-01T09:30:00.000Z", "2026-03-01 09:30:00+00:00")
    assert (second[0], second[3]) == (stored("2\0"), {stored('a"\0'): stored("\0"), "time": "x", "fields": "y"})
    assert (third[0], third[3], fourth[3]) == (long[:500], {"id": long}, None)


def test_equal_keys_of_other_pipelines_and_of_a_dropped_one_are_kept_apart(server, database):
    for name, text in (("main", "first"), ("other", "second"), ("main", "third")):
        with closing(Store(server.url, name)) as store:
            store.delete()
            server.client.xadd(store.first.keys.tweets, {"text": text}, id="5-0")
        label(server.url, name)
        assert drain(server.url, database, name) == 1
    assert sorted(database.query("SELECT key, pipeline, text FROM results")) == [
        ("5-0.0", "main", "first"),
        ("5-0.0", "main", "third"),
        ("5-0.0", "other", "second"),
    ]


def test_each_database_gets_every_result_and_so_does_a_table_that_is_made_again(server, pipeline, database, tmp_path):
    (tmp_path / "other").mkdir()
    other = SqliteFile(tmp_path / "other" / "results.db")
    pipeline.push(["good", "bad"])
    label(server.url)
    assert (drain(server.url, database), drain(server.url, other)) == (2, 2)
    database.query("DROP TABLE results")
    assert drain(server.url, database) == 2


@pytest.mark.parametrize("plain", [False, True])
def test_a_forgotten_post_leaves_the_table_and_is_not_written_later(server, pipeline, database, plain):
    posts = [{"id": f"post\0{n}", "text": f"secret{n}", "author": "@ÉMILE" if n < 2 else "ann"} for n in range(4)]
    with moodwire.Pipeline(server.url, "other") as other:
        other.push(posts[0] | {"text": "another pipeline's"})
    label(server.url, "other")
    drain(server.url, database, "other")
    pipeline.push(posts, plain=plain)
    label(server.url)
    assert drain(server.url, database) == 4
    pipeline.push([{"id": "unwritten", "text": "secret4"}, {"id": "kept", "text": "kept"}], plain=plain)
    label(server.url)
    with closing(Store(server.url)) as store:
        forget(store, ids=["post\0" + "2", "unwritten"], authors=["émile"])
    assert drain(server.url, database) == 1
    assert sorted(database.query("SELECT text FROM results")) == [("another pipeline's",), ("kept",), ("secret3",)]


@pytest.mark.parametrize("named", [{"ids": ["original"]}, {"authors": ["eve"]}])
def test_reposts_leave_the_table_with_their_original_when_redis_has_neither(server, pipeline, database, named):
    original = {"id": "original", "text": "secret", "author": "eve"}
    pipeline.push([original, {"text": "secret", "repost_of": "original"}, {"text": "kept", "repost_of": "another"}])
    label(server.url)
    assert drain(server.url, database) == 3
    with closing(Store(server.url)) as store:
        store.empty()
        forget(store, **named)
    drain(server.url, database)
    assert database.query("SELECT text FROM results") == [("kept",)]


def test_a_post_that_is_deleted_after_the_sink_has_read_it_is_not_left_in_the_table(
    server, pipeline, tmp_path, monkeypatch
):
    def delete_first(share, batches):
        with closing(Store(server.url)) as store:
            if any("c" in columns["text"] for columns in batches):
                erase(store, [Deletion(reason="deleted", id="d", before=next_entry(store.first))])
        return write(share, batches)

    for text in "abcd":  # the sink reads one entry first, and then several at a time
        pipeline.push({"id": text, "text": text})
        label(server.url)
    write, database = PipelineRows.write, SqliteFile(tmp_path / "results.db")
    monkeypatch.setattr(PipelineRows, "write", delete_first)
    monkeypatch.setattr("moodwire.sink.sink.COMMIT_ROWS", 1)
    drain(server.url, database)
    assert sorted(database.query("SELECT text FROM results")) == [("a",), ("b",), ("c",)]


def test_a_sink_drops_the_results_in_hand_if_another_has_applied_deletions(database):
    with closing(open_database(database.url)) as opened:
        slow, quick = PipelineRows(opened, "main"), PipelineRows(opened, "main")
        quick.erase([Deletion(reason="deleted", id="7")])
        assert quick.write([]) == 0
        with pytest.raises(OvertakenError):
            slow.write([])


def test_a_table_that_is_not_ours_or_is_of_a_later_version_is_refused(server, pipeline, database):
    database.query("CREATE TABLE results (key text, score integer)")
    with pytest.raises(DatabaseError, match="not moodwire's"):
        drain(server.url, database)
    assert pipeline.status()["readers"] == []
    database.query("DROP TABLE results")
    drain(server.url, database)
    database.query("UPDATE moodwire_sinks SET format = 3")
    with pytest.raises(DatabaseError, match="later moodwire"):
        drain(server.url, database)


def test_a_row_that_the_database_refuses_stays_in_redis(server, pipeline, database):
    drain(server.url, database)
    database.query("CREATE UNIQUE INDEX theirs ON results (text)")
    pipeline.push(["same", "same"])
    label(server.url)
    with pytest.raises(DatabaseError, match="cannot be used"):
        drain(server.url, database)
    database.query("DROP INDEX theirs")
    assert drain(server.url, database) == 2


def test_a_running_sink_follows_a_pipeline_that_is_dropped_and_made_again(server, cli, tmp_path):
    database = SqliteFile(tmp_path / "results.db")
    sink = cli.start("sink", "sqlite:///results.db")
    for count in (1, 2):
        with moodwire.Pipeline(server.url) as pipeline:
            pipeline.push("good")
        label(server.url)
        wait_for(lambda count=count: row_count(database) == count)
        cli("drop", "--yes")
    sink.terminate()
    assert (sink.wait(30), "Wrote 2 results" in sink.said()) == (0, True)


def test_a_late_sink_says_what_the_cap_has_dropped(server, pipeline, cli, tmp_path):
    cli("init", "--results-cap", "1mb")
    cli.start("worker")
    push_live(server.url, (f"good {number} {'x' * 200}" for number in range(20_000)))
    wait_for(lambda: (now := pipeline.status())["retention"]["results"]["trimmed_by_cap"] and not now["backlog"])
    said = cli("sink", "sqlite:///results.db", "--drain").stderr
    dropped = pipeline.status()["retention"]["results"]["trimmed_by_cap"]
    assert "cap has dropped" in said
    assert 20_000 - dropped <= row_count(SqliteFile(tmp_path / "results.db")) < 20_000


def test_a_wrong_url_gets_its_cause_and_never_shows_the_password(cli, postgres, tmp_path):
    (tmp_path / "notes.db").write_text("not a database\n" * 100)
    postgres.query("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    for url, code, cause in (
        (postgres.url.replace("s3", "s4"), 1, "authentication failed"),
        (f"{postgres.url}_typo", 1, "does not exist"),
        (postgres.url.removesuffix("postgres") + "latin", 1, "UTF8"),
        (postgres.url.replace("%40", "@"), 2, "%40"),
        ("mysql://app:s3cr@127.0.0.1/db", 2, "SQLite or PostgreSQL"),
        ("results.db", 2, "sqlite:///results.db"),
        ("sqlite://", 2, "sqlite:///results.db"),
        ("sqlite:///notes.db", 1, "not a database"),
    ):
        said = cli("sink", url, "--drain", code=code).stderr
        assert (cause in said, "Fcr" in said or "3cr" in said or "/cr" in said) == (True, False), said


def test_an_error_at_the_first_connection_ends_the_sink_with_all_that_libpq_says(server, postgres):
    closed = f"127.0.0.1:{free_port()}"
    for url, causes in (
        (f"{postgres.url}?sslmode=require", ["does not support SSL"]),
        (f"postgresql://app@{closed}/db?password=secret", ["refused", "Is the server running"]),
        (postgres.url.replace("s3", "s4").replace("@", f"@{closed},"), ["refused", "authentication failed"]),
    ):
        with pytest.raises(DatabaseError) as raised:
            drain(server.url, SimpleNamespace(url=url))
        assert [cause for cause in causes if cause in str(raised.value)] == causes
        assert not re.search("secret|cr(@|%40)t", str(raised.value))


def test_any_form_that_libpq_takes_works(server, pipeline, postgres):
    postgres.query("DROP TABLE IF EXISTS results, moodwire_sinks; CREATE SCHEMA own")
    pipeline.push(["good"])
    label(server.url)
    urls = [
        postgres.url.replace("@", f"@127.0.0.1:{free_port()},") + "?target_session_attrs=read-write",
        postgres.url.replace("postgresql", "postgresql+psycopg"),
        f"postgres:///postgres?host=127.0.0.1&port={postgres.port}&user=app&password={quote(PASSWORD, safe='')}",
        f"host=127.0.0.1 port={postgres.port} user=app password='{PASSWORD}' dbname=postgres",
        f"{postgres.url}?options=-csearch_path=own",
    ]
    assert [drain(server.url, SimpleNamespace(url=url)) for url in urls] == [1, 0, 0, 0, 1]
    assert postgres.query("SELECT text FROM own.results") == [("good",)]


@pytest.mark.parametrize(
    "url",
    [f"postgresql://app:{password}@host/db" for password in ("hid@den", "hid/den", "1/den", "hid%den", "1/a?den")]
    + ["postgresql://app:hidden@[::1/db", "password=hid den", "postgresql://host/db?password=hid%den"],
)
def test_a_url_that_cannot_be_read_is_not_shown(url):
    with pytest.raises(UsageError, match="%40") as raised:
        open_database(url)
    assert not re.search("hid|den", str(raised.value))


@pytest.mark.skipif(not shutil.which("pgbouncer"), reason="PgBouncer is not installed")
def test_pgbouncer_works_and_its_refusal_of_an_option_ends_the_sink(server, pipeline, postgres):
    postgres.query("DROP TABLE IF EXISTS results, moodwire_sinks")
    pipeline.push(["good"])
    label(server.url)
    with postgres.pooled() as url:
        with pytest.raises(DatabaseError, match="unsupported startup parameter"):
            drain(server.url, SimpleNamespace(url=f"{url}?options=-cgeqo=off"))
        assert drain(server.url, SimpleNamespace(url=url)) == 1


def test_a_new_sqlite_file_is_for_its_owner_only_and_an_old_one_keeps_its_permissions(tmp_path):
    (tmp_path / "shared.db").touch()
    (tmp_path / "shared.db").chmod(0o640)
    for name, mode in (("new.db", 0o600), ("shared.db", 0o640)):
        with closing(open_database(f"sqlite:///{tmp_path / name}")) as database:
            PipelineRows(database, "main")
            assert [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.glob(f"{name}*")] == [mode] * 3


def test_after_a_feeds_delete_no_key_table_or_route_has_the_text(server, cli, database):
    def texts():
        return sorted(text for (text,) in database.query("SELECT text FROM results"))

    def routes_with(text):
        paths = [route.path for route in dashboard_site([]).routes if "GET" in (getattr(route, "methods", None) or ())]
        return [path for path in paths if text in page.get(path, params={"range": "all"}).text]

    page = open_page(cli)
    with Jetstream(2, 0, start_us=int(time.time() * 1e6)) as sky, working(server.url):
        cli.start("sink", database.url)
        cli.start("push", "bluesky", "--url", sky.url)
        for key, text in {"k1": "I hate xyzzy", "k2": "xyzzy is awful", "k3": "stays"}.items():
            sky.post(text, key)
        wait_for(lambda: row_count(database) == 3)
        assert {"/api/posts", "/api/posts.csv"} <= set(routes_with("xyzzy"))
        sky.delete("k1")
        sky.post("edited", "k2", operation="update")
        wait_for(lambda: texts() == ["edited", "stays"])
        wait_for(lambda: not routes_with("xyzzy"))
    assert keys_with(server, "xyzzy") == []
    if isinstance(database, SqliteFile):
        wait_for(lambda: not any(b"xyzzy" in file.read_bytes() for file in cli.folder.glob("results.db*")))
