import base64
import subprocess
import time
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

from moodwire.replay.retained import Retained
from moodwire.store import dead
from moodwire.store.store import Store
from moodwire.store.window import Window
from support.commands import json_lines
from support.ledger import Ledger
from support.servers import wait_for
from support.workers import StandIn, fail_on_poison, work

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"


def test_a_group_reader_that_stops_midway_gets_the_rest_and_its_unfinished_batch(server, cli, pipeline):
    ledger = Ledger(server.url)
    ledger.push(3000)
    cli("worker", "--drain")
    first = [result.id for result in islice(pipeline.results(group="app"), 1500)]
    second = [result["id"] for result in cli.lines("tail", "--group", "app", "--no-follow")]
    assert (len(second), set(first + second)) == (2000, set(ledger.ids))
    assert list(pipeline.results(group="app")) == []
    assert "No recent result matches" in cli("tail", "--label", "negativ", "--no-follow").stderr
    assert len(list(pipeline.results(group="other"))) == 3000
    cli("tail", "--group", "other", "--remove")
    assert [reader["group"] for reader in pipeline.status()["readers"]] == ["app"]


def test_tail_starts_with_the_last_results_and_follows(server, cli, pipeline):
    pipeline.push([f"old {number}" for number in range(30)])
    cli.start("worker")
    wait_for(lambda: pipeline.status()["processed"])
    tail = cli.start("tail", "-n", 2)
    wait_for(tail.printed)
    server.client.xadd(RESULTS, {"not": "a result"})
    server.client.xadd(TWEETS, {"text": "new"})
    wait_for(lambda: "new" in tail.printed())
    assert [result["text"] for result in json_lines(tail.printed())] == ["old 28", "old 29", "new"]
    tail.terminate()
    assert tail.wait(30) == 0
    assert "Passed over" in tail.said()


def test_a_closed_pipe_is_no_error(server, cli):
    Ledger(server.url).push(20_000)
    cli("worker", "--drain")
    tail = cli.start("tail", "--since", "1h", stdout=subprocess.PIPE)
    tail.stdout.readline()
    tail.stdout.close()
    assert (tail.wait(30), tail.said()) == (0, "")


def test_results_are_selected_by_arrival(cli, pipeline):
    pipeline.push(["before"])
    cli("worker", "--drain")
    between = datetime.now(UTC)
    time.sleep(0.01)
    pipeline.push(["after"])
    cli("worker", "--drain")
    assert [result.text for result in pipeline.results(since=between.isoformat())] == ["after"]
    assert [result.text for result in pipeline.results(since="1h", until=between)] == ["before"]


def test_dead_letters_are_listed_retried_and_purged(server, cli, pipeline):
    entries = [
        server.client.xadd(TWEETS, fields).decode() for fields in ({"text": b"\xff\x1b"}, {"id": "b"}, {"x": "y"})
    ]
    cli("worker", "--drain")
    letters = {letter["entry"]: letter for letter in cli.lines("dead", "list", "--json")}
    assert list(map(base64.b64decode, letters[entries[0]]["original_base64"])) == [b"text", b"\xff\x1b"]
    assert "text=\\xff\\x1b" in cli("dead", "list").stdout
    assert "no-such" in cli("dead", "purge", "b", "no-such", code=2).stderr
    assert cli.json("dead", "retry", "b") == {"retried": 1, "kept": 0}
    assert server.client.xrevrange(TWEETS, count=1)[0][1] == {b"id": b"b"}
    assert (pipeline.status()["dead"], pipeline.status()["unread"]) == (2, 1)
    assert cli.json("dead", "purge") == {"purged": 2}
    assert pipeline.status()["retention"]["dead"]["bytes"] == 0


def test_a_retried_post_is_replayed_once(server, pipeline):
    server.client.xadd(TWEETS, {"body": "too early"})
    server.client.xadd(TWEETS, {"text": "poison"})
    pipeline.push(["good", "poison"])
    work(server.url, StandIn(fail_on_poison), drain=True)
    with closing(Store(server.url)) as store:
        store.set_up(text_field="body")
        assert dead.retry(store) == (3, 0)
        work(server.url, drain=True)
        replayed = sorted(text for posts in Retained(store, Window()) for text in posts.texts)
    assert replayed == sorted(one.text for one in pipeline.results()) == ["good", "poison", "poison", "too early"]
    assert pipeline.status()["lost"] == 0
