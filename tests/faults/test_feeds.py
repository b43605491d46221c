"""Feeds keep what they have received, and one that is lost shows."""

import re
import time
from contextlib import closing

import pytest

from moodwire.alerts.watcher import Watcher
from moodwire.store.alerts import read_alerts
from moodwire.store.store import Store
from support.feeds import TOKEN, Jetstream, Mastodon, X, sky_id
from support.pages import open_page
from support.servers import wait_for

TWEETS = "moodwire:{main}:tweets"


@pytest.fixture
def kind():
    return "redis-7.0"


@pytest.fixture(autouse=True)
def tokens(monkeypatch):
    monkeypatch.setenv("MASTODON_TOKEN", TOKEN)
    monkeypatch.setenv("X_BEARER_TOKEN", TOKEN)


def pushed(server):
    return [fields[b"id"].decode() for _, fields in server.client.xrange(TWEETS)]


@pytest.mark.parametrize("can_save", [True, False])
def test_a_feed_stopped_while_redis_is_down_saves_its_posts_or_says_they_are_lost(server, cli, tmp_path, can_save):
    if not can_save:
        (tmp_path / "data").write_text("a file where the data folder would be")
    with Mastodon() as mastodon:
        feed = cli.start("push", "mastodon", "--url", mastodon.url)
        wait_for(mastodon.streams)
        server.kill()
        for number in range(700):
            mastodon.post(number, "good")
        wait_for(lambda: "Waiting" in feed.said())
        feed.terminate()
        assert feed.wait(60) == (0 if can_save else 1)
        received = int(re.search(r"([1-9]\d*) posts? and 0 deletes from mastodon did not reach", feed.said())[1])
        if can_save:
            server.start()
            cli.start("push", "mastodon", "--url", mastodon.url)
            wait_for(lambda: not list(tmp_path.rglob("mastodon-*.json")))
            assert pushed(server) == list(map(str, range(received)))


def test_x_hangs_up_while_its_count_cannot_be_saved_and_loses_none_of_it(server, cli):
    with X() as service:
        push = ["push", "x", "--url", service.url, "--track", "acme", "--limit", 30]
        feed = cli.start(*push)
        wait_for(service.streams)
        server.kill()
        for number in range(20):
            service.post(number, "acme")
        wait_for(lambda: not service.streams())
        feed.terminate()
        assert feed.wait(60) == 0
        server.start()
        feed = cli.start(*push)
        wait_for(service.streams)
        for number in range(20, 30):
            service.post(number, "acme")
        assert feed.wait(60) == 0
    assert pushed(server) == list(map(str, range(30)))


def test_a_restart_with_other_topics_keeps_the_cursor(server, cli):
    with Jetstream(2, 100) as sky:
        for topics in ("coffee", "coffee,tea", "coffee", "good"):
            cli("push", "bluesky", "--url", sky.url, "--track", topics, "--limit", 11)
    assert sky.cursors == [1, 11, 21, 31]
    assert pushed(server) == [sky_id(f"k{number}") for number in range(1, 42)]


def test_a_lost_feed_is_a_problem_until_it_returns_or_is_dismissed(server, cli, ledger):
    def lost():
        return [problem["message"] for problem in ledger.status()["problems"] if problem["cause"] == "feed_lost"]

    with Jetstream(2, faults=[503] * 1000) as sky, Mastodon() as mastodon:
        stopped = cli.start("push", "mastodon", "--url", mastodon.url, "--track", "tea")
        killed = cli.start("push", "mastodon", "--url", mastodon.url, "--track", "coffee")
        cli.start("push", "bluesky", "--url", sky.url)
        wait_for(lambda: len(mastodon.streams()) == 2)
        stopped.terminate()
        killed.kill()
        wait_for(lambda: lost() and "HTTP 503" in lost()[0] and "has not reported" in lost()[0])
        sky.faults.clear()
        assert sorted(feed["topics"] for feed in ledger.status()["feeds"]) == [[], ["coffee"]]
        assert "--dismiss mastodon" in cli("health", code=1).stderr
        with closing(open_page(cli)) as page:
            assert 'moodwire_stalled{cause="feed_lost",pipeline="main"} 1' in page.get("/metrics").text
        cli("status", "--dismiss", "mastodon")
        sky.add("identity", "did:plc:a", {})
        wait_for(lambda: not lost())
        cli("health")


def test_a_feed_that_is_refused_raises_the_stall_alert(server, cli):
    with Mastodon(off=["live"]) as mastodon:
        cli("push", "mastodon", "--url", mastodon.url, code=1)
    watcher = Watcher(store := Store(server.url), 1, None)
    for later in (0, 2):
        watcher.look(time.time() + later)
    assert ["live feeds off" in alert.message for alert in read_alerts(store).active.values()] == [True]
