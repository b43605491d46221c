"""Results reach their reader, and a part is never given as the whole."""

import json
import re
import subprocess
import sys
import time

import pytest

import moodwire
from support.commands import json_lines
from support.ledger import Ledger, push_live
from support.servers import RedisProcess, wait_for

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"
DIES_AFTER = """
import os, sys, time
for count, line in enumerate(sys.stdin, 1):
    print(line, end="", flush=True)
    if count == int(sys.argv[1]):
        time.sleep(float(sys.argv[2]))
        os._exit(1)
"""


@pytest.fixture
def kind():
    return "redis-8"


def causes(pipeline):
    return {problem["cause"] for problem in pipeline.status()["problems"]}


@pytest.mark.parametrize("results", ["same", "plain"])
def test_a_files_push_stops_before_it_pushes_out_unread_results_and_resumes(cli, ledger, tmp_path, results):
    cli("init", "--results-cap", "1mb")
    cli.start("worker", "--results", results)  # which the producer cannot know, so its estimate is far too low
    path = ledger.write(tmp_path / "posts.jsonl", 30_000)
    said = cli("push", path, code=1).stderr
    pushed = int(re.search(r"after pushing ([\d,]+)", said)[1].replace(",", ""))
    assert ("--results-cap" in said, 0 < pushed < 30_000) == (True, True)
    assert len(cli.lines("export")) == pushed
    cli("init", "--results-cap", "20mb")
    assert cli.json("push", path)["pushed"] == 30_000 - pushed
    ledger.wait_until_drained()
    ledger.check()


def test_a_live_source_rolls_at_the_cap_and_no_reader_takes_the_rest_for_the_whole(cli, ledger, pipeline, tmp_path):
    cli("init", "--results-cap", "1mb", "--input-cap", "1mb")
    worker = cli.start("worker")
    ledger.push(50_000)
    ledger.wait(lambda now: not now["backlog"] and now["retention"]["results"]["bytes"] <= 1 << 20)
    assert "rolling" in causes(pipeline)
    wait_for(lambda: "oldest go unread" in worker.said())
    dropped = pipeline.status()["retention"]["results"]["trimmed_by_cap"]
    for command in ("export -o out.csv", "tail --since 0 --no-follow", "tail --since 0", "tail --since 0 --group new"):
        assert f"dropped {dropped:,} " in cli(*command.split(), code=1).stderr
    assert "input cap has dropped" in cli("replay", code=1).stderr
    assert not (tmp_path / "out.csv").exists()
    for call in (pipeline.results, pipeline.frame, pipeline.replay):
        with pytest.raises(moodwire.MoodwireError, match="cap has dropped"):
            call()
    part = cli("export", "--partial")
    assert (len(json_lines(part.stdout)), f"{dropped:,}" in part.stderr) == (50_000 - dropped, True)
    assert len(pipeline.frame(partial=True)) == 50_000 - dropped
    since = f"{int(time.time() * 1000)}-0"
    pipeline.push(["one more"])
    assert len(cli.lines("export", "--since", since)) == 1


def test_tail_fails_when_the_cap_overtakes_a_paused_reader(cli, ledger):
    cli("init", "--results-cap", "1mb")
    cli.start("worker")
    ledger.push(2000)
    tail = cli.start("tail", "--since", 0, stdout=subprocess.PIPE)
    tail.stdout.readline()
    ledger.push(50_000)
    ledger.wait(lambda now: now["retention"]["results"]["trimmed_by_cap"] > 10_000)
    tail.stdout.read()
    assert (tail.wait(30), "cap has dropped" in tail.said()) == (1, True)


def test_export_waits_for_a_moving_backlog_and_fails_on_a_stalled_one(server, cli, pipeline):
    server.client.xadd(TWEETS, {"text": "waiting for a minute"}, id=f"{int(time.time() - 60) * 1000}-0")
    assert "No worker runs" in cli("export", code=1).stderr
    assert "left out" in cli("export", "--partial").stderr
    assert cli("export", "--until", "1h").stdout == ""
    pipeline.push(["good"] * 3000)
    waiting = cli.start("export", "--wait")
    wait_for(lambda: "Waiting for workers" in waiting.said())
    cli.start("worker")
    assert (waiting.wait(60), len(json_lines(waiting.printed()))) == (0, 3001)
    pipeline.push(["good"] * 30_000)
    assert len(cli.lines("export")) == 33_001


