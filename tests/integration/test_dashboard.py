import itertools
import json
import re
import time
from collections import Counter
from pathlib import Path

import pytest

from moodwire.alerts.watcher import MOOD_SECONDS, Watcher
from moodwire.posts import TIME_FIELD
from moodwire.store.alerts import read_alerts, with_texts
from moodwire.store.store import Store
from support.feeds import http_service
from support.pages import metrics, open_page
from support.servers import wait_for

ALERTS, QUOTES = "moodwire:{main}:alerts", "moodwire:{main}:quotes"


def test_on_any_other_address_the_token_is_needed(cli):
    page = open_page(cli, "--host", "0.0.0.0")
    authorization = page.headers.pop("Authorization")
    paths = ("/", "/page.js", "/metrics", "/api/posts", "/?token=wrong", "/healthz")
    assert [page.get(path).status_code for path in paths] == [401] * 5 + [200]
    assert page.get("/metrics", headers={"Authorization": authorization}).status_code == 200


def test_metrics_count_posts_and_have_all_that_the_example_rules_use(server, cli, pipeline):
    pipeline.push([{"text": "great", "topics": 'a"b\nc'}, "awful"])
    cli("worker", "--drain")
    cli("tail", "--group", "reader", "--no-follow")
    page = open_page(cli)
    samples = metrics(page)
    assert {one.labels["label"]: one.value for one in samples if one.name == "moodwire_posts_total"} == {
        "positive": 1,
        "negative": 1,
    }
    assert [one.labels["topic"] for one in samples if one.name == "moodwire_topic_posts_total"] == ['a"b\nc']
    rules = (Path(__file__).resolve().parents[2] / "docs/prometheus-rules.yml").read_text()
    assert set(re.findall(r"moodwire_\w+", rules)) <= {sample.name for sample in samples}
    server.kill()
    assert (page.get("/healthz").status_code, page.get("/api/overview").status_code) == (503, 503)
    assert 'moodwire_redis_up{pipeline="main"} 0' in page.get("/metrics").text


@pytest.mark.parametrize(("count", "apart"), [(3000, 1), (3000, 70), (900, 100_000)])
def test_a_files_chart_follows_its_dates_and_misses_no_post(cli, pipeline, count, apart):
    pipeline.push(
        {"text": "good", "topics": f"t{number % 150}", TIME_FIELD: 1.43e9 + number * apart} for number in range(count)
    )
    cli("worker", "--drain")
    view = open_page(cli).get("/api/selection").json()
    bars = view["chart"]["bars"]
    assert bars[0]["since"] <= 1.43e9 < bars[0]["until"]
    assert 10 < len(bars) <= 102
    assert sum(bar["counts"].get("positive", 0) for bar in bars) == count
    assert sum(topic["figures"]["posts"] for topic in view["topics"]) == count


def test_a_turn_goes_to_the_webhook_once_as_plain_text_despite_failures_and_a_second_watcher(
    server, cli, pipeline, caplog
):
    now, answers, clock = time.time(), iter([500]), iter(time.time, None)
    past = (
        {"text": "great" if at % 5 else "awful", "topics": "acme", TIME_FIELD: now - 3000 + at} for at in range(2600)
    )
    pipeline.push(
        [
            *past,
            *(
                {"text": f"I hate it 😡 <!channel> @here & baggage belt {at}", "topics": "acme", "author": "ann"}
                for at in range(80)
            ),
        ]
    )
    cli("worker", "--drain")
    with http_service(lambda request: (next(answers, 200), [])) as (url, requests):
        watchers = [Watcher(Store(server.url), 60, f"{url}/secret") for _ in range(2)]

        def look(watcher):
            watcher.look(next(clock))
            return len(requests) >= 2

        wait_for(lambda: look(watchers[0]) | look(watchers[1]))
        # Each in turn takes the lease over, and must find nothing left to raise or to send.
        for watcher in (*watchers, *watchers):
            server.client.hdel(ALERTS, *(name for name in server.client.hkeys(ALERTS) if name.startswith(b"lease:")))
            clock = itertools.count(next(clock) + MOOD_SECONDS, 0.001)
            look(watcher)
    failed, sent = (request.body for request in requests)
    assert failed == sent
    assert ("acme: 100% of 80" in sent["text"], "&lt;!channel&gt;" in sent["text"]) == (True, True)
    assert not re.search("<!|@here", json.dumps(sent))
    assert "baggage belt" in sent["moodwire"]["themes"]
    page = open_page(cli)
    [alert] = page.get("/api/overview").json()["alerts"]
    assert (alert["kind"], len(alert["examples"])) == ("mood", 3)
    linked = page.get(sent["moodwire"]["link"].replace("/", "/api/selection")).json()
    assert linked["figures"]["posts"] == 80
    assert "baggage belt" in alert["themes"]
    cli("forget", "--author", "ann")
    [alert] = page.get("/api/overview").json()["alerts"]
    assert (alert["examples"], alert["themes"]) == ([], [])
    assert not re.search(b"I hate it|baggage", b"".join(server.client.hvals(ALERTS) + server.client.hvals(QUOTES)))
    assert ("did not take" in caplog.text, "secret" in caplog.text) == (True, False)


def test_themes_that_an_earlier_release_stored_are_erased_with_their_posts(server, cli, pipeline):
    pipeline.push([{"text": "My Secret Plan failed", "author": "ann"}])
    alert = {"kind": "mood", "topic": "", "message": "", "raised": time.time(), "themes": ["secret plan", "lost bag"]}
    server.client.hset(ALERTS, "book", json.dumps({"active": {"mood:": alert}}))
    server.client.hset("moodwire:{main}:settings", "format", 1)
    store = Store(server.url)
    cli("forget", "--author", "ann")
    assert with_texts(store, read_alerts(store).active["mood:"]).themes == ["lost bag"]


def test_a_stall_and_an_outage_are_each_raised_and_cleared_once(server, cli, pipeline):
    pipeline.push(["good"])
    assert "No worker" in cli("health", code=1).stderr
    with http_service(lambda request: (200, [])) as (url, requests):
        open_page(cli, "--webhook", url, "--stall-after", 0.5, "--log", "json")
        for count, act in enumerate([lambda: cli("worker", "--drain"), server.kill, server.start, lambda: None], 1):
            wait_for(lambda count=count: len(requests) == count)
            act()
    assert [request.body["moodwire"]["state"] for request in requests] == ["raised", "cleared"] * 2
    assert Counter(json.loads(line)["event"] for line in cli.started[0].said().splitlines()[:3])["alert_raised"] == 1


def test_the_demo_flows_in_a_pipeline_of_its_own(offline):
    up = offline.start("up", "sample", "--port", 0)
    wait_for(lambda: "Dashboard" in up.said())
    first = wait_for(lambda: (now := offline.json("status", "--pipeline", "sample"))["processed"] > 20_000 and now)
    offline("push", "-", stdin="a real post\n")
    wait_for(lambda: offline.json("status")["processed"] == 1)
    wait_for(lambda: offline.json("status", "--pipeline", "sample")["processed"] > first["processed"])
    watch = offline.start("status", "--watch")
    wait_for(lambda: watch.printed().count("Processed  1,") >= 2)
