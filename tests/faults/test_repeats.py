"""Each post counts once, however files overlap, and no post is ever taken for another."""

import csv
import gzip
import json
import shutil

import pytest

from support.feeds import Jetstream
from support.servers import KINDS, wait_for
from support.workers import work


@pytest.fixture
def kind():
    return "redis-8"


@pytest.fixture
def write(tmp_path):
    def save(name, posts):
        with (tmp_path / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, posts[0])
            writer.writeheader()
            writer.writerows(posts)
        return name

    return save


def tweets(numbers):
    return [{"id": 10**17 + n, "text": f"acme is good {n}", "lang": "en" if n % 4 else "de"} for n in numbers]


def texts(*given):
    return [{"text": text} for text in given]


def counts(cli, *arguments, **options):
    report = cli.json("push", *arguments, **options)
    return report["pushed"], report["already"]


@pytest.mark.parametrize(("kind", "partitions"), list(zip(KINDS, (1, 3, 2), strict=True)))
def test_overlapping_exports_count_each_post_once(cli, pipeline, write, partitions):
    cli("init", "--partitions", partitions)
    assert counts(cli, write("monday.csv", tweets([*range(1000), 5]))) == (1000, 1)
    assert counts(cli, write("tuesday.csv", tweets(range(200, 1200))), "--plain") == (200, 800)
    assert "Left out 1,200" in cli("push", write("tuesday.csv", tweets(range(1208, -1, -1)))).stderr
    assert counts(cli, write("copy.csv", tweets(range(1209))), "--lang", "en") == (0, 906)
    assert counts(cli, "-", stdin="\n".join(map(json.dumps, tweets([1, 2000])))) == (1, 1)
    with type(pipeline)(cli.environment["MOODWIRE_REDIS"]) as python:
        assert (python.push(tweets([2000, 2001])), python.push(tweets([1]), again=True)) == (1, 1)
        assert counts(cli, "monday.csv", "--again") == (1001, 0)
        assert python.status()["unread"] == 1211 + 1 + 1001


def test_a_post_is_the_same_only_by_its_own_id_text_and_date(cli, write):
    def post(post_id, text="thanks", date=""):
        return {"id": post_id, "text": text, "date": date}

    long_id, day = "x" * 12, "2026-03-01"
    first = [post(7, date=day), post(long_id), post(8), post("y" * 11), post("", date=day)]
    assert counts(cli, write("a.csv", first)) == (5, 0)
    others = [post(7, date="2026-03-02"), post(7, "thanks!", day), post(long_id, "other")]
    assert counts(cli, write("b.csv", [*first, *others])) == (6, 2)


def test_files_without_ids_resume_only_at_their_path_or_as_identical_copies(cli, write, tmp_path):
    for name, rows in {"a": ["thanks"], "b": ["thanks", "awful"], "c": ["thanks", "lovely"]}.items():
        assert counts(cli, write(f"{name}.csv", texts(*rows))) == (len(rows), 0)
    (tmp_path / "zipped.csv.gz").write_bytes(gzip.compress((tmp_path / "b.csv").read_bytes()))
    shutil.copy(tmp_path / "b.csv", tmp_path / "d.csv")
    assert counts(cli, "zipped.csv.gz", "d.csv") == (0, 4)
    assert counts(cli, write("b.csv", texts("thanks", "awful", "one way"))) == (1, 2)
    assert counts(cli, write("d.csv", texts("thanks", "awful", "another way"))) == (1, 2)
    assert counts(cli, "zipped.csv.gz") == (0, 2)


def test_a_file_without_ids_is_refused_where_its_posts_would_double(cli, pipeline, write):
    old = texts(*(f"post {number}" for number in range(40)))
    cli("push", write("a.csv", old))
    assert "moodwire drop" in cli("push", "a.csv", "--lang", "en", code=1).stderr
    on_top = texts(*(f"new {number}" for number in range(30)))
    assert "--again" in cli("push", write("a.csv", on_top + old), code=1).stderr
    assert pipeline.status()["unread"] == 40


