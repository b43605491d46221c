"""Deletes, edits and `forget`: the text leaves every place, and the pipeline's books stay right."""

import json
import threading
import time
from contextlib import closing

import pytest

from moodwire.posts import Posts
from moodwire.store import labels, quotes, results
from moodwire.store.erasure import directory, erase, next_entry
from moodwire.store.erasure.announcements import DeletionReader
from moodwire.store.erasure.forget import forget
from moodwire.store.erasure.queue import Removals, queue_removals
from moodwire.store.results import GroupReader, remove_group
from moodwire.store.retention import Retention
from moodwire.store.store import Store
from moodwire.store.window import Window
from moodwire.wire.deletions import Deletion
from moodwire.wire.letters import Letter
from moodwire.wire.packed import pack_posts
from support.feeds import TOKEN, Jetstream, Mastodon, X
from support.pages import open_page
from support.servers import KINDS, RedisProcess, wait_for
from support.topologies import cluster
from support.traces import keys_with
from support.workers import work, working

TWEETS, RESULTS, DELETIONS = (f"moodwire:{{main}}:{name}" for name in ("tweets", "results", "deletions"))


@pytest.fixture
def kind():
    return "redis-8"


@pytest.fixture
def server(tmp_path, kind):
    with RedisProcess(tmp_path, kind=kind) as started:
        yield started


@pytest.fixture
def store(server):
    with closing(Store(server.url)) as opened:
        opened.set_up()
        yield opened


@pytest.fixture(autouse=True)
def tokens(monkeypatch):
    monkeypatch.setenv("MASTODON_TOKEN", TOKEN)
    monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)


def texts(pipeline):
    return sorted(result.text for result in pipeline.results())


def announced(server):
    return [
        {name.decode(): value.decode() for name, value in one.items()} for _, one in server.client.xrange(DELETIONS)
    ]


def assert_books_are_right(pipeline, store):
    Retention(store, store.first).trim()
    status = pipeline.status()
    assert (status["backlog"], status["lost"]) == (0, 0)


@pytest.mark.parametrize("version", [1, 2])
def test_blueskys_deletes_edits_and_removed_accounts_leave_no_trace(server, cli, pipeline, store, version):
    with Jetstream(version) as sky, working(server.url):
        deleted = sky.post("secret one", "k1")
        sky.post("secret two", "k2")
        sky.post("secret three", "k3")
        sky.post("secret four", "k1", "did:plc:gone")
        sky.post("stays", "k1", "did:plc:throttled")
        feed = cli.start("push", "bluesky", "--url", sky.url)
        wait_for(lambda: server.client.xlen(RESULTS) == 5)
        [entry] = [result.entry for result in pipeline.results() if result.id == deleted]
        quotes.keep(store, {"label:1": quotes.Quote(id=deleted, entry=entry, text="secret one")})
        sky.delete("k1")
        sky.post("edited", "k2", operation="update")
        sky.delete("k3")
        sky.post("created again", "k3")
        sky.post("secret and deleted at once", "k4")
        sky.delete("k4")
        sky.add("account", "did:plc:gone", {"active": False, "status": "deactivated"})
        sky.post("back again", "k2", "did:plc:gone")
        sky.add("account", "did:plc:throttled", {"active": False, "status": "throttled"})
        for number in range(50):
            sky.delete(f"never-kept-{number}")
        expected = ["back again", "created again", "edited", "stays"]
        wait_for(lambda: texts(pipeline) == expected)
        feed.terminate()
        assert (feed.wait(60), "Erased 5" in feed.said()) == (0, True), feed.said()
        # As after a crash, everything comes again.
        sky.post("last", "k5")
        cli("push", "bluesky", "--url", sky.url, "--again", "--limit", 10)
        wait_for(lambda: texts(pipeline) == sorted([*expected, "last"]))
    assert keys_with(server, "secret") == keys_with(server, "never-kept") == []
    assert {(one["v"], one["reason"], one.get("id", "")[-2:] or one["author"]) for one in announced(server)} == {
        *[("1", "deleted", key) for key in ("k1", "k3", "k4")],
        *[("1", "edited", key) for key in ("k2", "k3")],
        ("1", "account", "did:plc:gone"),
    }
    assert_books_are_right(pipeline, store)


