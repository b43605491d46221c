"""Sorts Redis's errors into those to wait out and those to stop for, and does the waiting."""

import logging
import re
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from redis import exceptions
from redis.backoff import EqualJitterBackoff, ExponentialBackoff

from moodwire.errors import StreamError, UnavailableError

T = TypeVar("T")
log = logging.getLogger("moodwire")

PASSING = {
    "BUSY",
    "CLUSTERDOWN",
    "LOADING",
    "MASTERDOWN",
    "MISCONF",
    "NOREPLICAS",
    "READONLY",
    "TRYAGAIN",
}
FIRST_PAUSE = 0.02
LONGEST_PAUSE = 2.0
MOST_DOUBLINGS = 30
REMINDER_SECONDS = 30


class UnreachableError(UnavailableError):
    """No answer came. The command may or may not have run."""


class FullError(UnavailableError):
    """Redis is at its `maxmemory`."""


class NotSetUpError(UnavailableError):
    """The partition's keys or a consumer group are gone."""


class ReplyTooLargeError(Exception):
    """A read's reply was abandoned, because it passed the size that the reader allows."""


class StoppedError(UnavailableError):
    """A stop was requested during a wait."""


def translate(error: exceptions.RedisError, address: str) -> StreamError:
    code = getattr(error, "status_code", None)
    cause = str(error).partition(" script: ")[0].rstrip(". ")
    if isinstance(error, exceptions.AuthenticationError | exceptions.AuthenticationWrongNumberOfArgsError):
        return StreamError(
            f"Redis at {address} refused the login. Give the user and password in the URL: redis://USER:PASSWORD@HOST."
        )
    if mismatch := re.search(r"certificate is not valid for '(.*?)'", cause):
        return StreamError(
            f"The certificate of Redis at {address} is trusted, but does not name {mismatch[1]}. Use a name that it "
            "has. If a cluster or Sentinel announced that address, have it announce names "
            "(cluster-announce-hostname with cluster-preferred-endpoint-type hostname; Sentinel's announce-hostnames), "
            "or add ?ssl_check_hostname=false to the URL, which accepts any certificate from the same authority."
        )
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        return StreamError(f"The certificate of {address} is not trusted ({cause}). Add ?ssl_ca_certs=FILE to the URL.")
    if code == "NOPERM" or "ACL failure" in cause or "user executing the script" in cause:
        return StreamError(f"Redis at {address} denies a permission: {cause}. Grant the ACL in docs/operating.md.")
    if code == "WRONGTYPE":
        return StreamError(f"A key has the wrong type: {cause}. Rename or delete it, or choose another --pipeline.")
    if "cluster mode" in cause or "DB index" in cause:
        return StreamError(f"Redis at {address} has no such database; a cluster has only 0. Take it off the URL.")
    if code == "OOM":
        return FullError(f"Redis at {address} is full. Raise its maxmemory, or free some.")
    if code in ("NOGROUP", "UNBLOCKED"):
        return NotSetUpError(f"The pipeline's keys or consumer group are gone from Redis at {address}.")
    if code in PASSING or isinstance(error, exceptions.BusyLoadingError):
        return UnavailableError(f"Redis at {address} is not ready: {cause}.")
    if isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError | exceptions.InvalidResponse):
        return UnreachableError(f"Cannot reach Redis at {address} ({cause}). Check that it runs, and the --redis URL.")
    return StreamError(f"Redis at {address} refused a command: {cause}.")


def backoff(failures: int, first: float, longest: float, jitter: bool = True) -> float:
    """Seconds to pause after failures in a row: `first`, doubling up to `longest`. Jitter takes off up to half."""
    kind = EqualJitterBackoff if jitter else ExponentialBackoff
    return kind(longest, first).compute(min(max(failures - 1, 0), MOST_DOUBLINGS))


class Waiter:
    """Backs off with jitter while something is unavailable, and says why now and then."""

    def __init__(self, stop: threading.Event, patience: float | None = None) -> None:
        self._stop = stop
        self._patience = patience
        self._since: float | None = None
        self._failures = 0
        self._next_report = 0.0
        self._reported = False

    def wait(self, cause: UnavailableError, quiet_for: float = 0.0) -> None:
        """Pauses once. Raises instead if a stop is requested or patience has run out."""
        now = time.monotonic()
        if self._since is None:
            self._since, self._next_report = now, now + quiet_for
        self._failures += 1
        if self._patience is not None and now - self._since >= self._patience:
            raise cause
        if now >= self._next_report and not self._stop.is_set():
            log.warning("Waiting. %s", cause, extra={"event": "waiting"})
            self._next_report, self._reported = now + REMINDER_SECONDS, True
        if self._stop.wait(backoff(self._failures, FIRST_PAUSE, LONGEST_PAUSE)):
            raise StoppedError(f"Stopped while waiting. {cause}")

    def succeeded(self) -> None:
        if self._reported and self._since is not None:
            log.info("Carrying on after %.1f s.", time.monotonic() - self._since, extra={"event": "resumed"})
        self._since, self._failures, self._reported = None, 0, False

    def persist(self, attempt: Callable[[], T], quiet_for: float = 0.0) -> T:
        """Repeats an attempt, which must be safe to repeat, until Redis is available for it."""
        while True:
            try:
                outcome = attempt()
            except UnavailableError as error:
                self.wait(error, quiet_for)
            else:
                self.succeeded()
                return outcome


def patiently(attempt: Callable[[], T], stop: threading.Event | None = None) -> T:
    """Makes a command's first contact with Redis. It waits for a server that is loading, but not an absent one."""
    waiter = Waiter(stop or threading.Event())
    while True:
        try:
            return attempt()
        except UnreachableError:
            raise
        except UnavailableError as error:
            waiter.wait(error)
