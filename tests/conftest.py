import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import moodwire
from support.commands import Commands
from support.servers import RedisProcess

SLOW_FIXTURES = {"server", "shared", "torch", "transformers"}

# Property-based tests give the same examples each time, and do not fail because the machine is busy.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by `start.py test --quick`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def shared():
    """The folder of public corpora beside the checkout. A user's clone has none; CI must."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the public corpora are not beside this checkout")
    return folder


@pytest.fixture
def server(tmp_path):
    with RedisProcess(tmp_path) as started:
        yield started


@pytest.fixture
def cli(tmp_path, server):
    """Commands that use `server`."""
    with Commands(tmp_path, server.url) as commands:
        yield commands


@pytest.fixture
def offline(tmp_path):
    """Commands that are given no Redis."""
    with Commands(tmp_path) as commands:
        yield commands


@pytest.fixture
def pipeline(server):
    with moodwire.Pipeline(server.url) as opened:
        yield opened


@pytest.fixture
def api(server):
    """A client of the HTTP API, with its token."""
    from support.pages import served  # it loads numba and the web server, which most tests do without

    with served(server) as client:
        client.headers["Authorization"] = "bearer t"
        yield client
