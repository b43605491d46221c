import csv
import gzip
import json
import signal
import subprocess

import pytest

from support.commands import alive, descendants
from support.servers import free_port, wait_for


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_sample_runs_with_no_set_up(offline, tmp_path):
    summary = offline("run", "sample", "-o", "out.csv").stderr
    results = rows(tmp_path / "out.csv")
    assert len(results) >= 200
    assert f"Labelled {len(results)} posts" in summary
    assert "█" in summary
    assert sum(row["label"] == row["truth"] for row in results) > 0.65 * len(results)


def test_real_tweets_come_back_one_for_each_line_in_order(offline, shared, tmp_path):
    source = shared / "data/raw-tweets/uk-election-2015.jsonl.gz"
    offline("run", source, "-o", "out.csv", "--workers", 2)
    with gzip.open(source) as lines:
        assert [row["id"] for row in rows(tmp_path / "out.csv")] == [json.loads(line)["id_str"] for line in lines]


def test_a_column_that_first_appears_late_is_written(offline, tmp_path):
    posts = [{"text": f"post {n}"} for n in range(2500)] + [{"text": '=1+1,"x"\nmore', "note": "@late", "n": -1}]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, posts)))
    offline("run", "in.jsonl", "-o", "out.csv")
    first, *_, last = rows(tmp_path / "out.csv")
    assert (first["note"], last["note"], last["n"], last["text"]) == ("", "'@late", "-1", "'" + posts[-1]["text"])
    again = offline.lines("classify", "--input", "out.csv", "--json")
    assert [result["text"] for result in again] == [post["text"] for post in posts]
    assert not any("truth" in result for result in again)


def test_with_redis_it_uses_a_pipeline_that_it_deletes(server, cli):
    assert [result["label"] for result in cli.lines("run", "-", stdin="great\nawful\n")] == ["positive", "negative"]
    assert server.client.keys() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_however_it_is_stopped_no_process_and_no_output_is_left(offline, tmp_path, number):
    run = offline.start("run", "-", "-o", "out.csv", "--workers", 2, stdin=subprocess.PIPE)
    run.stdin.write(b"good\n" * 5000)
    run.stdin.flush()
    wait_for(lambda: sum("--child" in child.cmdline() for child in alive(descendants(run))) == 2)
    children = descendants(run)
    run.send_signal(number)
    assert run.wait(30) != 0
    wait_for(lambda: not alive(children))
    assert not (tmp_path / "out.csv").exists()
    assert "Traceback" not in run.said()


def test_up_serves_other_commands_and_keeps_its_data(offline):
    assert "moodwire up" in offline("status", code=1).stderr
    up = offline.start("up")
    line = wait_for(lambda: next((line for line in up.said().splitlines() if "XADD" in line), None))
    tail = offline.start("tail")
    subprocess.run(line.split(maxsplit=1)[1], shell=True, check=True, capture_output=True)
    assert json.loads(wait_for(tail.printed))["label"] == "positive"
    assert "already" in offline("up", code=1).stderr
    children = descendants(up)
    up.send_signal(signal.SIGINT)
    assert (up.wait(30), alive(children)) == (0, [])
    again = offline.start("up")
    wait_for(lambda: "XADD" in again.said())
    assert offline.json("status")["processed"] == 1
    assert "positive" in offline("status").stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "missing.csv"], "missing.csv"),
        (["run", "posts.csv", "--text-column", "body"], "body"),
        (["run", "posts.csv", "--model", "posts.csv"], "model"),
        (["run", "posts.csv", "-o", "posts.csv"], "overwritten"),
        (["run", "posts.csv", "-o", "nowhere/out.csv"], "nowhere"),
        (["run", "posts.csv", "-o", "out.pdf"], ".csv"),
        (["worker", "--redis", "redis://:hunter2@127.0.0.1:{port}"], "Cannot reach"),
        (["push", "posts.csv", "--redis", "redis://:hunter2/x@127.0.0.1:{port}"], "percent-encoded"),
        (["status", "--redis", "127.0.0.1:{port}"], "redis://"),
    ],
)
def test_a_mistake_gets_one_message(offline, tmp_path, arguments, named):
    (tmp_path / "posts.csv").write_text("id,text\n1,good\n")
    failed = offline.start(*(argument.format(port=free_port()) for argument in arguments))
    assert failed.wait(60) in (1, 2)
    [message] = failed.said().splitlines()
    assert named in message
    assert "hunter2" not in message


def test_control_codes_in_a_post_are_shown_not_obeyed(offline):
    assert "\x1b" not in offline("classify", "good \x1b]0;title\x07").stdout