def test_no_route_shows_a_deleted_post_even_if_it_was_labelled(server, cli):
    def routes_with_it():
        routes = ("overview", "selection", "posts", "posts.csv", "report.html")
        return [route for route in routes if "secret" in page.get(f"/api/{route}").raise_for_status().text]

    start_us = int(time.time() - 60) * 10**6
    with Jetstream(2, 3, start_us=start_us) as sky, working(server.url), closing(open_page(cli)) as page:
        sky.post("an awful secret", "mine")
        cli.start("push", "bluesky", "--url", sky.url)
        wait_for(lambda: server.client.xlen(RESULTS) == 4)
        assert {"posts", "posts.csv"} <= set(routes_with_it())
        [post] = [post for post in page.get("/api/posts").json()["posts"] if "secret" in post["text"]]
        page.post("/api/labels", json={"post": post["ref"], "label": "positive"}).raise_for_status()
        assert "moodwire:{main}:quotes" in keys_with(server, "secret")
        sky.delete("mine")
        wait_for(lambda: not keys_with(server, "secret") and not routes_with_it())


def test_mastodons_and_xs_edits_leave_one_result(server, cli, pipeline):
    with Mastodon() as mastodon, X() as service, working(server.url):
        urls = ["--url", f"mastodon={mastodon.url}", "--url", f"x={service.url}"]
        cli.start("push", "mastodon", "x", *urls, "--track", "tea", "--limit", 50)
        wait_for(lambda: mastodon.streams() and service.streams())
        for number in (1, 2, 3):
            mastodon.post(number, f"tea {number}")
        service.post(10, "secret tea")
        wait_for(lambda: server.client.xlen(RESULTS) == 4)
        mastodon.post(1, "secret tea", "status.update", edited_at="2026-01-01T00:00:01Z")
        mastodon.post(1, "tea 1", "status.update", edited_at="2026-01-01T00:00:02Z")
        mastodon.post(2, "no longer on the topic", "status.update", edited_at="2026-01-01T00:00:03Z")
        mastodon.send("delete", "3")
        service.post(11, "better tea", edit_history_tweet_ids=["10", "11"])
        wait_for(lambda: texts(pipeline) == ["better tea", "tea 1"] and not keys_with(server, "secret"))


@pytest.mark.parametrize("kind", KINDS)
def test_forget_reaches_unread_pending_finished_and_dead_posts_and_loses_no_other(server, pipeline, store):
    def push(state):
        pipeline.push([{"text": f"secret {state}", "author": "@Eve"}, {"text": state}], plain=True)

    push("finished")
    server.client.xadd(TWEETS, {"text": b"secret \xff", "author": "eve"})
    server.client.xadd(TWEETS, {"json": json.dumps({"id_str": "9", "text": "secret", "user": {"screen_name": "EVE"}})})
    store.set_up(text_field="body")
    server.client.xadd(TWEETS, {"body": json.dumps({"text": "secret", "author": "eve"})})
    work(server.url, drain=True)
    server.client.xgroup_create(RESULTS, "other", "0")
    server.client.xreadgroup("other", "reader", {RESULTS: ">"})
    push("pending")
    server.client.xreadgroup("workers", "gone", {TWEETS: ">"})
    push("unread")
    quotes.keep(store, {"example:1": quotes.Quote(text="secret pending")})

    before = {key: server.client.dump(key) for key in server.client.scan_iter()}
    assert forget(store, authors=["eve"], dry_run=True)[0].posts == 6
    assert {key: server.client.dump(key) for key in server.client.scan_iter()} == before
    report, _ = forget(store, authors=["eve"])
    assert (report.posts, report.input, report.results, report.dead, report.hidden) == (6, 6, 3, 1, 0)
    assert (keys_with(server, "secret"), pipeline.status()["backlog"]) == ([], 2)
    [[_, held]] = server.client.xreadgroup("other", "reader", {RESULTS: "0"})
    assert [fields[b"text"] for _, fields in held] == [b"finished"]

    server.client.xadd(TWEETS, {"text": "secret, from a bare XADD", "author": "Eve"})
    work(server.url, drain=True, claim_after=0.01)
    assert (texts(pipeline), keys_with(server, "secret")) == (["finished", "pending", "unread"], [])
    assert_books_are_right(pipeline, store)


