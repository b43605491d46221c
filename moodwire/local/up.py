"""What `moodwire up` runs: a Redis server, workers, the dashboard and producers, until it is told to stop."""

import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace

from moodwire.connection.local_socket import data_folder
from moodwire.dashboard.server import DashboardSettings, serving
from moodwire.dashboard.view import View
from moodwire.errors import UsageError
from moodwire.local.server import LocalServer, persistent_server
from moodwire.local.workers import Supervisor, worker_processes
from moodwire.lookup import find_model
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SAMPLE
from moodwire.producer.publish.publisher import PushSettings
from moodwire.producer.push import Pushing, push_demo
from moodwire.store.store import Store
from moodwire.threads import WAKE_SECONDS, Background
from moodwire.web.routes import Api


@dataclass(frozen=True)
class ServiceSettings:
    redis: str | None
    """None starts a private server."""
    pipeline: str
    inputs: Inputs
    demo: bool
    workers: int
    model: str
    page: DashboardSettings

    def __post_init__(self) -> None:
        if self.inputs.sources and self.pipeline == SAMPLE:
            raise UsageError("The pipeline `sample` is for made-up posts. Choose another --pipeline for real ones.")


@dataclass(frozen=True)
class Service:
    settings: ServiceSettings
    link: str
    """Opens the dashboard, with no need to enter the token."""
    server: LocalServer | None
    stores: dict[str, Store]
    shown: Store
    """The pipeline that the dashboard opens on."""
    workers: Supervisor

    def run(self, stop: threading.Event, on_pushed: Callable[[Pushing], None]) -> None:
        """Pushes the sources, and keeps watch until `stop` is set. Raises as soon as any part fails."""
        with Background(stop, patience=0) as producers, ExitStack() as stack:
            if self.settings.demo:
                producers.start(lambda: push_demo(self.stores[SAMPLE]))
            if self.settings.inputs.sources:
                pushing = Pushing(self.stores[self.settings.pipeline], self.settings.inputs, PushSettings())
                stack.enter_context(closing(pushing))  # feeds hand over what they hold while Redis still runs
                producers.start(lambda: _push(pushing, on_pushed))
            while not stop.wait(WAKE_SECONDS) and self.workers.check():
                if self.server:
                    self.server.check()


def _push(pushing: Pushing, on_pushed: Callable[[Pushing], None]) -> None:
    pushing.run()
    on_pushed(pushing)


@contextmanager
def started(settings: ServiceSettings, stop: threading.Event) -> Iterator[Service]:
    """Starts all but the producers. If the dashboard fails, it sets `stop`, and leaving the block raises its error."""
    with ExitStack() as stack:
        server = None if settings.redis else stack.enter_context(persistent_server())
        url = server.url if server else str(settings.redis)
        also = [SAMPLE] if settings.demo else []
        stores = {name: stack.enter_context(closing(Store(url, name))) for name in (settings.pipeline, *also)}
        for store in stores.values():
            store.set_up()
        pinned = None if settings.model == "live" else find_model(settings.model, lambda: stores[settings.pipeline])
        views = [View(store, pinned, starts_workers=True) for store in stores.values()]
        if not settings.inputs.sources:
            views.reverse()
        page = settings.page if settings.page.token else replace(settings.page, default_token=kept_token())
        api = Api(lambda: stores[settings.pipeline], pinned)
        link = stack.enter_context(serving(views, api, page, stop)) + (f"?token={page.token}" if page.token else "")
        arguments = ["--quiet", f"--model={settings.model}", *(f"--also={name}" for name in also)]
        workers = stack.enter_context(worker_processes(url, settings.pipeline, settings.workers, *arguments))
        yield Service(settings, link, server, stores, views[0].store, workers)


def kept_token() -> str:
    """The same from run to run, so that bookmarks and open pages keep working. Only this user can read its file."""
    path = data_folder() / "token"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        if not (token := file.read().strip()):
            file.write(token := secrets.token_urlsafe(24))
    return token
