"""Serving the page and keeping the alerts, in threads of the calling process."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

from moodwire.alerts.watcher import Watcher
from moodwire.dashboard.routes import dashboard_site
from moodwire.dashboard.view import View
from moodwire.threads import Background
from moodwire.web import server
from moodwire.web.routes import Api


@dataclass(frozen=True)
class DashboardSettings(server.ServerSettings):
    stall_after: float
    webhook: str | None = field(repr=False)


@contextmanager
def serving(views: Sequence[View], api: Api, settings: DashboardSettings, stop: threading.Event) -> Iterator[str]:
    """Yields the page's link, which holds the token only if that was made here.

    If the server or the alerts fail, `stop` is set, and leaving the block raises the error.
    """
    watchers = [Watcher(view.store, settings.stall_after, settings.webhook) for view in views]
    with (
        Background(stop, server.SHUTDOWN_SECONDS) as background,
        server.serving(api, dashboard_site(views), settings, stop) as link,
    ):
        for watcher in watchers:
            background.start(partial(watcher.run, stop))
        for view in views:
            background.start(partial(view.keep_tidy, stop))
        yield link