def test_a_post_in_a_packed_entry_is_hidden_from_every_reader_and_cannot_return(server, cli, pipeline, store, tmp_path):
    posts = [
        {"id": f"post-number-{number}", "text": f"secret {number}" if number % 2 else "good"} for number in range(8)
    ]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts[:4]))
    cli("push", "a.jsonl")
    work(server.url, drain=True)
    keys = [result.key for result in pipeline.results() if result.text == "good"]
    pipeline.push(posts[4:7])
    pipeline.push([posts[7], posts[7] | {"text": "secret again"}])
    named = [f"--id=post-number-{number}" for number in (1, 3, 5, 7)]
    assert "secret 3" in cli("forget", *named, "--dry-run").stdout
    said = cli("forget", *named).stdout
    assert ("Erased 4 posts" in said, "gone from Redis's memory" in said, "by 20" in said) == (True, True, True)
    assert "secret" not in cli("forget", *named, "--dry-run").stdout
    work(server.url, drain=True, plain_results=True)
    assert texts(pipeline) == ["good"] * 4
    assert [result.key for result in pipeline.results()][:2] == keys
    assert keys_with(server, "secret again") == []
    delivered = GroupReader(store, "new").batches(threading.Event(), follow=False)
    assert [text for batch in delivered for text in batch.posts.texts] == ["good"] * 4
    cli("record", "-o", "recording.jsonl")
    assert "secret" not in (tmp_path / "recording.jsonl").read_text() + cli("tail", "--no-follow").stdout
    assert_books_are_right(pipeline, store)
    again = cli.json("push", "a.jsonl", "--again")
    assert (again["pushed"], again["forgotten"], again["already"]) == (2, 2, 0)


@pytest.mark.parametrize("named", [{"ids": [str(10**17)]}, {"authors": ["eve"]}])
def test_reposts_go_with_their_original(server, pipeline, store, named):
    repost = {"id": "repost", "text": "secret", "author": "bob", "repost": "true", "repost_of": 10**17}
    pipeline.push([{"id": 10**17, "text": "secret", "author": "eve"}, repost])
    pipeline.push("stays")
    work(server.url, drain=True)
    [both] = [batch for batch in results.read(store, Window()) if len(batch) == 2]
    labels.give(store, both.take([1]), "negative")
    assert forget(store, **named)[0].results == 2
    assert (keys_with(server, "secret"), texts(pipeline), announced(server)[-1]["id"]) == ([], ["stays"], "repost")
    assert pipeline.push(repost | {"id": "a later repost"}) == 0


def test_forgetting_an_author_spares_others_posts_with_the_same_id(server, pipeline, store):
    pipeline.push([{"id": "r1", "text": "secret", "author": "eve"}, {"id": "r1", "text": "stays", "author": "bob"}])
    work(server.url, drain=True)
    assert (forget(store, authors=["eve"])[0].posts, texts(pipeline)) == (1, ["stays"])


def test_forget_reads_the_text_field_of_a_letter_that_died_before_it_was_set(server, store):
    server.client.xadd(TWEETS, {"body": json.dumps({"id": 7, "text": "secret", "author": "eve"})})
    work(server.url, drain=True)
    store.set_up(text_field="body")
    assert (forget(store, authors=["eve"])[0].dead, keys_with(server, "secret")) == (1, [])


def test_forget_looks_inside_a_packed_entry_that_died_whole(server, store):
    store.set_up()
    packed = pack_posts(Posts({"text": ["secret"], "author": ["eve"]}))
    letter = Letter.of("1-0", "poison", [b"packed", packed])
    store.first.call("XADD", store.first.keys.dead, "*", *letter.fields(), "original", letter.packed_original())
    assert (forget(store, authors=["eve"])[0].dead, keys_with(server, "secret")) == (1, [])


