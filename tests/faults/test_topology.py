"""MOODWIRE_TOPOLOGY_POSTS sets how many posts pass through each failover."""

import os
from collections import Counter

import pytest

from support import topologies
from support.commands import Commands
from support.ledger import Ledger
from support.pages import open_page

POSTS = int(os.environ.get("MOODWIRE_TOPOLOGY_POSTS", 60_000))


def start_load(commands, ledger, seconds):
    for _ in range(2):
        commands.start("worker", "--claim-after", 2)
    ledger.wait(lambda now: len(now["workers"]) == 2)
    shares = {"--packed": POSTS * 4 // 5, "--plain": POSTS // 5}
    paths = {form: ledger.write(commands.folder / f"{form[2:]}.jsonl", count) for form, count in shares.items()}
    producers = [commands.start("push", paths[form], form, "--rate", shares[form] / seconds) for form in shares]
    ledger.wait(lambda now: now["processed"] > POSTS / 10)
    return producers


def check_every_total(commands, ledger, producers):
    assert [producer.poll() for producer in producers] == [None, None], "the fault came after the load"
    assert [producer.wait(300) for producer in producers] == [0, 0]
    ledger.wait_until_drained()
    ledger.check()
    shown = open_page(commands).get("/api/overview").json()["totals"][""]
    exported = sum(row["posts"] for row in commands.lines("export", "--counts", "1d"))
    assert (
        sum(shown.values())
        == exported
        == commands.json("replay")["count"]
        == commands.json("status")["processed"]
        == POSTS
    )


@pytest.mark.parametrize("kind", ["redis-7.0", "valkey"])
def test_a_cluster_is_resharded_and_loses_a_primary_under_load(tmp_path, kind):
    with topologies.cluster(tmp_path, kind) as cluster, Commands(tmp_path, cluster.url) as commands:
        keys = [part["tweets"] for part in commands.json("init", "--partitions", 6)["partitions"]]
        assert list(Counter(map(cluster.owner, keys)).values()) == [2, 2, 2]
        ledger = Ledger(cluster.url)
        producers = start_load(commands, ledger, seconds=10 + POSTS / 25_000)
        cluster.move(keys[0])
        victim = cluster.owner(keys[0])
        victim.kill()
        ledger.url = commands.environment["MOODWIRE_REDIS"] = cluster.living()[0].url
        check_every_total(commands, ledger, producers)
        assert cluster.owner(keys[0]) is not victim


@pytest.mark.parametrize(("kind", "fault"), [("redis-8", "kill"), ("redis-7.0", "manual")])
def test_sentinel_fails_over_under_load(tmp_path, kind, fault):
    with topologies.sentinel(tmp_path, kind) as (url, primary, replica, watcher), Commands(tmp_path, url) as commands:
        ledger = Ledger(url)
        producers = start_load(commands, ledger, seconds=6 + POSTS / 25_000)
        primary.kill() if fault == "kill" else watcher.client.execute_command("SENTINEL", "FAILOVER", "posts")
        check_every_total(commands, ledger, producers)
        assert replica.client.role()[0] == b"master"
        assert not any("lost recent writes" in producer.said() for producer in producers)
        refused = commands("push", "sample", "--redis", url.replace("posts", "typo"), "--pipeline", "new", code=1)
        assert ("know: posts" in refused.stderr, replica.client.keys("*new*")) == (True, [])


def test_one_worker_serves_every_partition_that_it_can_reach(tmp_path):
    with topologies.cluster(tmp_path, replicas=0) as cluster, Commands(tmp_path, cluster.url) as commands:
        assert "only 0" in commands("init", "--redis", f"{cluster.url}/1", code=1).stderr
        assert not any(node.client.dbsize() for node in cluster.nodes)
        keys = [part["tweets"] for part in commands.json("init", "--partitions", 3)["partitions"]]
        assert "fixed" in commands("init", "--partitions", 4, code=2).stderr
        home, gone, other = map(cluster.owner, keys)
        ledger = Ledger(home.url)
        ledger.push(6000)
        commands.start("worker")
        ledger.wait_until_drained()
        assert [part["processed"] for part in ledger.status()["partitions"]] == [2000] * 3
        assert len(commands.lines("tail", "--group", "app", "--no-follow")) == 6000
        assert commands.json("classify", "good", "--model", commands.json("model", "promote", "default")["id"])
        gone.kill()
        for node, key in ((home, keys[0]), (other, keys[2])):  # as a producer that knows nothing of moodwire would
            node.client.xadd(key, {"text": "still here"})
        ledger.wait(lambda now: now["processed"] == 4002 and now["problems"][0]["cause"] == "unreachable")
