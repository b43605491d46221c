"""`forget` erases all of a post and no other, in Redis, in the data folder and in a sink's table."""

import json
from collections import Counter
from contextlib import closing

import pytest

import moodwire
from moodwire.errors import UnavailableError, UsageError
from moodwire.store import dead, health, labels, quotes, results, rollups, unsent
from moodwire.store.erasure import announcements, erase, next_entry
from moodwire.store.erasure.announcements import DeletionReader, announced_since
from moodwire.store.erasure.queue import Removals, queue_removals
from moodwire.store.retention import Retention
from moodwire.store.store import Store
from moodwire.store.window import Window
from moodwire.wire.deletions import Deletion, identities
from moodwire.wire.events import Event
from support.databases import PostgresProcess, SqliteFile
from support.pages import open_page
from support.traces import keys_with
from support.workers import StandIn, drain, fail_on_poison, work

TWEETS, RESULTS, DELETIONS = (f"moodwire:{{main}}:{name}" for name in ("tweets", "results", "deletions"))


@pytest.fixture
def store(server):
    with closing(Store(server.url)) as opened:
        opened.set_up()
        yield opened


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


@pytest.fixture
def table(tmp_path):
    return SqliteFile(tmp_path / "results.db")


def texts(server, pipeline):
    work(server.url, drain=True)
    return sorted(result.text for result in pipeline.results())


def rows(server, database):
    drain(server.url, database)
    return sorted(text for (text,) in database.query("SELECT text FROM results"))


def row_42(author, text=None):
    return {"id": "42", "moodwire_numbered": True, "author": author, "text": text or f"by {author}"}


def trim_all(server, store):
    """Has retention drop every entry, as it does at the end of their windows."""
    store.set_up(input_cap=1, results_cap=1)
    for name in ("tweets", "results"):
        last = server.client.hget(store.first.keys.state, f"{name}_last")
        totals = server.client.hmget(store.first.keys.state, f"{name}_bytes", f"{name}_posts")
        if not server.client.xrange(ledger := f"moodwire:{{main}}:{name}_ledger", last):
            server.client.xadd(ledger, {"bytes": totals[0], "posts": totals[1] or 0}, last)
    Retention(store, store.first).trim()
    store.set_up(input_cap=0, results_cap=0)
    assert server.client.xlen(TWEETS) == server.client.xlen(RESULTS) == 0


@pytest.mark.parametrize("plain", [False, True])
def test_an_id_that_names_several_posts_is_refused_and_a_key_picks_one(server, pipeline, database, plain):
    pipeline.push([row_42("ann"), row_42("bob"), row_42(None, "good")], plain=plain)
    pipeline.push([row_42(None, "good")], plain=plain)
    assert texts(server, pipeline) == rows(server, database) == ["by ann", "by bob", "good", "good"]
    keys = [result.key for result in sorted(pipeline.results(), key=lambda result: result.text)]
    with pytest.raises(UsageError, match="4 different posts") as refusal:
        pipeline.forget(ids=["42"], authors=["ann"])
    assert all(word in str(refusal.value) for word in (*keys, "ann", "bob"))
    assert len(texts(server, pipeline)) == 4

    assert pipeline.forget(keys=keys[1:3]) == 2
    assert pipeline.forget(keys=keys[1:3]) == 0
    pipeline.push([row_42("bob"), row_42("cy")], plain=plain)
    assert texts(server, pipeline) == rows(server, database) == ["by ann", "by cy", "good"]


