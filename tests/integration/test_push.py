import json
import subprocess
import sys
import threading
from contextlib import closing

import msgpack
import polars
import pytest

import moodwire
from moodwire.producer.options import SourceOptions
from moodwire.producer.publish.files import push_file
from moodwire.producer.publish.known_files import SourceFile
from moodwire.producer.publish.publisher import Publisher, PushSettings
from moodwire.store.pushes import Input
from moodwire.store.store import Store
from support.ledger import push_live

TWEETS = "moodwire:{main}:tweets"


def write(path, numbers):
    path.write_text("".join(f"post number {number}\n" for number in numbers))
    return path


def test_files_go_packed_unless_told(server, cli, tmp_path):
    cli("push", write(tmp_path / "a.txt", range(3)))
    assert [list(fields) for _, fields in server.client.xrange(TWEETS)] == [[b"packed"]]
    cli("push", write(tmp_path / "b.txt", [7]), "--plain")
    fields = {b"id": b"1", b"text": b"post number 7", b"moodwire_numbered": b"true"}
    assert server.client.xrevrange(TWEETS, count=1)[0][1] == fields


@pytest.mark.parametrize("before", [3, 2500])
def test_a_file_resumes_when_appended_to(cli, pipeline, tmp_path, before):
    assert cli.json("push", write(tmp_path / "a.txt", range(before)))["pushed"] == before
    assert "Resuming" in cli("push", write(tmp_path / "a.txt", range(before + 30))).stderr
    assert cli.json("push", tmp_path / "a.txt")["pushed"] == 0
    assert pipeline.status()["unread"] == before + 30


@pytest.mark.parametrize(
    "edited",
    [
        [-1, *range(1, 100)],
        [-1, *range(100)],
        [*range(50), -1, *range(51, 120)],
        range(90),
        range(10, 110),
        range(92, 200),
        range(99, -1, -1),
    ],
)
def test_an_edited_file_needs_again(cli, pipeline, tmp_path, edited):
    cli("push", write(tmp_path / "a.txt", range(100)))
    assert "--again" in cli("push", write(tmp_path / "a.txt", edited), code=1).stderr
    assert pipeline.status()["unread"] == 100
    assert cli.json("push", "a.txt", "--again")["pushed"] == len(edited)
    assert cli.json("push", "a.txt")["pushed"] == 0


def test_another_file_at_the_same_path_is_new(cli, tmp_path):
    cli("push", write(tmp_path / "a.txt", range(100)))
    assert cli.json("push", write(tmp_path / "a.txt", range(100, 200)))["pushed"] == 100


def test_another_days_file_at_the_same_path_is_new_despite_stock_phrases(cli, tmp_path):
    for day in ("Monday", "Tuesday"):
        (tmp_path / "a.txt").write_text("".join(f"{day} {row}\n" if row % 5 > 2 else "thanks\n" for row in range(500)))
        assert cli.json("push", "a.txt")["pushed"] == 500


def test_a_file_is_known_by_its_bytes_when_a_later_reader_makes_other_posts_of_them(cli, pipeline, tmp_path):
    lines = [f"très bien {number}\n" for number in range(60)]
    for name, rows in (("a.txt", lines[:30]), ("b.txt", lines[:20]), ("c.txt", lines[:25])):
        (tmp_path / name).write_text("".join(rows), "latin-1")
        cli("push", name, "--encoding", "latin-1")
    (tmp_path / "b.txt").write_text("".join(lines), "latin-1")
    (tmp_path / "c.txt").write_text("".join(lines[10:35]), "latin-1")
    assert cli.json("push", "a.txt", "--encoding", "cp1251")["pushed"] == 0
    assert all("--again" in cli("push", name, "--encoding", "cp1251", code=1).stderr for name in ("b.txt", "c.txt"))
    assert pipeline.status()["unread"] == 75


def test_the_last_line_of_a_file_that_is_still_being_written_is_held_back(server, cli, tmp_path):
    (path := tmp_path / "log.txt").write_text("the first post\nthe sec")

    def read_while_it_grows():
        yield from file.read()
        path.write_text("the first post\nthe second post\n")

    with closing(Store(server.url)) as store:
        publisher, file = (
            Publisher(Input(store), PushSettings(), threading.Event()),
            SourceFile(str(path), SourceOptions()),
        )
        push_file(publisher, file, read_while_it_grows)
    assert publisher.counts.pushed == cli.json("push", "log.txt")["pushed"] == 1
    cli("worker", "--drain")
    assert sorted(row["text"] for row in cli.lines("export")) == ["the first post", "the second post"]
    assert server.client.xlen("moodwire:{main}:deletions") == 0


