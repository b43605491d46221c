import pytest

from support.ledger import Ledger
from support.servers import RedisProcess, wait_for

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"


@pytest.fixture
def ledger(server):
    return Ledger(server.url)


def trimmed(status, name):
    return status["retention"][name]["trimmed_by_window"] + status["retention"][name]["trimmed_by_cap"]


@pytest.mark.parametrize(("form", "count"), [("--packed", 600_000), ("--plain", 200_000)])
def test_more_posts_than_fit_pass_through_a_small_redis_unattended(offline, tmp_path, form, count):
    with RedisProcess(tmp_path, "--maxmemory", "40mb") as server:
        ledger = Ledger(server.url)
        offline.start("worker", "--redis", server.url)
        live = ledger.write(tmp_path / "posts.jsonl", count).read_text()
        offline("push", "-", form, "--redis", server.url, stdin=live)
        ledger.wait_until_drained()
        now = ledger.status()
        assert (now["processed"], now["lost"], now["memory"]["full"]) == (count, 0, False)
        assert 0 < trimmed(now, "input") < count
        assert 0 < trimmed(now, "results") < count


def test_what_a_cap_drops_is_counted_in_posts(server, cli, ledger, pipeline):
    cli("init", "--results-cap", "1mb")
    ledger.push(8000, plain=True)
    ledger.push(40_000)
    cli.start("worker")
    ledger.wait(lambda now: not now["backlog"] and now["retention"]["results"]["bytes"] <= 1 << 20)
    assert (
        ledger.status()["retention"]["results"]["trimmed_by_cap"]
        == 48_000 - len(list(pipeline.results(partial=True)))
        > 8000
    )


def test_the_window_drops_finished_input_and_nothing_pending_or_unread(server, cli, ledger):
    cli("init", "--window", "1s")
    ledger.push(2000)
    ledger.push(10, plain=True)
    cli("worker", "--drain")
    ledger.push(500)
    [(held, _)] = server.client.xreadgroup("workers", "slow", {TWEETS: ">"})[0][1]
    server.client.xgroup_create(TWEETS, "archive", held)
    ledger.push(700)
    cli.start("worker", "--claim-after", 3600)
    ledger.wait(lambda now: now["processed"] == 2710 and trimmed(now, "input") >= 2000)
    assert held in dict(server.client.xrange(TWEETS))
    cli("worker", "--drain", "--claim-after", 0.01)
    assert server.client.xrange(TWEETS, f"({held.decode()}"), "the other group has not read this"
    server.client.xgroup_destroy(TWEETS, "archive")
    ledger.wait(lambda now: trimmed(now, "input") == 3210)
    assert server.client.xlen(TWEETS) == 0
    ledger.check()


def test_a_producer_waits_for_workers_and_says_why(cli, ledger, tmp_path):
    cli("init", "--input-cap", "1mb")
    producer = cli.start("push", ledger.write(tmp_path / "posts.jsonl", 80_000))
    wait_for(lambda: "Start more workers" in producer.said())
    assert ledger.status()["problems"][0]["cause"] == "no_workers"
    cli.start("worker")
    assert producer.wait(60) == 0
    ledger.wait_until_drained()
    ledger.check()


def test_entries_that_are_larger_than_the_room_that_trimming_leaves_get_in(cli, pipeline, tmp_path):
    cli("init", "--input-cap", "1mb")
    (tmp_path / "long.txt").write_text("".join(f"{'good ' * 80}{number}\n" for number in range(6000)))
    cli.start("worker")
    assert cli.start("push", "long.txt").wait(60) == 0
    wait_for(lambda: len(list(pipeline.results())) == 6000)


def test_workers_wait_for_a_reader_that_then_misses_nothing(cli, ledger, pipeline):
    cli("init", "--results-cap", "1mb")
    assert list(pipeline.results(group="billing")) == []
    ledger.push(80_000)
    worker = cli.start("worker")
    wait_for(lambda: "'billing' has not read" in worker.said())
    now = ledger.status()
    assert (now["problems"][0]["cause"], trimmed(now, "results"), now["unread"] > 0) == ("slow_reader", 0, True)
    seen = []
    wait_for(lambda: seen.extend(result.id for result in pipeline.results(group="billing")) or len(seen) >= 80_000)
    assert sorted(seen) == sorted(ledger.ids)


def test_run_loses_no_result_on_a_redis_too_small_for_them(offline, tmp_path):
    with RedisProcess(tmp_path, "--maxmemory", "12mb") as server:
        ledger = Ledger(server.url)
        offline("run", ledger.write(tmp_path / "posts.jsonl", 300_000), "-o", "out.csv", "--redis", server.url)
    assert [line.split(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()[1:]] == ledger.ids


def test_a_files_checkpoint_is_forgotten_after_half_a_year(server, cli, tmp_path):
    key = "moodwire:{main}:checkpoints"
    for name in ("old", "new"):
        (tmp_path / f"{name}.txt").write_text(f"the {name} post\n")
    cli("push", "old.txt")
    for field, value in server.client.hgetall(key).items():
        if field:
            written, _, rest = value.partition(b" ")
            server.client.hset(key, field, b"%d %b" % (int(written) - 181 * 86_400_000, rest))
    cli("push", "new.txt")
    cli("worker", "--drain")
    assert [cli.json("push", f"{name}.txt")["pushed"] for name in ("old", "new")] == [1, 0]
