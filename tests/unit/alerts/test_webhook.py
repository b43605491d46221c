import socket
import time
from email.utils import formatdate

import pytest

from moodwire.alerts import webhook
from moodwire.alerts.webhook import Webhook
from moodwire.store.alerts import Alert, Event
from support.feeds import http_service


@pytest.fixture
def event(monkeypatch):
    for name in ("all", "http", "https", "no"):
        monkeypatch.delenv(f"{name}_proxy", raising=False)
        monkeypatch.delenv(f"{name.upper()}_PROXY", raising=False)
    return Event(1, "raised", time.time(), Alert("stall", "", "It stalled.", time.time()))


def test_a_socks_proxy_is_used_however_it_is_spelt(event, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as proxy, http_service(lambda _: (200, [])) as (url, requests):
        monkeypatch.setenv("ALL_PROXY", f"socks://127.0.0.1:{proxy.getsockname()[1]}")
        assert not Webhook(url, "main").send(event)
        with proxy.accept()[0] as connection:
            assert (connection.recv(1), requests) == (b"\x05", [])
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert Webhook(url, "main").send(event)


def test_a_proxy_that_cannot_be_used_is_logged_without_its_password(event, monkeypatch, caplog):
    monkeypatch.setenv("ALL_PROXY", "gopher://ann:hunter2@127.0.0.1")
    with http_service(lambda _: (200, [])) as (url, _):
        assert not Webhook(url, "main").send(event)
    assert ("ALL_PROXY" in caplog.text, "hunter2" in caplog.text) == (True, False)


@pytest.mark.parametrize("as_date", [False, True])
def test_nothing_is_sent_before_retry_after(event, monkeypatch, as_date):
    wait, started = formatdate(time.time() + 900, usegmt=True) if as_date else "900", time.monotonic()
    with http_service(lambda _: (503, [], {"Retry-After": wait})) as (url, requests):
        hook, sent = Webhook(url, "main"), []
        for later in (0, 600, 1200):
            with monkeypatch.context() as patch:
                patch.setattr(webhook.time, "monotonic", lambda later=later: started + later)
                hook.send(event)
            sent.append(len(requests))
    assert sent == [1, 1, 2]


def test_a_retry_after_that_is_no_time_is_ignored(event):
    with http_service(lambda _: (503, [], {"Retry-After": f"1 Jan {'9' * 20} 00:00 GMT"})) as (url, _):
        assert not Webhook(url, "main").send(event)


def test_a_refusal_is_logged_with_its_reason_but_not_the_url(event, caplog):
    with http_service(lambda request: (410, [f"channel_is_archived at {request.path}"])) as (url, _):
        Webhook(f"{url}/hooks/s3cret", "main").send(event)
    assert ("HTTP 410: channel_is_archived" in caplog.text, "s3cret" in caplog.text) == (True, False)