def test_one_post_from_python_is_one_script_and_forks_do_not_share_a_position(server, pipeline):
    pipeline.push("the first sets the pipeline up")
    server.client.config_resetstat()
    for _ in range(20):
        pipeline.push("one")
    assert server.client.info("commandstats")["cmdstat_evalsha"]["calls"] == 20
    assert server.client.info("stats")["total_commands_processed"] < 20 * 25
    program = (
        f"import os, moodwire; pipeline = moodwire.Pipeline({server.url!r}); pipeline.push('before')\n"
        "child = os.fork(); child and os.wait(); pipeline.push('after')"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert pipeline.status()["unread"] == 24


def test_python_finds_the_pipeline_as_the_commands_do(server, cli, monkeypatch):
    monkeypatch.setenv("MOODWIRE_REDIS", server.url)
    monkeypatch.setenv("MOODWIRE_PIPELINE", "shop")
    with moodwire.Pipeline() as pipeline:
        assert pipeline.push(polars.DataFrame({"review": ["good", "bad"], "stars": [5, 1]})) == 2
    assert cli.json("status", "--pipeline", "shop")["unread"] == 2


def test_a_file_of_which_nothing_went_in_is_still_new_after_another_took_its_path(server, cli, tmp_path):
    cli("init", "--results-cap", "1mb")
    push_live(server.url, ["x" * 600_000] * 2)
    assert "--results-cap" in cli("push", write(tmp_path / "a.txt", range(5)), code=1).stderr
    cli("init", "--results-cap", "20mb")
    assert [cli.json("push", write(tmp_path / "a.txt", rows))["pushed"] for rows in (range(10, 20), range(5))] == [
        10,
        5,
    ]


def test_a_limit_can_be_raised_later(cli, tmp_path):
    write(tmp_path / "a.txt", range(100))
    assert [cli.json("push", "a.txt", "--limit", limit)["pushed"] for limit in (10, 40, 5)] == [10, 30, 0]


def test_standard_input_is_new_each_time(cli):
    assert [cli.json("push", "-", stdin="good\nbad\n")["pushed"] for _ in range(2)] == [2, 2]


def test_python_takes_strings_dicts_and_half_surrogates(cli, pipeline):
    assert (
        pipeline.push(["good \ud83d", {"text": "bad", "topics": ["a", "b"], "more": {"x": 1}, "n": float("nan")}]) == 2
    )
    assert pipeline.push("one text") == 1
    cli("worker", "--drain")
    found = {result.text: result.fields for result in pipeline.results()}
    assert found == {"good \ufffd": {}, "bad": {"topics": "a,b", "more": '{"x":1}'}, "one text": {}}


def test_python_names_the_post_it_cannot_send_and_pushes_those_before(pipeline):
    with pytest.raises(moodwire.MoodwireError, match="Post 3 "):
        pipeline.push(["a", "b", {"stars": 5}, "d"])
    assert pipeline.status()["unread"] == 2


def test_a_rerun_with_the_right_encoding_resumes(cli, pipeline, tmp_path):
    (tmp_path / "a.txt").write_bytes(
        write(tmp_path / "a.txt", range(2500)).read_bytes() + "café au lait\n".encode("latin-1")
    )
    assert "--encoding" in cli("push", "a.txt", code=1).stderr
    cli("push", "a.txt", "--encoding", "latin-1")
    assert pipeline.status()["unread"] == 2501


def test_a_file_added_to_a_folder_is_pushed_alone(cli, tmp_path):
    (folder := tmp_path / "days").mkdir()
    write(folder / "b.txt", range(50))
    cli("push", folder)
    write(folder / "a.txt", range(50, 70))
    assert cli.json("push", folder)["pushed"] == 20


def test_a_post_gets_the_same_date_by_every_way_in(server, cli, pipeline, tmp_path):
    post = {"text": "good", "created_at": "2020-05-17 09:30"}
    (tmp_path / "a.jsonl").write_text(json.dumps(post))
    cli("push", "a.jsonl")
    pipeline.push([post])
    server.client.xadd(TWEETS, post)
    server.client.xadd(TWEETS, {"packed": msgpack.packb({"v": 1, "columns": {name: [post[name]] for name in post}})})
    cli("worker", "--drain")
    assert [(row["time"], row["posts"]) for row in cli.lines("export", "--counts", "1h")] == [
        ("2020-05-17T09:00:00Z", 4)
    ]
