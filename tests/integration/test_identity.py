"""A post counts once however it comes, and different posts never count as one."""

import gzip

import pytest

import moodwire
from moodwire.store.pushes import Input
from moodwire.threads import in_background
from support.feeds import TOKEN, Jetstream, Mastodon
from support.ledger import Ledger, push_live
from support.servers import wait_for


def shop(folder, name, with_ids=True, author=None):
    """A hundred reviews of one day in stock phrases. Every fourth is the same in any shop."""
    rows = [
        [str(number)] * with_ids
        + ["Great service" if number % 4 == 0 else f"Fine in {name}", "2026-03-01"]
        + ([f"{author}{number}"] if author else [])
        for number in range(1, 101)
    ]
    header = ["id"] * with_ids + ["text", "date"] + (["author"] if author else [])
    (folder / name).write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
    return name


def reported(cli, *source):
    return cli.json("report", *source)["posts"]


@pytest.mark.parametrize("form", [[], ["--plain"]])
def test_row_numbers_stay_no_ids_in_results_exports_and_recordings(cli, tmp_path, form):
    cli("push", *form, shop(tmp_path, "north.csv", with_ids=False), shop(tmp_path, "south.csv", with_ids=False))
    cli("worker", "--drain")
    cli("export", "-o", "all.csv")
    cli("record", "-o", "all.jsonl")
    assert [reported(cli), reported(cli, "all.csv"), reported(cli, "all.jsonl")] == [200, 200, 200]


def pushed(cli, *arguments):
    return cli.json("push", *arguments)["pushed"]


def texts(cli):
    cli("worker", "--drain")
    return sorted(row["text"] for row in cli.lines("export"))


def test_two_shops_with_the_same_ids_day_and_phrases_have_different_posts(cli, tmp_path):
    north, south = shop(tmp_path, "north.csv", author="ann"), shop(tmp_path, "south.csv", author="bob")
    assert pushed(cli, north, south) == 200
    (tmp_path / "again.csv").write_text((tmp_path / north).read_text().replace("Fine", "Good"))
    assert pushed(cli, "again.csv") == 75


def test_a_recording_or_an_export_that_is_pushed_back_adds_nothing(server, cli, pipeline):
    with Jetstream(2) as sky:
        sky.post("kept", "k1")
        sky.post("first version", "k2")
        sky.post("second version", "k2", operation="update")
        sky.post("deleted later", "k3")
        cli("push", "bluesky", "--url", sky.url, "--limit", 4)
        pipeline.push([{"id": "x" * 12, "text": "undated"}])
        cli("worker", "--drain")
        cli("export", "-o", "export.csv")
        pipeline.push(["no id", {"id": "7", "text": "short id"}])
        server.client.xadd("moodwire:{main}:tweets", {"id": "y" * 12, "text": "another producer's"})
        cli("record", "-o", "recording.jsonl.gz")
        sky.delete("k3")
        sky.post("last", "k4")
        cli("push", "bluesky", "--url", sky.url, "--limit", 2)
    assert pushed(cli, "recording.jsonl.gz", "export.csv") == 0
    assert texts(cli) == ["another producer's", "kept", "last", "no id", "second version", "short id", "undated"]
    assert pushed(cli, "recording.jsonl.gz", "export.csv", "--pipeline", "other") == 7


def test_a_mastodon_post_and_its_edit_count_once_from_two_servers(cli):
    cli.environment["MASTODON_TOKEN"] = TOKEN
    uri = "https://a.example/users/ann/statuses/1"
    with Mastodon() as home, Mastodon() as other:
        for mastodon, number, acct, edited in ((home, 1, "ann", "00.123Z"), (other, 2, "ann@a.example", "00.000Z")):
            feed = cli.start("push", "mastodon", "--url", mastodon.url, "--limit", 3)
            wait_for(mastodon.streams)
            author = {"acct": acct}
            mastodon.post(number, "first", uri=uri, account=author)
            mastodon.post(
                number, "edited", "status.update", uri=uri, account=author, edited_at=f"2026-03-01T09:30:{edited}"
            )
            mastodon.post(number + 10, "another", uri=f"{uri}0", account=author)
            assert feed.wait(60) == 0
    assert texts(cli) == ["another", "edited"]


def test_a_resync_removes_the_posts_that_it_does_not_create_again_also_across_a_restart(server, cli):
    cli("init", "--partitions", 2)
    with Jetstream(2) as sky:
        for name in ("stays", "also stays", "goes"):
            sky.post(name, name, rev="r1")
        sky.add("sync", "did:plc:a", {"rev": "r5"})
        sky.post("stays", "stays", rev="r5")
        sky.post("someone else's", "k1", "did:plc:b")
        cli("push", "bluesky", "--url", sky.url, "--limit", 4)
        sky.post("also stays", "also stays", rev="r5")
        sky.post("never seen", "old", rev="r5")
        sky.post("new", "k2", rev="r6")
        cli("push", "bluesky", "--url", sky.url, "--limit", 2)
    assert texts(cli) == ["also stays", "new", "someone else's", "stays"]


def test_a_column_may_be_named_like_anything_of_ours(cli, tmp_path):
    (tmp_path / "a.csv").write_text(f"id,text,moodwire_fingerprint\n{10**17},good,x\n")
    (tmp_path / "b.csv").write_text("text,moodwire_fingerprint\ngood,x\n")
    assert pushed(cli, "a.csv", "b.csv") == 2
    cli("worker", "--drain")
    assert [row["moodwire_fingerprint"] for row in cli.lines("export")] == ["x", "x"]


