"""Sends alerts to a URL, in the form that Slack's incoming webhooks take."""

import hashlib
import logging
import time
from typing import Any

import httpx

from moodwire.alerts.book import Event
from moodwire.connection.failures import backoff
from moodwire.errors import UsageError

log = logging.getLogger("moodwire")

TIMEOUT_SECONDS = 5
LONGEST_PAUSE = 300
GIVE_UP_SECONDS = 86_400
REFUSED_FOR_GOOD = (400, 413, 422)
"""These are about the one message. Any other failure may be mended, so the message waits."""


def inert(text: str) -> str:
    """Slack's three escapes, and an invisible break in each `@`, `#` and link, so that none of them fires."""
    for plain, escaped in (
        ("&", "&amp;"),
        ("<", "&lt;"),
        (">", "&gt;"),
        ("@", "@\u200b"),
        ("#", "#\u200b"),
        ("://", ":\u200b//"),
    ):
        text = text.replace(plain, escaped)
    return " ".join(text.split())


def message(event: Event, pipeline: str) -> dict[str, Any]:
    alert = event.alert
    lines = [f"moodwire ({pipeline}) {'alert' if event.state == 'raised' else 'cleared'}: {alert.message}"]
    lines += [f"• {example}" for example in alert.examples if event.state == "raised"]
    return {
        "text": "\n".join(map(inert, lines)),
        "mrkdwn": False,
        "link_names": False,
        "unfurl_links": False,
        "moodwire": {
            "event": event.number,
            "state": event.state,
            "kind": alert.kind,
            "topic": inert(alert.topic),
            "pipeline": pipeline,
        },
    }


class Webhook:
    """The URL is a secret, so no log line has it."""

    def __init__(self, url: str, pipeline: str) -> None:
        try:
            self._url = httpx.URL(url)
            if self._url.scheme not in ("http", "https") or not self._url.host:
                raise ValueError(url)
        except (httpx.InvalidURL, ValueError):
            raise UsageError("--webhook must be an http:// or https:// URL.") from None
        self._pipeline = pipeline
        self._failures = 0
        self._retry_at = 0.0
        self.name = f"webhook:{hashlib.sha256(url.encode()).hexdigest()[:16]}"

    def send(self, event: Event) -> bool:
        """Whether the event is done with. If not, offer it again later."""
        if time.monotonic() < self._retry_at:
            return False
        try:
            status = httpx.post(self._url, json=message(event, self._pipeline), timeout=TIMEOUT_SECONDS).status_code
            failure = None if httpx.codes.is_success(status) else f"HTTP {status}"
        except httpx.HTTPError as error:
            status, failure = 0, type(error).__name__
        hopeless = status in REFUSED_FOR_GOOD or time.time() - event.at > GIVE_UP_SECONDS
        if failure:
            outcome = "Giving it up" if hopeless else "It will be sent again"
            log.warning(
                "The webhook did not take an alert (%s). %s.", failure, outcome, extra={"event": "webhook_failed"}
            )
        self._failures = self._failures + 1 if failure and not hopeless else 0
        self._retry_at = time.monotonic() + (backoff(self._failures, 1, LONGEST_PAUSE) if self._failures else 0)
        return not self._failures