def test_the_command_lists_the_keys_of_an_ambiguous_id(server, cli, pipeline, tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.csv").write_text(f"author,text\n{name}-person,this is the review of {name}\n")
    cli("push", "a.csv", "b.csv")
    work(server.url, drain=True)
    first, second = (result.key for result in sorted(pipeline.results(), key=lambda result: result.text))
    said = cli("forget", "--id", 1, code=2).stderr
    assert all(word in said for word in (first, second, "a-person", "b-person", "--key"))
    assert "Erased 1 post now" in cli("forget", "--key", first).stdout
    assert texts(server, pipeline) == ["this is the review of b"]
    assert "not a result's key" in cli("forget", "--key", "42", code=2).stderr


def test_a_real_id_stays_refused_when_edited_or_forgotten_before_it_came(server, pipeline):
    pipeline.push([{"id": "12345678", "text": "secret"}, {"id": "7", "text": "secret", "author": "ann"}])
    assert pipeline.forget(ids=["12345678", "87654321", "7"]) == 2
    pipeline.forget(ids=["7"])  # a retry goes no further than the first request
    edited = [{"id": "12345678", "text": "edited"}, {"id": "7", "text": "edited", "author": "Ann"}]
    others = [{"id": "7", "text": "another shop's", "author": "bob"}, row_42("cy") | {"id": "87654321"}]
    pipeline.push([*edited, {"id": "87654321", "text": "late"}, *others])
    assert texts(server, pipeline) == ["another shop's", "by cy"]


def test_no_trace_of_an_author_is_left_in_redis_the_data_folder_or_a_table(
    server, pipeline, store, database, tmp_path, monkeypatch
):
    monkeypatch.setattr(unsent, "data_folder", lambda: tmp_path / "data")
    retweets = [{"text": "RT @Eve: a secret", "author": "bob"}, {"text": "RT @evelyn: stays", "author": "bob"}]
    pipeline.push([{"text": "a secret", "author": "eve"}, {"text": "@eve stays"}, *retweets], plain=True)
    pipeline.push([{"tweet_id": "1", "username": "eve", "text": "a secret"}], plain=True)
    original = {"id_str": "4", "text": "a secret", "user": {"screen_name": "Eve"}}
    for fields in (
        {"username": "eve", "text": "a secret"},
        {"json": json.dumps({"id_str": "5", "text": "RT @Eve: a…", "retweeted_status": original})},
        {"screen_name": "@Eve", "body": "a secret"},
        {"json": '{"user": {"screen_name": "eve"}, "text": "a secret that is cut o'},
        {"json": json.dumps({"author": "eve", "stars": "a secret"})},
        {"json": '{"author": "bob", "text": "eve stays dead'},
    ):
        server.client.xadd(TWEETS, fields)
    work(server.url, drain=True)
    assert len(rows(server, database)) == 7
    quotes.keep(store, {"label:1": quotes.Quote(id="9", author="Eve", entry="1-0", text="a secret")})
    waiting = [{"id": "u1", "author": "eve", "text": "a secret"}, {"id": "u2", "author": "bob", "text": "stays"}]
    events = [Event(kind="post", id=post["id"], post=post) for post in waiting]
    path = unsent.save(store, "bluesky", unsent.Unsent(events=events, received=2))

    pipeline.forget(authors=["eve"])
    server.client.xadd(TWEETS, {"text": "RT @eve: a later secret"})
    assert texts(server, pipeline) == rows(server, database) == ["@eve stays", "RT @evelyn: stays"]
    assert keys_with(server, "secret") == []
    assert keys_with(server, "stays dead") == ["moodwire:{main}:dead", TWEETS]
    assert ("secret" in path.read_text(), "stays" in path.read_text()) == (False, True)


def test_the_posts_that_an_id_names_are_listed_one_to_a_line(server, cli, pipeline):
    pipeline.push([row_42("ann", "two\n  lines"), row_42("bob")])
    assert len(cli("forget", "--id", 42, code=2).stderr.splitlines()) == 3


@pytest.mark.parametrize("named_by", ["ids", "keys"])
def test_quotes_of_a_part_of_a_post_go_with_it(server, pipeline, store, named_by):
    pipeline.push([{"id": "7", "text": "a secret, and more"}, {"id": "8", "text": "it stays, and more"}], plain=True)
    work(server.url, drain=True)
    [batch] = results.read(store, Window())
    quotes.keep(store, {f"example:{post.id}": quotes.Quote.of(post, 8) for post in identities(batch.posts)})
    row = batch.posts.columns["id"].index("7")  # two lanes may commit in either order
    assert pipeline.forget(**{named_by: batch.posts.columns[named_by[:-1]][row]}) == 1
    assert [quote.text for _, quote in quotes.scan(store, "*:*", quotes.Quote)] == ["it stays"]


def test_a_key_erases_the_label_that_has_outlasted_its_result(server, pipeline, store):
    pipeline.push("a secret")
    work(server.url, drain=True)
    [batch] = results.read(store, Window())
    labels.give(store, batch, "negative")
    trim_all(server, store)
    assert (pipeline.forget(keys=batch.posts.columns["key"]), keys_with(server, "secret")) == (1, [])


def test_a_repost_stays_if_the_forgotten_author_only_shares_a_short_id_with_its_original(server, pipeline, table):
    posts = [{"id": "7", "text": "hers", "author": "ann"}, {"id": "7", "text": "his", "author": "bob"}]
    pipeline.push([*posts, {"id": "8", "text": "his", "author": "cy", "repost_of": "7"}])
    work(server.url, drain=True)
    assert len(rows(server, table)) == 3
    pipeline.forget(authors="ann")
    assert texts(server, pipeline) == rows(server, table) == ["his", "his"]


def test_a_table_loses_only_the_right_rows_after_redis_has_trimmed_them(server, pipeline, store, database, caplog):
    shops = [{"id": "5", "text": f"{name}'s five", "author": name} for name in ("ann", "bob")]
    pipeline.push([*shops, row_42("cy"), {"text": "RT @dee: old", "author": "ed"}, {"id": "6", "text": "six"}])
    work(server.url, drain=True)
    keys = [result.key for result in pipeline.results()]
    assert len(rows(server, database)) == 5
    trim_all(server, store)
    pipeline.forget(ids=["5", "6", "42"], authors=["dee"])
    assert rows(server, database) == ["ann's five", "bob's five", "by cy"]
    assert keys[1] in caplog.text
    pipeline.forget(keys=[keys[1]])
    assert rows(server, database) == ["ann's five", "by cy"]


@pytest.mark.parametrize("plain", [False, True])
def test_erased_posts_leave_the_counts_once(server, pipeline, store, plain):
    posts = [
        {"id": f"post-number-{number}", "text": text, "topics": "tea", "created_at": f"2026-03-0{number}T10:00:00Z"}
        for number, text in enumerate(["I love it", "awful", "RT @a: awful", "awful, I hate it"], 1)
    ]
    pipeline.push(posts, plain=plain)
    work(server.url, drain=True)
    deletions = [Deletion(reason="edited", id=post["id"], before=next_entry(store.first)) for post in posts[1:3]]
    for _ in range(2):
        erase(store, deletions)
    left = Counter(result.label for result in pipeline.results())
    assert left == pipeline.status()["labels"] == {"positive": 1, "negative": 1}
    for width in rollups.KEPT:
        buckets = rollups.read(store.partitions, width).buckets.values()
        assert [sum((one[topic] for one in buckets), Counter()) for topic in (rollups.ALL, "tea")] == [left, left]


def test_a_sink_with_erasures_to_apply_is_shown_and_holds_up_drop(server, cli, pipeline, table, monkeypatch):
    pipeline.push([{"text": "secret", "author": "eve"}, "stays"])
    work(server.url, drain=True)
    assert len(rows(server, table)) == 2
    pipeline.forget(authors=["eve"])
    monkeypatch.setattr(health, "ERASURE_SECONDS", 0)
    report = pipeline.status()
    assert "erasures_pending" in {problem["cause"] for problem in report["problems"]} & set(health.STALLS)
    assert report["readers"][0]["erasures_behind_seconds"] > 0
    assert "--force" in cli("drop", "--yes", code=1).stderr
    assert rows(server, table) == ["stays"]
    assert pipeline.status()["readers"][0]["erasures_behind_seconds"] == 0
    pipeline.forget(authors=["ann"])
    cli("drop", "--yes", "--force")
    assert server.client.keys("moodwire:{main}:*") == []


def deletes(store, numbers):
    before, ids = next_entry(store.first), (f"at://did:plc:a/{number}" for number in numbers)
    queue_removals(store, {one: Deletion(reason="deleted", id=one, before=before) for one in ids}, 10)
    Removals(store).finish()


def test_a_paused_sink_is_kept_only_the_deletes_of_posts_that_it_holds(server, pipeline, store, table):
    pipeline.push([{"id": f"at://did:plc:a/{number}", "text": f"post {number}"} for number in range(3)])
    work(server.url, drain=True)
    assert len(rows(server, table)) == 3
    trim_all(server, store)
    server.client.delete(store.first.keys.copied)  # as if an earlier release had written the rows
    server.client.hdel(store.first.keys.state, f"copied:{pipeline.status()['readers'][0]['group']}")
    drain(server.url, table)
    deletes(store, range(1, 3000))
    assert server.client.xlen(DELETIONS) == 2
    assert rows(server, table) == ["post 0"]


def test_another_programs_group_cannot_fill_redis_with_deletes(server, pipeline, store, monkeypatch):
    monkeypatch.setattr(announcements, "MOST_KEPT", 50)
    reader = DeletionReader(store, "theirs")
    pipeline.push("good")
    work(server.url, drain=True)
    deletes(store, range(200))
    assert server.client.xlen(DELETIONS) == 50  # Redis still has every post that the group can have
    trim_all(server, store)
    deletes(store, range(200, 300))
    with pytest.raises(UnavailableError, match="Too many deletes"):
        deletes(store, [300])
    assert len(reader.read()) == 150
    reader.acknowledge()
    deletes(store, [300])
    assert (len(reader.read()), server.client.xlen(DELETIONS)) == (1, 50)


def test_a_cache_hears_of_erasures_or_that_it_missed_some(store, pipeline, monkeypatch):
    _, position = announced_since(store, None)
    pipeline.forget(authors=["ann"])
    deletions, position = announced_since(store, position)
    assert [one.author for one in deletions] == ["ann"]
    monkeypatch.setattr(announcements, "MOST_KEPT", 1)
    pipeline.forget(authors=["bob", "cy"])
    assert announced_since(store, position)[0] is None


def test_a_service_can_forget_over_http(server, cli, pipeline):
    pipeline.push([row_42("ann"), row_42("bob"), {"id": "review-0001", "text": "secret"}])
    work(server.url, drain=True)
    with closing(open_page(cli)) as client:
        refused = client.post("/v1/forget", json={"ids": [42]})
        assert (refused.status_code, "bob" in refused.json()["error"]) == (422, True)
        assert client.post("/v1/forget", json={}).status_code == 422
        assert client.post("/v1/forget", json={"ids": ["review-0001"], "authors": ["ann"]}).json() == {"erased": 2}
    with moodwire.Pipeline(server.url) as other:
        assert texts(server, other) == ["by bob"]


def drop_results(server):
    """Has every result go, as at the cap, while the input stays."""
    server.client.xtrim(RESULTS, 0, approximate=False)


def replayed(cli, tmp_path):
    cli("record", "-o", "input.jsonl")
    return [json.loads(line)["text"] for line in (tmp_path / "input.jsonl").read_text().splitlines()[1:]]


@pytest.mark.parametrize("plain", [False, True])
def test_a_key_erases_the_input_that_has_outlasted_its_result(server, cli, pipeline, table, tmp_path, plain):
    pipeline.push(["first", "a secret", "between", "another secret"], plain=plain)
    work(server.url, drain=True)
    keys = [result.key for result in pipeline.results() if "secret" in result.text]
    assert len(rows(server, table)) == 4
    drop_results(server)
    assert [pipeline.forget(keys=key) for key in (*keys, *keys)] == [1, 1, 0, 0]
    assert (replayed(cli, tmp_path), rows(server, table)) == (["first", "between"], ["between", "first"])


def test_a_key_whose_row_of_the_input_is_uncertain_erases_no_other_post(server, cli, pipeline, table, tmp_path, caplog):
    pipeline.push([{"text": "never labelled", "author": "eve"}, "stays", "a secret"])
    pipeline.forget(authors="eve")
    work(server.url, drain=True)
    [key] = [result.key for result in pipeline.results() if "secret" in result.text]
    assert len(rows(server, table)) == 2
    drop_results(server)
    pipeline.forget(keys=key)
    assert ("stays" in replayed(cli, tmp_path), rows(server, table), "--id" in caplog.text) == (True, ["stays"], True)


@pytest.mark.parametrize("purged", [False, True])
def test_a_key_behind_a_post_that_died_erases_no_other_post(server, cli, pipeline, store, tmp_path, purged):
    pipeline.push(["poison", "stays", "a secret"])
    work(server.url, StandIn(fail_on_poison), drain=True)
    [key] = [result.key for result in pipeline.results() if "secret" in result.text]
    drop_results(server)
    if purged:
        assert dead.purge(store) == 1
    pipeline.forget(keys=key)
    assert "stays" in replayed(cli, tmp_path)


def test_a_full_redis_does_not_stop_the_erasure_of_a_quote(server, pipeline, store):
    quotes.keep(store, {"label:1": quotes.Quote(id="9", author="eve", entry="1-0", text="a secret")})
    server.client.config_set("maxmemory", 1)
    assert (pipeline.forget(authors="eve"), server.client.xlen(DELETIONS)) == (1, 1)
