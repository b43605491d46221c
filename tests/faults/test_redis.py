import pytest
import redis

from support.servers import wait_for

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"


def causes(status):
    return {problem["cause"] for problem in status["problems"]}


def test_a_full_redis_is_drained_by_a_worker_that_starts_meanwhile(server, cli, ledger, tmp_path):
    for post in ledger.posts(300):  # no moodwire producer has made the group or the other keys
        server.client.xadd(TWEETS, post)
    server.client.set("someone else's", "x" * (30 << 20))
    server.client.config_set("maxmemory", "24mb")
    with pytest.raises(redis.OutOfMemoryError):
        server.client.xadd(TWEETS, {"text": "refused"})
    cli("worker", "--drain")
    ledger.check()
    assert "redis_full" in causes(ledger.status())
    producer = cli.start("push", ledger.write(tmp_path / "more.jsonl", 100))
    wait_for(lambda: "is full" in producer.said())
    server.client.delete("someone else's")
    assert producer.wait(30) == 0
    cli("worker", "--drain")
    ledger.check()


def test_after_flushall_work_goes_on_and_the_loss_is_reported(server, cli, ledger):
    worker = cli.start("worker")
    ledger.push(100)
    ledger.wait(lambda now: now["processed"] == 100 and now["workers"])
    server.client.flushall()
    ledger.ids.clear()
    for post in ledger.posts(100):
        server.client.xadd(TWEETS, post)
    ledger.wait(lambda now: now["processed"] == 100 and "wiped" in causes(now))
    ledger.check()
    wait_for(lambda: "deleted the pipeline's keys" in worker.said())


def test_a_destroyed_group_resumes_without_repeats_or_holes(server, cli, ledger):
    ledger.push(50, plain=True)
    cli("worker", "--drain")
    ledger.push(300, plain=True)
    server.client.xreadgroup("workers", "slow", {TWEETS: ">"}, count=20)
    worker = cli.start("worker", "--claim-after", 3600)
    ledger.wait(lambda now: (now["processed"], now["pending"]) == (330, 20))
    server.client.xgroup_destroy(TWEETS, "workers")
    for post in ledger.posts(40):
        server.client.xadd(TWEETS, post)
    ledger.wait(lambda now: now["processed"] >= 390)
    ledger.check()
    assert worker.poll() is None


def test_a_results_key_of_the_wrong_type_stops_the_worker_and_loses_nothing(server, cli, ledger):
    worker = cli.start("worker")
    ledger.wait(lambda now: now["workers"])
    server.client.set(RESULTS, "in the way")
    for post in ledger.posts(20):
        server.client.xadd(TWEETS, post)
    assert worker.wait(30) == 1
    assert RESULTS in worker.said().splitlines()[-1]
    server.client.delete(RESULTS)
    cli("worker", "--drain", "--claim-after", 0.1)
    ledger.check()


def test_a_wrong_lag_misleads_nobody(server, cli, ledger):
    ledger.push(500, plain=True)
    cli("worker", "--drain")
    ledger.push(10, plain=True)
    server.client.bgrewriteaof()
    wait_for(lambda: server.client.info()["aof_rewrites"] and not server.client.info()["aof_rewrite_in_progress"])
    server.kill(15)
    server.start()
    [group] = server.client.xinfo_groups(TWEETS)
    server.client.xgroup_setid(TWEETS, "workers", group["last-delivered-id"], entries_read=1)  # wrong on every version
    assert server.client.xinfo_groups(TWEETS)[0]["lag"] != 10
    assert ledger.status()["unread"] == 10
    ledger.push(10)
    cli("worker", "--drain")
    ledger.check()


def test_entries_that_someone_trims_are_reported_as_lost(server, cli, ledger):
    ledger.push(3000)
    server.client.xreadgroup("workers", "gone", {TWEETS: ">"}, count=1)
    server.client.xtrim(TWEETS, 1, approximate=False)  # one pending entry, and one that nobody has read
    worker = cli.start("worker", "--claim-after", 0.1)
    ledger.wait(lambda now: now["lost"] >= 2000 and not now["backlog"])
    ledger.check(lost=2000)
    assert "deleted 1000" in worker.said()
    assert "lost" in causes(ledger.status())


def test_an_evicting_policy_is_refused(server, cli):
    server.client.config_set("maxmemory-policy", "allkeys-lru")
    assert "noeviction" in cli("push", "sample", code=1).stderr
    assert server.client.keys() == []
