import gzip
import json
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.servers import RedisProcess

HERE = Path(__file__).parent


@pytest.fixture(params=sorted(path.name for path in HERE.glob("*.*.*") if path.is_dir()))
def version(request):
    return request.param


@pytest.fixture
def release(version, tmp_path):
    """The commands' own folder, with all that the release stored unpacked in it."""
    for path in (HERE / version).iterdir():
        if path.name.endswith(".tar.xz"):
            with tarfile.open(path) as archive:
                archive.extractall(tmp_path, filter="data")
        elif path.suffix == ".gz" and path.name != "recording.jsonl.gz":
            (tmp_path / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        else:
            shutil.copy(path, tmp_path)
    return tmp_path


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


@pytest.fixture
def kind():
    return "redis-8"


@pytest.fixture
def server(release, kind):
    with (
        TemporaryDirectory() as short,  # a socket's path has a small limit
        RedisProcess(release, "--unixsocket", f"{short}/socket", kind=kind) as started,
    ):
        started.kill()
        shutil.copy(release / "redis.rdb", started.folder / "dump.rdb")
        started.start()
        started.socket_url = f"unix://{short}/socket"
        yield started