def test_dead_list_says_what_the_cap_dropped(server, cli, pipeline):
    cli("init", "--dead-cap", "1mb")
    for _ in range(8):
        server.client.xadd(TWEETS, {"no text": "a" * 300_000})
    cli.start("worker")
    dropped = wait_for(lambda: (now := pipeline.status())["dead_total"] == 8 and now["dead"] <= 3 and 8 - now["dead"])
    assert f"dropped {dropped} older" in cli("dead", "list").stderr


@pytest.mark.parametrize(("count", "pause"), [(1000, 0), (25, 0), (25, 1.5), (12_000, 0)])
def test_a_program_that_dies_behind_a_pipe_misses_nothing(cli, ledger, count, pause):
    """With 25 results, all fit in the program's own buffer, and only its not coming back for more shows."""
    ledger.push(count, plain=count < 2000)
    cli("worker", "--drain")
    tail = cli.start("tail", "--group", "billing", "--no-follow", stdout=subprocess.PIPE)
    program = [sys.executable, "-c", DIES_AFTER, str(20 if count < 2000 else 10_000), str(pause)]
    with subprocess.Popen(program, stdin=tail.stdout, stdout=subprocess.PIPE) as reader:
        tail.stdout.close()
        first = json_lines(reader.stdout.read())
    assert (tail.wait(30), "has stopped" in tail.said()) == (1, True)
    second = cli.lines("tail", "--group", "billing", "--no-follow")
    assert sorted({one["key"]: one["id"] for one in first + second}.values()) == sorted(ledger.ids)
    assert (len(second) < count) == (count > 2000), "only what was read far past is acknowledged"
    assert cli.lines("tail", "--group", "billing", "--no-follow") == []


def test_every_result_has_one_key_by_every_way_of_reading(server, cli, pipeline):
    cli("init", "--partitions", 2)
    page = {"data": [{"id": "1", "text": "same"}, {"id": "1", "text": "same"}]}
    for tag in ("main", "main:1"):
        server.client.xadd(f"moodwire:{{{tag}}}:tweets", {"json": json.dumps(page), "key": "mine"}, id="5-0")
    pipeline.push([{"id": "1", "text": "same"}] * 3)
    cli("worker", "--drain")
    exported = cli.lines("export")
    keys = sorted(result["key"] for result in exported)
    assert (len(set(keys)), sum(result.get("input_key") == "mine" for result in exported)) == (7, 4)
    for options in (["--no-follow"], ["--no-follow", "--group", "app"]):
        assert sorted(result["key"] for result in cli.lines("tail", *options)) == keys
    assert sorted(result.key for result in pipeline.results()) == sorted(pipeline.frame()["key"]) == keys


def test_a_pipeline_can_promise_plain_results(server, cli):
    cli("init", "--results", "plain")
    cli("push", "sample")
    cli("worker", "--drain")
    assert len({fields[b"key"] for _, fields in server.client.xrange(RESULTS) if b"label" in fields}) == 330


def test_default_pipelines_share_a_small_redis_and_keep_part_of_their_windows(offline, tmp_path):
    with RedisProcess(tmp_path, "--maxmemory", "40mb") as server:
        offline.environment["MOODWIRE_REDIS"] = server.url
        offline.start("worker", "--pipeline", "a", "--also", "b", "--also", "c")
        pipelines = [moodwire.Pipeline(server.url, name) for name in "abc"]
        for name in "abcabc":
            push_live(server.url, (f"post {number} {'is a long one ' * 30}" for number in range(25_000)), name=name)
        for pipeline in pipelines:
            wait_for(lambda pipeline=pipeline: pipeline.status()["processed"] == 50_000)
            assert pipeline.status()["retention"]["input"]["bytes"] > 1 << 20
            pipeline.close()


def test_no_aof_and_an_entry_from_the_future_are_problems(server, pipeline):
    Ledger(server.url).push(1)
    assert causes(pipeline) == {"no_workers"}
    server.client.config_set("appendonly", "no")
    server.client.xadd(TWEETS, {"text": "early"}, id=f"{int(time.time() + 86_400) * 1000}-0")
    assert causes(pipeline) == {"no_workers", "no_aof", "future"}
