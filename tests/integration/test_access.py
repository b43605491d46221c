import re
from pathlib import Path

import pytest

from support.servers import KINDS, RedisProcess, tls_options

DOCS = Path(__file__).resolve().parents[2] / "docs"


def round_trip(offline, url):
    offline("push", "-", "--redis", url, stdin="good\n")
    offline("worker", "--drain", "--redis", url)
    return [result["label"] for result in offline.lines("tail", "--no-follow", "--redis", url)]


def test_a_password_works_and_is_never_shown(offline, tmp_path):
    with RedisProcess(tmp_path, password="s3/cret") as server:
        url = server.url.replace("//", "//:s3%2Fcret@")
        assert round_trip(offline, url) == ["positive"]
        assert "cret" not in offline("status", "--json", "--redis", url).stdout
        for wrong in (server.url, url.replace("s3", "s4")):
            refused = offline("worker", "--redis", wrong, code=1).stderr
            assert ("refused the login" in refused, "cret" in refused) == (True, False)


@pytest.mark.parametrize("kind", KINDS)
def test_the_documented_acl_is_enough_and_all_of_it_is_used(offline, tmp_path, kind):
    acl = re.search(r"```\nACL SETUSER (.*?)```", (DOCS / "operating.md").read_text(), re.DOTALL)[1].split()
    with RedisProcess(tmp_path, kind=kind) as server:
        server.client.execute_command("ACL", "SETUSER", *acl)
        url = server.url.replace("//", "//moodwire:PASSWORD@")
        server.client.xadd("moodwire:{main}:tweets", {"no": "text"})
        assert round_trip(offline, url) == ["positive"]
        for command in ("status", "dead retry", "tail --group g --no-follow", "run sample", "model promote default"):
            offline(*command.split(), "--redis", url)
        assert server.client.acl_log() == []
        server.client.execute_command("ACL", "SETUSER", "moodwire", "-xadd")
        assert "ACL" in offline("push", "sample", "--redis", url, code=1).stderr
    sources = " ".join(path.read_text() for path in DOCS.parent.glob("[mpw]*/**/*") if path.suffix in (".py", ".lua"))
    for command in (word[1:].upper() for word in acl if word.startswith("+")):
        assert all(re.search(f"['\"]{part}['\"]", sources) for part in command.split("|")), f"{command} is never sent"


def test_tls_checks_the_certificate(offline, tmp_path):
    tls, port, certificate = tls_options(tmp_path, "IP:127.0.0.1")
    with RedisProcess(tmp_path, *tls):
        url = f"rediss://127.0.0.1:{port}"
        assert round_trip(offline, f"{url}?ssl_ca_certs={certificate}") == ["positive"]
        assert "ssl_ca_certs" in offline("status", "--redis", url, code=1).stderr


def test_a_unix_socket_and_a_database_number_work(offline, tmp_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s"
    with RedisProcess(tmp_path, "--unixsocket", path) as server:
        assert round_trip(offline, f"unix://{path}?db=2") == ["positive"]
        assert list(server.client.info("keyspace")) == ["db2"]
