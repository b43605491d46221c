"""The dashboard leaks nothing, hides no failure of its own, and keeps its counters true."""

import stat
import threading

import httpx
import pytest

from moodwire.alerts.watcher import Watcher
from moodwire.dashboard import server as dashboard_server
from moodwire.dashboard.server import DashboardSettings, serving
from moodwire.dashboard.view import View
from moodwire.store.store import Store
from moodwire.web.routes import Api
from support.feeds import http_service
from support.pages import metrics, open_page, printed_link
from support.servers import wait_for

one_kind = pytest.mark.parametrize("kind", ["redis-8"])


def test_up_shows_posts_only_with_a_token_that_only_its_user_can_read(offline, tmp_path):
    (tmp_path / "private.txt").write_text("a private complaint\n")
    links = []
    for _ in range(2):
        up = offline.start("up", "private.txt", "--port", 0)
        links.append(printed_link(up))
        with httpx.Client(base_url=links[-1].partition("?")[0], follow_redirects=True, timeout=60) as browser:
            closed = ("/", "/api/posts", "/api/overview", "/?token=wrong", "/page.css/../api/posts")
            assert [browser.get(path).status_code for path in closed] == [401] * len(closed)
            assert [browser.get(path).status_code for path in ("/healthz", "/metrics", links[-1])] == [200] * 3
            wait_for(lambda: "a private complaint" in browser.get("/api/posts").text)
        up.terminate()
        assert up.wait(30) == 0
    kept = tmp_path / "data/moodwire/token"
    assert [link.partition("token=")[2] for link in links] == [kept.read_text()] * 2
    assert stat.S_IMODE(kept.stat().st_mode) == 0o600


@one_kind
def test_alerts_carry_on_after_their_record_is_damaged(server, cli, pipeline):
    pipeline.push(["good"])
    server.client.hset("moodwire:{main}:alerts", "book", "{not json")
    with http_service(lambda request: (200, [])) as (url, requests):
        page = open_page(cli, "--webhook", url, "--stall-after", 0)
        wait_for(lambda: requests)
    assert [alert["kind"] for alert in page.get("/api/overview").json()["alerts"]] == ["stall"]
    assert "damaged" in cli.started[0].said()


@one_kind
def test_a_thread_that_dies_ends_the_dashboard_with_its_error(server, monkeypatch):
    class Broken(Watcher):
        def look(self, now):
            raise ZeroDivisionError

    monkeypatch.setattr(dashboard_server, "Watcher", Broken)
    stop, settings = threading.Event(), DashboardSettings("127.0.0.1", 0, None, 60, None)
    store = Store(server.url)
    with pytest.raises(ZeroDivisionError), serving([View(store)], Api(lambda: store), settings, stop):
        assert stop.wait(60)


def test_new_topics_get_places_in_the_metrics_and_no_counter_falls(cli, pipeline):
    cli.start("worker")
    page, pushed, seen = open_page(cli), [], {}

    def counters_after(*listings):
        pipeline.push([{"text": "wonderful", "topics": listing} for listing in listings])
        pushed.extend(listings)
        wait_for(lambda: pipeline.status()["processed"] == len(pushed))
        now = {one.labels["topic"]: one.value for one in metrics(page) if one.name == "moodwire_topic_posts_total"}
        assert len(now.keys() - {"(other)"}) == 100
        assert all(count >= seen.get(topic, 0) for topic, count in now.items())
        seen.update(now)
        return now

    old = [f"old{number}" for number in range(100)]
    assert counters_after(*old * 2) == dict.fromkeys(old, 2)
    assert counters_after("rare1,rare2,rare3")["(other)"] == 1
    now = counters_after(*["launch"] * 50)
    assert (now["launch"], now["(other)"]) == (50, 1)
    [displaced] = set(old) - now.keys()
    assert counters_after(*[displaced] * 30)[displaced] == 32
    assert counters_after(*(f"tag{number}" for number in range(1200)))["(other)"] == 1201
