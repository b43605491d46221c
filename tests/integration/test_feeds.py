import json
import socket
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from moodwire.producer.feeds import x
from moodwire.producer.feeds.feed import DroppedError
from moodwire.producer.feeds.http import certificates
from moodwire.producer.options import SourceOptions
from moodwire.producer.tally import Tally
from moodwire.wire import payloads
from support.feeds import START_US, STEP_US, TOKEN, Jetstream, Mastodon, X, http_service, sky_id
from support.servers import wait_for

TWEETS = "moodwire:{main}:tweets"


@pytest.fixture(autouse=True)
def tokens(monkeypatch):
    monkeypatch.setenv("MASTODON_TOKEN", TOKEN)
    monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)


def pushed(server, field=b"id"):
    return [fields.get(field, b"").decode() for _, fields in server.client.xrange(TWEETS)]


@pytest.mark.parametrize("version", [1, 2])
def test_every_post_arrives_once_through_drops_silence_and_killed_producers(server, cli, version):
    with Jetstream(version, 2500, ["silent"] + ["drop"] * 4 + ["cut", 429] + ["drop"] * 6) as sky:
        for enough in (250, 900, 2500):
            producer = cli.start("push", "bluesky", "--url", sky.url, "--track", "coffee", "--stall", 1)
            wait_for(lambda enough=enough: server.client.xlen(TWEETS) >= enough)
            producer.kill() if enough < 2500 else producer.terminate()
        assert (producer.wait(30), sky.faults) == (0, [])
    assert pushed(server) == [sky_id(f"k{n}") for n in range(1, 2501)]
    assert set(pushed(server, b"topics")) == {"coffee"}
    assert "went silent" in "".join(process.said() for process in cli.started)
    assert pushed(server, b"moodwire_time") == [str((START_US + n * STEP_US) // 10**6) for n in range(1, 2501)]


@pytest.mark.parametrize(("version", "moved"), [(2, False), (2, True), (1, False)])
def test_an_expired_cursor_is_reported_and_the_feed_goes_on(server, cli, version, moved):
    with Jetstream(version, 7020) as sky, Jetstream(version, 7020) as other:
        cli("push", "bluesky", "--url", sky.url, "--limit", 10)
        sky.oldest = other.oldest = 7000
        assert "too old" in cli("push", "bluesky", "--url", (other if moved else sky).url, "--limit", 10).stderr
    assert pushed(server)[9:11] == [sky_id("k10"), sky_id("k7000")]


def test_resuming_by_time_drops_what_is_older_than_asked(server, cli):
    with Jetstream(2, 900) as sky, Jetstream(2, 900) as other:
        sky.oldest = 800
        cli("push", "bluesky", "--url", sky.url, "--limit", 60)
        cli("push", "bluesky", "--url", other.url, "--limit", 91)
    assert pushed(server) == [sky_id(f"k{n}") for n in range(800, 900)]


def test_a_post_counts_once_between_a_feed_and_a_saved_file_and_a_payload_counts_when_it_was_seen(
    server, cli, tmp_path
):
    with Jetstream(2, 9) as sky:
        for name, numbers in (("before", (1, 2)), ("after", (4, 5, 6))):
            (tmp_path / f"{name}.jsonl").write_text("".join(sky.frame(number) + "\n" for number in numbers))
        cli("push", "before.jsonl")
        assert cli.json("push", "bluesky", "--url", sky.url, "--limit", 5)["pushed"] == 3
        assert cli.json("push", "after.jsonl")["pushed"] == 1
        assert payloads.decode(sky.frame(9).encode())[0]["moodwire_time"] == START_US // 10**6


def test_an_accounts_history_is_not_new_after_a_resync(offline):
    with Jetstream(2) as sky:
        sky.post("its key and its date are years old", "3jzfcijpj2z2a", "did:plc:b")
        sky.add("sync", "did:plc:a", {"rev": "r5"})
        sky.post("part of the resync", "k1", rev="r5")
        sky.post("new", "k2", rev="r6")
        found = offline("classify", "--json", "--limit", 1, "--input", "bluesky", "--url", sky.url)
    assert json.loads(found.stdout)["text"] == "new"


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


def test_mastodon_connects_again_and_repeats_nothing(server, cli):
    first = [":thump\n", toot(1), "event: filters_changed\ndata: undefined\n\n", toot(3)[:40]]
    connections = iter([(200, first), (429, []), (200, [toot(1), toot(3), 5]), (200, [toot(4), 5])])
    with http_service(lambda request: (404, []) if "instance" in request.path else next(connections)) as (url, _):
        report = cli.json("push", "mastodon", "--url", url, "--limit", 3, "--stall", 1)
    assert pushed(server) == ["1", "3", "4"]
    assert (report["skipped"], report["rejected"]) == ({"notice": 1, "repeat": 1}, 1)


@pytest.mark.parametrize(("path", "stream"), [("", "public"), ("/api/v1/streaming/hashtag?tag=tea", "tea")])
def test_mastodon_streams_from_the_host_that_its_server_names(server, cli, path, stream):
    quote = '</p><p class="quote-inline">RE: <a href="https://example.com/1"><span>example.com/1</span></a>'
    with Mastodon() as mastodon:
        feed = cli.start("push", "mastodon", "--url", mastodon.url + path, "--limit", 1)
        wait_for(lambda: mastodon.streams() == [stream])
        mastodon.post(1, f"cold #tea{quote}", spoiler_text="A rant")
        assert feed.wait(60) == 0
    assert pushed(server, b"text") == ["A rant cold #tea"]


def test_mastodon_with_live_feeds_off_follows_hashtags_or_refuses(server, cli):
    with Mastodon(off=["live"]) as mastodon:
        push = ["push", "mastodon", "--url", mastodon.url, "--limit", 2]
        assert "live feeds off" in (said := cli(*push, code=1).stderr)
        assert "--track" in said
        feed = cli.start(*push, "--track", "drinks=tea,cold brew")
        wait_for(lambda: mastodon.streams() == ["coldbrew", "tea"])
        mastodon.post(1, "#Tea or #ColdBrew")
        mastodon.post(2, "#ColdBrew")
        assert feed.wait(60) == 0
        mastodon.off = ["live", "hashtag"]
        assert "--track" not in cli(*push, "--track", "tea", code=1).stderr
    assert pushed(server) == ["1", "2"]


@pytest.mark.parametrize(
    ("feed", "status", "body", "expected"),
    [
        ("mastodon", 401, {"error": f"Invalid {TOKEN}"}, "Invalid ***). Check that the token in MOODWIRE_MASTODON"),
        ("mastodon", 403, {"error": "No scopes"}, "read:statuses"),
        ("x", 400, "bad", "HTTP 400: bad"),
        ("x", 402, {"title": "CreditsDepleted", "detail": "No credits"}, "CreditsDepleted: No credits). Add credit"),
        ("x", 429, {"title": "UsageCapExceeded", "detail": "Monthly product cap"}, "Monthly product cap"),
    ],
)
def test_a_refusal_is_final_has_the_services_words_and_never_the_token(cli, feed, status, body, expected):
    with http_service(lambda request: (status, [json.dumps(body).strip('"')])) as (url, _):
        said = cli("push", feed, "--url", url, "--limit", 5, "--track", "a", code=1).stderr
    assert (expected in said, TOKEN in said) == (True, False)


def test_x_sets_its_own_rules_trusts_their_matches_and_keeps_its_count(server, cli):
    with X([{"id": "2", "value": "old", "tag": "moodwire:old"}]) as service:
        push = ["push", "x", "--url", service.url, "--track", 'acme=acme,a" OR b', "--lang", "zh,he,id,en"]
        assert "--limit" in cli(*push, code=2).stderr
        feed = cli.start(*push, "--limit", 3)
        wait_for(service.streams)
        service.post(1, "so true", quoting="acme is late", lang="iw")
        service.post(2, "acme wrote a long post")
        service.post(3, "RT @b: acme wrote…", referenced_tweets=[{"type": "retweeted", "id": "2"}])
        assert feed.wait(60) == 0
        asked = len(service.requests)
        assert "already" in cli(*push, "--limit", 3).stderr
        assert len(service.requests) == asked
    languages = "(lang:zh-CN OR lang:zh-TW OR lang:iw OR lang:in OR lang:en)"
    assert service.rules == [{"id": "100", "value": f'("acme" OR "a\\" OR b") {languages}', "tag": "moodwire:acme"}]
    assert "expansions" not in parse_qs(urlsplit(service.requests[-1].path).query)
    assert pushed(server, b"text") == ["so true", "acme wrote a long post", "acme wrote a long post"]
    assert (pushed(server, b"topics"), pushed(server, b"repost_of")) == (["acme"] * 3, ["", "", "2"])


def test_x_stops_for_another_rule_that_would_be_billed(cli):
    cats = {"id": "1", "value": "cats", "tag": "someone else's"}
    with X([cats]) as service:
        push = ["push", "x", "--url", service.url, "--track", "acme", "--limit", 50]
        assert "'cats' (id 1)" in cli(*push, code=1).stderr
        assert (service.rules, len(service.requests)) == ([cats], 1)
        service.rules = []
        feed = cli.start(*push)
        wait_for(service.streams)
        service.rules.append(cats)
        service.post(1, "cats")
        assert (feed.wait(60), "'cats'" in feed.said()) == (1, True)


def test_x_is_given_the_pauses_that_it_asks_for():
    feed = x.X(SourceOptions(limit=1, urls={"x": "http://127.0.0.1:1"}, tokens={"x": TOKEN}), Tally())
    pauses = {
        status: [feed.pause(DroppedError("", status), tries) for tries in (1, 2, 100)] for status in (None, 503, 429)
    }
    assert pauses == {None: [0.25, 0.5, 16], 503: [5, 10, 320], 429: [60, 120, 900]}
    assert feed.pause(DroppedError(""), 0) == 0


def test_x_backs_off_when_it_is_told_of_a_disconnect_and_logs_why(cli):
    problem = {"title": "operational-disconnect", "disconnect_type": "UpstreamOperationalDisconnect", "detail": "Bye."}
    rules = json.dumps({"data": [{"id": "1", "value": "cats"}]})
    with http_service(lambda got: (200, [rules if "/rules" in got.path else json.dumps({"errors": [problem]})])) as (
        url,
        _,
    ):
        feed = cli.start("push", "x", "--url", url, "--limit", 5)
        wait_for(lambda: "Connecting again" in feed.said())
    assert "operational-disconnect: UpstreamOperationalDisconnect: Bye. Connecting again in 5.0 s" in feed.said()


def test_x_is_connected_to_no_more_than_50_times_in_15_minutes():
    with http_service(lambda request: (200, [json.dumps({"data": [{"id": "1", "value": "cats"}]})])) as (url, _):
        feed, pauses = x.X(SourceOptions(limit=1, urls={"x": url}, tokens={"x": TOKEN}), Tally()), []
        for _ in range(50):
            list(feed.frames())
            pauses.append(feed.pause(DroppedError("it closed the connection"), 0))
    assert (set(pauses[:-1]), pauses[-1] > 600) == ({0}, True)


def test_a_feed_whose_last_topic_is_removed_stores_nothing(server, cli):
    cli("track", "add", "tea")
    with Jetstream(2) as sky:
        feed = cli.start("push", "bluesky", "--url", sky.url, "--limit", 1)
        wait_for(lambda: sky.cursors)
        cli("track", "remove", "tea")
        wait_for(lambda: "no topic left" in feed.said())
        sky.post("anything at all", "k1")
        wait_for(lambda: b'"seq":1' in b"".join(server.client.hgetall("moodwire:{main}:feeds").values()))
        cli("track", "add", "coffee")
        wait_for(lambda: "topics: coffee" in feed.said())
        sky.post("coffee", "k2")
        assert feed.wait(60) == 0
    assert pushed(server, b"text") == ["coffee"]


@pytest.mark.parametrize("feed", ["bluesky", "mastodon"])
def test_a_socks_proxy_is_used_and_an_unusable_one_is_named(offline, feed):
    greetings = []

    def refuse(proxy):
        with proxy.accept()[0] as client:
            greetings.append(client.recv(1))

    offline.environment = {name: value for name, value in offline.environment.items() if "proxy" not in name.lower()}
    with socket.create_server(("127.0.0.1", 0)) as proxy, Jetstream(2) as sky, Mastodon() as mastodon:
        threading.Thread(target=refuse, args=[proxy], daemon=True).start()
        classify = ["classify", "--input", feed, "--url", sky.url if feed == "bluesky" else mastodon.url]
        address = f"127.0.0.1:{proxy.getsockname()[1]}"
        offline.environment |= {"http_proxy": f"socks5://{address}"}
        listening = offline.start(*classify)
        wait_for(lambda: listening.said())
        assert (greetings, "Connecting again" in listening.said()) == ([b"\x05"], True)
        offline.environment |= {"http_proxy": f"gopher://me:secret@{address}"}
        said = offline(*classify, code=2).stderr
    assert ("socks5://" in said, "secret" in said) == (True, False)


def test_a_socks_proxy_that_never_answers_counts_as_silence(offline):
    offline.environment = {name: value for name, value in offline.environment.items() if "proxy" not in name.lower()}
    with socket.create_server(("127.0.0.1", 0)) as proxy, Mastodon() as mastodon:
        offline.environment |= {"http_proxy": f"socks5://127.0.0.1:{proxy.getsockname()[1]}"}
        listening = offline.start("classify", "--input", "mastodon", "--url", mastodon.url, "--stall", 0.2)
        assert "went silent" in wait_for(listening.said, 30)


def test_certificates_are_trusted_on_a_system_that_has_none(monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    assert certificates.__wrapped__().cert_store_stats()["x509_ca"] > 50


def test_running_feeds_follow_the_pipelines_topics_beside_their_own(server, cli):
    cli("track", "add", "tea")
    with Jetstream(2) as sky, Jetstream(2) as other, X() as service:
        urls = ["--url", f"bluesky={sky.url}", "--url", f"x={service.url}"]
        following = cli.start("push", "bluesky", "x", *urls, "--limit", 50, "--stall", 600)
        with_own = cli.start("push", "bluesky", "--url", other.url, "--track", "milk=milk,cream")
        wait_for(lambda: service.streams() and sky.cursors and other.cursors)
        sky.post("coffee, too early", "k1")
        sky.post("tea", "k2")
        wait_for(lambda: pushed(server))
        cli("track", "add", "coffee")
        cli("track", "remove", "tea")
        wait_for(
            lambda: all(
                f"{feed} follows the pipeline's topics: coffee." in following.said() for feed in ("bluesky", "x")
            )
        )
        wait_for(lambda: "follows the pipeline's topics: coffee." in with_own.said())
        assert [rule["tag"] for rule in service.rules] == ["moodwire:coffee"]
        assert [feed["terms"] for feed in cli.json("status")["feeds"] if feed["topics"]] == [
            {"milk": ["milk", "cream"]}
        ]
        for number, text in enumerate(["tea, too late", "coffee", "milk"], 3):
            sky.post(text, f"k{number}")
            other.post(f"other {text}", f"o{number}")
            service.post(number, f"x {text}")
        wait_for(lambda: len(pushed(server)) == 5)
    assert sorted(pushed(server, b"text")) == ["coffee", "other coffee", "other milk", "tea", "x coffee"]
    assert (len(sky.cursors), sum("/rules" not in request.path for request in service.requests)) == (1, 1)
