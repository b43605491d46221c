"""Programs that know nothing of moodwire."""

import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from faststream.redis import RedisBroker

from support.commands import json_lines
from support.servers import wait_for

TWEETS = "moodwire:{main}:tweets"
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_text_field_holds_a_text_or_json_and_takes_effect_at_once(server, cli, pipeline):
    cli.start("worker")
    server.client.xadd(TWEETS, {"body": "too early"})
    wait_for(lambda: pipeline.status()["dead"])
    assert "--text-field" in cli("dead", "list", "--json").stdout
    cli("init", "--text-field", "body")
    cli("dead", "retry")
    tweet = {
        "id_str": "9",
        "text": "a tweet",
        "user": {"screen_name": "ann"},
        "created_at": "Sun Mar 01 09:30:00 +0000 2026",
    }
    for body in (
        "{braces} and [brackets]",
        json.dumps(tweet),
        '{"id": 7, "message": "an event"}',
        '{"text": "cut',
        "[{}]",
    ):
        server.client.xadd(TWEETS, {"body": body, "kafka_topic": "reviews"})
    server.client.xadd(TWEETS, {"body": "only a field", "text": "its own text"})
    wait_for(lambda: (now := pipeline.status())["processed"] + now["dead"] == 7)
    found = {result.text: result for result in pipeline.results()}
    assert found.keys() == {"too early", "{braces} and [brackets]", "a tweet", "an event", "its own text"}
    assert (found["a tweet"].fields["author"], found["an event"].id) == ("ann", "7")
    assert found["{braces} and [brackets]"].fields == {"kafka_topic": "reviews"}
    assert cli.json("replay")["count"] == 5
    assert cli.json("forget", "--author", "ann")["input"] == 1
    assert cli.json("init", "--text-field", "text")["settings"]["text_field"] == ""


def test_faststreams_messages_are_read_and_a_broken_one_names_its_cause(server, cli, pipeline):
    async def publish():
        async with RedisBroker(server.url) as broker:
            await broker.publish("loving this", stream=TWEETS)
            await broker.publish({"id": "7", "text": "très late", "author": "ann"}, stream=TWEETS, headers={"a": "b"})

    asyncio.run(publish())
    server.client.xadd(TWEETS, {"__data__": json.dumps({"data": "the old envelope", "headers": {}})})
    whole = server.client.xrange(TWEETS)[0][1][b"__data__"]
    for length in (12, 30):
        server.client.xadd(TWEETS, {"__data__": whole[:length]})
    cli("worker", "--drain")
    found = {result.text: result for result in pipeline.results()}
    assert found.keys() == {"loving this", "très late", "the old envelope"}
    assert (found["très late"].id, found["très late"].fields) == ("7", {"author": "ann"})
    assert cli("dead", "list", "--json").stdout.count("FastStream") == 2


def test_the_node_examples_produce_and_read(cli, tmp_path):
    if not shutil.which("npm"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Node is not installed")
    shutil.copytree(EXAMPLES / "node", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("node_modules"))
    subprocess.run(["npm", "install", "--no-audit", "--no-fund"], cwd=tmp_path, check=True, capture_output=True)
    cli("init", "--results", "plain")
    cli.start("worker")
    reader = cli.start("read.js", program=["node"])
    assert cli.start("produce.js", "loving this", "this is awful", program=["node"]).wait(60) == 0
    wait_for(lambda: reader.printed().count("\n") == 2 or reader.poll())
    labels = {result["text"]: result["label"] for result in json_lines(reader.printed())}
    assert labels == {"loving this": "positive", "this is awful": "negative"}, reader.said()