def reviews(count):
    return [{"id": f"review-{number:06}", "text": f"good enough {number}"} for number in range(count)]


def test_a_bulk_push_from_python_stops_at_the_cap_and_the_rest_can_follow(cli, pipeline):
    cli("init", "--results-cap", "1mb")
    with pytest.raises(moodwire.MoodwireError, match=r"after pushing [1-9][\d,]+ posts.*--results-cap"):
        pipeline.push(reviews(40_000))
    first = pipeline.status()["unread"]
    cli("init", "--results-cap", "20mb")
    assert pipeline.push(reviews(40_000)) == 40_000 - first


def test_a_bulk_push_of_short_posts_stops_before_their_fingerprints_would_be_dropped(server, cli):
    server.client.config_set("maxmemory", "24mb")
    cli("init", "--results-cap", "4mb")
    posts = [{"id": f"{number:012}", "text": "ok"} for number in range(120_000)]
    with moodwire.Pipeline(server.url) as pipeline:
        with pytest.raises(moodwire.MoodwireError, match="--results-cap"):
            pipeline.push(posts)
        cli("worker", "--drain")
        taken = pipeline.status()["processed"]
        assert (taken > 60_000, pipeline.push(posts[:taken])) == (True, 0)


@pytest.mark.parametrize("plain", [False, True])
def test_just_the_posts_whose_results_the_cap_dropped_can_be_sent_again(server, cli, pipeline, plain):
    cli("init", "--results-cap", "1mb")
    posts = reviews(6000 if plain else 40_000)
    push_live(server.url, posts, plain)
    worker = cli.start("worker")
    Ledger(server.url).wait(lambda now: not now["backlog"] and now["retention"]["results"]["bytes"] <= 1 << 20)
    worker.terminate()
    worker.wait()
    cli("init", "--results-cap", "20mb")
    assert pipeline.push(posts) == pipeline.status()["retention"]["results"]["trimmed_by_cap"] > 0
    cli("worker", "--drain")
    assert sorted(result.id for result in pipeline.results(partial=True)) == [post["id"] for post in posts]


@pytest.mark.parametrize("partitions", [1, 3])
def test_replace_leaves_only_the_last_version(server, cli, partitions):
    cli("init", "--partitions", partitions)
    with moodwire.Pipeline(server.url) as pipeline:
        pipeline.push([{"id": "7", "text": "late"}, {"id": "8", "text": "another"}, *reviews(1)])
        cli("worker", "--drain")
        versions = [{"id": "7", "text": "late, but kind"}, {"id": "7", "text": "fine"}, reviews(1)[0] | {"text": "bad"}]
        assert pipeline.push([*versions, "no id"], replace=True) == 3
        assert [result.text for result in pipeline.results()] == ["another"]
        assert pipeline.push(reviews(1), replace=True) == 1
    assert texts(cli) == ["another", "fine", "good enough 0", "no id"]


def test_python_forgets_by_one_name_or_several(pipeline):
    pipeline.push([{"id": 7, "text": "late"}, {"text": "hers", "author": "ann"}, {"text": "his", "author": "bob"}])
    assert (pipeline.forget(ids=7), pipeline.forget(authors=["@Ann", "bob"])) == (1, 2)
    assert pipeline.push({"text": "hers again", "author": "ann"}) == 0


@pytest.mark.parametrize("plain", [False, True])
def test_two_programs_that_replace_one_id_at_once_leave_one_version(server, cli, pipeline, monkeypatch, plain):
    add = Input.add

    def let_the_other_in_first(target, partition, addition):
        if addition.step != "check":
            monkeypatch.undo()
            with moodwire.Pipeline(server.url) as other:
                in_background(lambda: other.push({"id": "7", "text": "the other's"}, replace=True)).result()
        return add(target, partition, addition)

    monkeypatch.setattr(Input, "add", let_the_other_in_first)
    pipeline.push([{"id": "7", "text": "the last"}, {"id": "8", "text": "beside it"}], replace=True, plain=plain)
    assert texts(cli) == ["beside it", "the last"]


def test_replace_reaches_a_version_that_another_partition_took_an_instant_before(cli, pipeline):
    cli("init", "--partitions", 3)
    for number in range(150):
        pipeline.push({"id": number, "text": "old"})
        pipeline.push({"id": number, "text": "new"}, replace=True)
    assert texts(cli) == ["new"] * 150


def test_an_export_of_posts_that_have_no_fingerprints_adds_nothing_when_pushed_back(server, cli, pipeline, tmp_path):
    server.client.xadd("moodwire:{main}:tweets", {"id": "y" * 12, "text": "another producer's"})
    pipeline.push(["no id", {"id": "7", "text": "short id"}])
    cli("worker", "--drain")
    for name in ("all.csv", "all.parquet"):
        cli("export", "-o", name)
        assert pushed(cli, name) == 0
    assert pushed(cli, "all.csv", "--pipeline", "other") == 3


def test_a_recording_is_known_after_it_is_decompressed(server, cli, pipeline, tmp_path):
    pipeline.push([*reviews(20), "no id"])
    cli("record", "-o", "all.jsonl.gz")
    (tmp_path / "all.jsonl").write_bytes(gzip.decompress((tmp_path / "all.jsonl.gz").read_bytes()))
    assert pushed(cli, "all.jsonl") == 0
