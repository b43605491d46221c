import json

import pytest

from moodwire.producer.feeds.feed import DroppedError
from moodwire.producer.feeds.x import X
from moodwire.producer.files.reading import Reading
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from support.feeds import Jetstream, http_service
from support.servers import wait_for

TWEETS = "moodwire:{main}:tweets"
TOKEN = "s3cret-token"


def pushed(server, field=b"id"):
    return [fields[field].decode() for _, fields in server.client.xrange(TWEETS)]


@pytest.mark.parametrize("version", [1, 2])
def test_every_post_arrives_once_through_drops_silence_and_killed_producers(server, cli, version):
    with Jetstream(version, 2500, ["silent"] + ["drop"] * 4 + ["cut", 429] + ["drop"] * 6) as sky:
        for enough in (250, 900, 2500):
            producer = cli.start("push", "bluesky", "--url", sky.url, "--track", "coffee", "--stall", 1)
            wait_for(lambda enough=enough: server.client.xlen(TWEETS) >= enough)
            producer.kill() if enough < 2500 else producer.terminate()
        assert (producer.wait(30), sky.faults) == (0, [])
    assert sorted(pushed(server)) == sorted(f"at://did:plc:a/app.bsky.feed.post/k{n}" for n in range(1, 2501))
    assert set(pushed(server, b"topics")) == {"coffee"}
    assert "went silent" in "".join(process.said() for process in cli.started)


def test_an_expired_cursor_is_reported_and_the_feed_goes_on(server, cli):
    with Jetstream(2, 300) as sky:
        cli("push", "bluesky", "--url", sky.url, "--limit", 10)
        sky.oldest = 200
        assert "too old" in cli("push", "bluesky", "--url", sky.url, "--limit", 10, "--packed").stderr
    assert sky.cursors[1] == 10
    assert cli.json("status")["unread"] == 20


def test_a_feed_works_in_run_and_classify_but_needs_a_limit_to_fill_a_file(offline):
    with Jetstream(2, 50, ["drop"], each=5) as sky:
        feed = ["bluesky", "--url", sky.url]
        assert [result["text"] for result in offline.lines("run", *feed, "--limit", 9)] == [
            f"good coffee {n}" for n in range(1, 10)
        ]
        assert len(offline.lines("classify", "--json", "--limit", 3, "--input", *feed)) == 3
        assert "--limit" in offline("run", *feed, "-o", "out.csv", code=2).stderr


def toot(number):
    status = {"id": str(number), "content": "<p>good</p>", "account": {"acct": "a"}}
    return f"event: update\ndata: {json.dumps(status)}\n\n"


def test_mastodon_streams_from_the_host_that_its_server_names(server, cli):
    first = [
        ":thump\n",
        toot(1),
        "event: delete\ndata: 1\n\n",
        toot(2).replace("update", "status.update"),
        toot(3)[:40],
    ]
    connections = iter([(200, first), (429, []), (200, [toot(1), toot(3), 5]), (200, [toot(4), 5])])
    cli.environment["MOODWIRE_MASTODON_TOKEN"] = TOKEN
    with http_service(lambda request: next(connections)) as (streaming, requests):
        about = json.dumps({"configuration": {"urls": {"streaming": streaming.replace("http", "ws")}}})
        with http_service(lambda request: (200, [about])) as (url, _):
            report = cli.json("push", "mastodon", "--url", url, "--limit", 3, "--stall", 1)
    assert pushed(server) == ["1", "3", "4"]
    assert (report["skipped"], report["rejected"]) == ({"delete": 1, "edit": 1, "repeat": 1}, 1)
    assert {(one.path, one.headers["Authorization"]) for one in requests} == {
        ("/api/v1/streaming/public", f"Bearer {TOKEN}")
    }


@pytest.mark.parametrize("status", [401, 403, 400])
@pytest.mark.parametrize("feed", ["x", "mastodon"])
def test_a_refusal_is_final_and_never_shows_the_token(cli, feed, status):
    cli.environment[f"MOODWIRE_{feed.upper()}_TOKEN"] = TOKEN
    with http_service(lambda request: (status, [f"bad {TOKEN}"])) as (url, _):
        said = cli("push", feed, "--url", url, "--limit", 5, "--track", "a", code=1).stderr
    assert (f"HTTP {status}" in said, TOKEN in said) == (True, False)


def test_x_sets_only_its_own_rules_and_its_limit_outlives_a_restart(server, cli):
    rules = [{"id": "1", "value": "cats", "tag": "someone else's"}, {"id": "2", "value": "old", "tag": "moodwire:old"}]
    numbers = iter(range(100))

    def answer(request):
        if "/rules" in request.path:
            return 200, [json.dumps({"data": rules})]
        posts = ({"id": str(number), "text": "acme" if number % 2 else "cats"} for number in numbers)
        return 200, ["\r\n", *(json.dumps({"data": next(posts)}) + "\r\n" for _ in range(4)), 0.1]

    cli.environment["MOODWIRE_X_TOKEN"] = TOKEN
    with http_service(answer) as (url, requests):
        push = ["push", "x", "--url", url, "--track", 'acme=acme,a" OR b', "--no-reposts", "--lang", "en"]
        assert "--limit" in cli(*push, code=2).stderr
        first = cli.json(*push, "--limit", 6)
        asked = len(requests)
        assert "already" in cli(*push, "--limit", 6).stderr
        assert len(requests) == asked
        second = cli.json(*push, "--limit", 8)
    assert [(one["pushed"], one["filtered"]) for one in (first, second)] == [(3, 3), (1, 1)]
    added = {"add": [{"value": '("acme" OR "a\\" OR b") (lang:en) -is:retweet', "tag": "moodwire:acme"}]}
    assert [request.body for request in requests[:asked] if request.body] == [{"delete": {"ids": ["2"]}}, added]


def test_x_is_given_the_pauses_that_it_asks_for():
    feed = X(Reading("x", SourceOptions(limit=1, urls={"x": "http://127.0.0.1:1"}, tokens={"x": TOKEN}), Tally()))
    pauses = {
        status: [feed.pause(DroppedError("", status), tries) for tries in (1, 2, 100)] for status in (None, 503, 429)
    }
    assert pauses == {None: [0.25, 0.5, 16], 503: [5, 10, 320], 429: [60, 120, 900]}
    assert feed.pause(DroppedError(""), 0) == 0
