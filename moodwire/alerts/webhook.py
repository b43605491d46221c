"""Sends alerts to a URL, in the form that Slack's incoming webhooks take."""

import hashlib
import logging
import time
from urllib.parse import urlencode

import httpx

from moodwire.connection.failures import backoff
from moodwire.errors import UsageError
from moodwire.store.alerts import Event, show_minute
from moodwire.times import show_time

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


def message(event: Event, examples: list[str], pipeline: str) -> dict[str, object]:
    alert = event.alert
    heading = "alert" if event.state == "raised" else event.state
    lines = [f"moodwire ({pipeline}) {heading}: {alert.message}"]
    if event.state == "cleared":
        lines.append(f"It lasted from {show_minute(alert.start)} to {show_minute(event.at)}.")
    elif alert.kind == "stall":
        lines.append(f"It began at {show_minute(alert.start)}.")
    else:
        lines += [f"Themes: {', '.join(alert.themes)}"] if alert.themes else []
        lines += [f"• {example}" for example in examples]
    details = {
        "event": event.number,
        "state": event.state,
        "kind": alert.kind,
        "topic": inert(alert.topic),
        "pipeline": pipeline,
        "began": show_time(1000 * alert.start),
        "causes": alert.causes,
        "themes": [inert(theme) for theme in alert.themes],
    }
    if alert.kind != "stall":
        selection = alert.selection(event.at if event.state == "cleared" else None)
        details["link"] = f"/?{urlencode({'pipeline': pipeline} | selection)}"
    plain = {"mrkdwn": False, "link_names": False, "unfurl_links": False}
    return {"text": "\n".join(map(inert, lines)), **plain, "moodwire": details}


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

    def send(self, event: Event, examples: list[str]) -> bool:
        """Whether the event is done with. If not, offer it again later."""
        if time.monotonic() < self._retry_at:
            return False
        try:
            body = message(event, examples, self._pipeline)
            status = httpx.post(self._url, json=body, timeout=TIMEOUT_SECONDS).status_code
            failure = None if httpx.codes.is_success(status) else f"HTTP {status}"
        except httpx.HTTPError as error:
            status, failure = 0, type(error).__name__
        hopeless = status in REFUSED_FOR_GOOD or time.time() - event.at > GIVE_UP_SECONDS
        if failure:
            outcome = "Giving it up" if hopeless else "It will be sent again"
            log.warning(
                "The webhook did not take an alert (%s). %s.", failure, outcome, extra={"event": "webhook_failed"}
            )
        if not failure or hopeless:
            self._failures = 0
            return True
        self._failures += 1
        self._retry_at = time.monotonic() + backoff(self._failures, 1, LONGEST_PAUSE)
        return False
