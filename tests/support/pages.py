"""A running dashboard or API, as a program sees it."""

import re
import threading
from contextlib import contextmanager

import httpx
from prometheus_client.parser import text_string_to_metric_families

from moodwire.store.store import Store
from moodwire.web.routes import Api
from moodwire.web.server import API_ALONE, ServerSettings, serving
from support.servers import wait_for


def printed_link(process):
    return wait_for(lambda: re.search(r"http://\S+", process.said()))[0].replace("localhost", "127.0.0.1")


def client_of(process):
    """A client that sends the token in the link that the process printed."""
    address, _, token = printed_link(process).partition("?token=")
    return httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=60)


def open_page(commands, *options):
    return client_of(commands.start("dashboard", "--port", 0, *options))


@contextmanager
def served(server, host="127.0.0.1", token="t", site=API_ALONE):
    """Serves the API in this process, and yields a client that sends no token. The token is `t`, set or made."""
    store, settings = Store(server.url), ServerSettings(host, 0, token, default_token="t")
    with (
        serving(Api(lambda: store), site, settings, threading.Event()) as link,
        httpx.Client(base_url=link.partition("?")[0].replace("localhost", "127.0.0.1"), timeout=120) as client,
    ):
        yield client


def metrics(page):
    return [sample for family in text_string_to_metric_families(page.get("/metrics").text) for sample in family.samples]
