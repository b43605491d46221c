import pytest

from support.ledger import Ledger
from support.proxy import Proxy
from support.servers import KINDS, RedisProcess


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture
def server(tmp_path, kind):
    with RedisProcess(tmp_path, "--appendonly", "yes", kind=kind) as started:
        yield started


@pytest.fixture
def ledger(server):
    return Ledger(server.url)


@pytest.fixture
def proxy(server):
    with Proxy(server.port) as started:
        yield started
