"""Sends alerts to a URL, in the form that Slack's incoming webhooks take."""

import hashlib
import html
import logging
import re
import time
from email.utils import parsedate_to_datetime
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode
from urllib.request import getproxies, proxy_bypass

import httpx
from socksio import SOCKSError

from moodwire.connection.failures import backoff
from moodwire.errors import UsageError
from moodwire.producer.feeds.http import BAD_PROXY, certificates, explanation
from moodwire.store.alerts import Event, show_minute
from moodwire.threads import in_background
from moodwire.times import show_time

log = logging.getLogger("moodwire")

TIMEOUT_SECONDS = 5
LONGEST_PAUSE, LONGEST_RETRY_AFTER = 300, 3600
LONGEST_REASON = 300
GIVE_UP_SECONDS = 86_400
REFUSED_FOR_GOOD = (400, 413, 422)
"""These are about the one message. Any other failure may be mended, so the message waits."""


class Failure(NamedTuple):
    reason: str
    status: int | None = None
    retry_after: float = 0


def inert(text: str) -> str:
    """Applies Slack's three escapes, and breaks each `@`, `#` and link invisibly, so that none of them fires."""
    broken = re.sub("[@#]|:(?=//)", "\\g<0>\u200b", html.escape(text, quote=False))
    return " ".join(broken.split())


def message(event: Event, pipeline: str) -> dict[str, object]:
    alert = event.alert
    heading = "alert" if event.state == "raised" else event.state
    lines = [f"moodwire ({pipeline}) {heading}: {alert.message}"]
    if event.state == "cleared":
        lines.append(f"It lasted from {show_minute(alert.start)} to {show_minute(event.at)}.")
    elif alert.kind == "stall":
        lines.append(f"It began at {show_minute(alert.start)}.")
    else:
        lines += [f"Themes: {', '.join(alert.themes)}"] if alert.themes else []
        lines += [f"• {example}" for example in alert.examples]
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
    """Delivers events, with a pause after each failure. The URL is a secret, so no log line has it."""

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
        """Posts an event, and returns whether it is done with. If not, offer it again later."""
        if time.monotonic() < self._retry_at:
            return False
        try:  # httpx's own time-outs cover neither a SOCKS handshake nor an answer that trickles in
            failure = in_background(partial(self._post, message(event, self._pipeline))).result(2 * TIMEOUT_SECONDS)
        except TimeoutError:
            failure = Failure("timed out")
        if failure is None:
            self._failures = 0
            return True
        is_hopeless = failure.status in REFUSED_FOR_GOOD or time.time() - event.at > GIVE_UP_SECONDS
        outcome = "Giving it up" if is_hopeless else "It will be sent again"
        reason = self._without_secret(failure.reason)[:LONGEST_REASON]
        log.warning("The webhook did not take an alert (%s). %s.", reason, outcome, extra={"event": "webhook_failed"})
        self._failures = 0 if is_hopeless else self._failures + 1
        pause = 0 if is_hopeless else backoff(self._failures, 1, LONGEST_PAUSE)
        self._retry_at = time.monotonic() + max(pause, failure.retry_after)
        return is_hopeless

    def _post(self, body: dict[str, object]) -> Failure | None:
        try:
            client = httpx.Client(
                proxy=_proxy_for(self._url), trust_env=False, verify=certificates(), timeout=TIMEOUT_SECONDS
            )
        except (ValueError, httpx.InvalidURL):  # the library's message may quote the proxy's password
            return Failure(BAD_PROXY.rstrip("."))
        try:
            with client, client.stream("POST", self._url, json=body) as response:
                if response.is_success:
                    return None
                said = explanation(next(response.iter_bytes(), b""))
        except (httpx.HTTPError, SOCKSError) as error:
            return Failure(str(error) or type(error).__name__)
        status, wait = response.status_code, _seconds_to_wait(response.headers.get("Retry-After", "0"))
        return Failure(f"HTTP {status}: {said}" if said else f"HTTP {status}", status, wait)

    def _without_secret(self, text: str) -> str:
        """Hides the parts of the URL's path and query, which a server may repeat in its refusal."""
        parts = {*self._url.path.split("/"), *self._url.params.values()}
        for part in sorted(filter(None, parts), key=len, reverse=True):
            text = re.sub(rf"(?<!\w){re.escape(part)}(?!\w)", "***", text)
        return text


def _proxy_for(url: httpx.URL) -> str | None:
    """Finds the environment's proxy for a URL. Desktops write `socks://`, which httpx knows only as `socks5://`."""
    proxies = {} if proxy_bypass(url.netloc.decode()) else getproxies()
    if not (proxy := proxies.get(url.scheme) or proxies.get("all")):
        return None
    return proxy.replace("socks://", "socks5://") if "://" in proxy else f"http://{proxy}"


def _seconds_to_wait(retry_after: str) -> float:
    """Reads a `Retry-After` header, which has seconds or a date."""
    try:
        if retry_after.isdecimal():
            return min(int(retry_after), LONGEST_RETRY_AFTER)
        return min(parsedate_to_datetime(retry_after).timestamp() - time.time(), LONGEST_RETRY_AFTER)
    except (ValueError, OverflowError):
        return 0
