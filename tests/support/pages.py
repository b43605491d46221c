"""A running dashboard, as a program sees it."""

import re

import httpx
from prometheus_client.parser import text_string_to_metric_families

from support.servers import wait_for


def printed_link(process):
    return wait_for(lambda: re.search(r"http://\S+", process.said()))[0].replace("localhost", "127.0.0.1")


def client_of(process):
    """A client that sends the token in the link that the process printed."""
    address, _, token = printed_link(process).partition("?token=")
    return httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=60)


def open_page(commands, *options):
    return client_of(commands.start("dashboard", "--port", 0, *options))


def metrics(page):
    return [sample for family in text_string_to_metric_families(page.get("/metrics").text) for sample in family.samples]
