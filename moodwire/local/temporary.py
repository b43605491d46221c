"""A pipeline that lasts for one command."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from moodwire.errors import StreamError
from moodwire.store.pipeline import Partition, Store

LEASE_SECONDS = 3600
RENEW_SECONDS = 60


@contextmanager
def temporary_store(url: str) -> Iterator[Store]:
    store = Store(url, f"run-{secrets.token_hex(6)}")
    try:
        store.set_up(window=1, results_window=1)
        yield store
    finally:
        with suppress(StreamError):
            store.delete()
        store.close()


class Lease:
    """Keeps renewing an expiry on the keys, so that they go if this process is killed.

    It does nothing under a `volatile-*` eviction policy, where Redis may evict any key that has an expiry.
    """

    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self._renew_at = 0.0

    def renew(self) -> None:
        if time.monotonic() >= self._renew_at:
            if self._partition.info("memory").get("maxmemory_policy") == "noeviction":
                for key in self._partition.keys:
                    self._partition.call("EXPIRE", key, LEASE_SECONDS)
            self._renew_at = time.monotonic() + RENEW_SECONDS