@pytest.mark.parametrize("posts", [tweets(range(50)), texts("acme one", "globex two", "acme three")])
def test_a_known_file_with_other_topics_is_refused_until_the_pipeline_is_dropped(server, cli, pipeline, write, posts):
    cli("push", write("a.csv", posts), "--track", "acme")
    more = ["push", "a.csv", "--track", "acme,globex"]
    said = cli(*more, code=1).stderr
    assert all(cure in said for cure in ("moodwire report", "--pipeline", "moodwire drop"))
    assert "--yes" in cli("drop", code=2).stderr
    cli("drop", "--yes")
    assert server.client.keys() == []
    assert cli.json(*more)["pushed"] == len(posts)


def test_workers_carry_on_after_a_drop_and_report_no_loss(cli, pipeline):
    cli.start("worker")
    pipeline.push(tweets(range(5)))
    wait_for(lambda: pipeline.status()["processed"] == 5)
    assert cli.json("drop", "--yes")["kept_settings"]
    pipeline.push(tweets(range(3)))
    assert (len(pipeline.frame()), pipeline.status()["problems"]) == (3, [])


@pytest.mark.parametrize(
    ("name", "whole"),
    [
        ("log.txt", "the first post\nthe second post\nthe third post\n"),
        (
            "log.csv",
            "id,text\n"
            + "".join(f"{10**17 + n},the {word} post\n" for n, word in enumerate(["first", "second", "third"])),
        ),
        (
            "log.jsonl",
            "".join(json.dumps({"text": f"the {word} post"}) + "\n" for word in ("first", "second", "third")),
        ),
    ],
    ids=["text", "csv", "json"],
)
def test_a_half_written_last_line_gives_one_result_when_it_is_whole(cli, pipeline, tmp_path, name, whole):
    for content in (whole[: whole.index("ond post")], whole[: whole.index("ond post")], whole.rstrip(), whole):
        (tmp_path / name).write_text(content)
        cli("push", name)
        if name.endswith("csv"):  # the half post is taken back from the results, and otherwise from the input
            cli("worker", "--drain")
    cli("worker", "--drain")
    assert sorted(result.text for result in pipeline.results()) == [
        f"the {w} post" for w in ("first", "second", "third")
    ]


@pytest.mark.parametrize(("column", "value"), [("truth", "negative"), ("author", "annabel")])
def test_a_line_that_was_cut_after_its_text_gets_its_whole_last_cell(server, cli, pipeline, tmp_path, column, value):
    whole = f"id,text,{column}\n{10**17},first,{value}\n{10**17 + 1},second,{value}\n"
    for content in (whole[:-4], whole):
        (tmp_path / "log.csv").write_text(content)
        cli("push", "log.csv")
    work(server.url, drain=True)
    assert sorted((one.text, one.fields[column]) for one in pipeline.results()) == [("first", value), ("second", value)]


def test_an_export_of_what_a_feed_pushed_is_dropped_on_every_partition(server, cli):
    cli("init", "--partitions", 3)
    with Jetstream(2, 30) as sky:
        cli("push", "bluesky", "--url", sky.url, "--limit", 30)
    work(server.url, drain=True)
    cli("export", "-o", "saved.csv")
    assert counts(cli, "saved.csv") == (0, 30)


def test_two_producers_of_overlapping_files_push_each_post_once_through_kills_and_lost_replies(cli, ledger, proxy):
    paths = ledger.write_overlapping(cli.folder, 9000)
    proxy.to_drop["produce"] = 4
    killed = [cli.start("push", path, "--rate", 2000, "--redis", proxy.url) for path in paths]
    ledger.wait(lambda now: now["unread"] > 500)
    for producer in killed:
        producer.kill()
    assert (ledger.status()["unread"] < 9000, proxy.dropped["produce"] > 0) == (True, True)
    assert [producer.wait(60) for producer in [cli.start("push", path) for path in paths]] == [0, 0]
    cli("worker", "--drain")
    ledger.check()


def test_fingerprints_are_small_and_are_forgotten_with_their_window(server, cli, pipeline):
    keys = "moodwire:{main}:fingerprints", "moodwire:{main}:fingerprint_log"
    pipeline.push(tweets(range(50_000)))
    assert 8 < sum(server.client.memory_usage(key, samples=0) for key in keys) / 50_000 < 64
    assert pipeline.push(tweets(range(0, 50_000, 7))) == 0
    cli("init", "--results-window", "1s")
    cli.start("worker")
    wait_for(lambda: server.client.scard(keys[0]) == 1 and not server.client.xlen(keys[1]))
    assert pipeline.push(tweets(range(10))) == 10