def test_a_forgotten_row_number_does_not_turn_away_another_files_post(server, cli, pipeline, store, tmp_path):
    (tmp_path / "a.txt").write_text("secret\ngood\n")
    (tmp_path / "b.txt").write_text("another first line\n")
    cli("push", "a.txt", "--plain")
    assert forget(store, ids=["1"])[0].posts == 1
    cli("push", "a.txt", "b.txt", "--again")
    work(server.url, drain=True)
    assert (texts(pipeline), keys_with(server, "secret")) == (["another first line", "good", "good"], [])


def test_a_worker_that_holds_a_post_when_it_is_erased_commits_only_the_others(server, pipeline, store, monkeypatch):
    from moodwire.worker import lane

    commit, waiting = lane.commit, ["shared", "alone"]

    def erase_first(consumer, batch, decoded, *more):
        for post_id in set(waiting) & {one for part in decoded.parts for one in part.posts.columns["id"]}:
            waiting.remove(post_id)
            erase(store, [Deletion(reason="deleted", id=post_id, before=next_entry(store.first))])
        return commit(consumer, batch, decoded, *more)

    monkeypatch.setattr(lane, "commit", erase_first)
    pipeline.push([{"id": "shared", "text": "secret"}, "packed"])
    pipeline.push([{"id": "alone", "text": "secret"}, "plain"], plain=True)
    work(server.url, drain=True, plain_results=True)
    assert (waiting, texts(pipeline), keys_with(server, "secret")) == ([], ["packed", "plain"], [TWEETS])
    assert_books_are_right(pipeline, store)


def test_deletes_of_unknown_posts_read_no_old_entry_even_after_a_restart(server, pipeline, store, monkeypatch):
    def carry_out(removals, ids):
        queue_removals(
            store, {one: Deletion(reason="deleted", id=one, before=next_entry(store.first)) for one in ids}, 9
        )
        read.clear()
        removals.finish()
        return removals.erased

    read, posts_in = [], directory.posts_in
    monkeypatch.setattr(directory, "posts_in", lambda *arguments: read.append(arguments) or posts_in(*arguments))
    pipeline.push([{"id": f"p{number}", "text": "good"} for number in range(5000)], plain=True)
    assert (carry_out(Removals(store), ["unknown"]), len(read)) == (0, 5000)
    restarted = Removals(store)
    assert (carry_out(restarted, [f"unknown {number}" for number in range(300)]), len(read)) == (0, 0)
    assert (carry_out(restarted, ["p2222"]), len(read)) == (1, 2 * directory.BLOCK_POSTS)
    assert [one["id"] for one in announced(server)] == ["p2222"]
    assert server.client.xlen(store.first.keys.removals) == 0


def test_a_group_hears_of_deletes_whose_results_redis_no_longer_has(server, store):
    reader, old = DeletionReader(store, "sink"), [Deletion(reason="deleted", id=str(n), before="5-0") for n in range(4)]
    queue_removals(store, {one.id: one for one in old[:3]}, 9)
    Removals(store).finish()
    assert reader.read() == DeletionReader(store, "sink").read() == old[:3]
    reader.acknowledge()
    assert reader.read() == []
    remove_group(store, "sink")
    queue_removals(store, {"3": old[3]}, 9)
    Removals(store).finish()
    assert len(announced(server)) == 3


def test_erasure_covers_every_partition_of_a_cluster(tmp_path, offline):
    with cluster(tmp_path, replicas=0) as nodes, Jetstream(2, 12) as sky:
        offline.environment["MOODWIRE_REDIS"] = nodes.url
        offline("init", "--partitions", 3)
        for number in range(1, 7):
            sky.delete(f"k{number}")
        sky.post("last", "k13", "did:plc:b")
        offline("push", "bluesky", "--url", sky.url, "--limit", 13)
        work(nodes.url, drain=True)
        assert len(offline.lines("export")) == 7
        assert offline.json("forget", "--author", "did:plc:a")["results"] == 6
        assert [keys_with(node, "coffee") for node in nodes.nodes] == [[]] * 3
