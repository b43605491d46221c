"""The server as real clients and proxies meet it."""

import json
import re
import resource
import shutil
import signal
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from moodwire.store.store import Store
from moodwire.web import connection
from moodwire.web.server import Site
from support.pages import client_of, metrics, open_page, served
from support.servers import tls_options, wait_for

DOCS = Path(__file__).resolve().parents[2] / "docs"
GUARDED = [("POST", "/v1/classify"), ("GET", "/metrics"), ("GET", "/openapi.json"), ("GET", "/v1/results")]
BODIES = {"/v1/classify": {"texts": []}}
BEARER = {"Authorization": "Bearer t"}


def statuses(client, **headers):
    return [client.request(verb, path, json=BODIES.get(path), headers=headers).status_code for verb, path in GUARDED]


def connect(client):
    return socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)


def is_closed_by_the_server(link):
    try:
        while link.recv(1000):
            pass
    except ConnectionResetError:
        pass
    except TimeoutError:
        return False
    return True


def test_a_token_that_the_user_has_set_guards_every_route_but_healthz_under_any_name(server):
    with served(server) as client:
        for host in ("localhost", "mood.example"):
            assert statuses(client, Host=host) == [401] * 4
            assert statuses(client, Host=host, **BEARER) == [200] * 4
            assert client.get("/healthz", headers={"Host": host}).status_code == 200


def test_with_no_token_set_only_direct_requests_on_loopback_may_classify_without_one(server):
    with served(server, token=None) as client:
        assert statuses(client) == statuses(client, Host="[::1]:1") == [200, 200, 200, 401]
        for host in ("example.com", "localhost.example.com", "a@localhost"):
            assert (statuses(client, Host=host), statuses(client, Host=host, **BEARER)) == ([403] * 4, [200] * 4)
        assert statuses(client, **{"X-Forwarded-For": "192.0.2.1"}) == [401] * 4
    with served(server, "0.0.0.0", token=None) as client:
        assert statuses(client) == [401] * 4


@contextmanager
def nginx(folder, upstream, location):
    """Serves TLS on loopback, with this `location` block. Yields a client."""
    _, port, certificate = tls_options(folder, "IP:127.0.0.1")
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
        http {{ access_log off; {scratch} server {{
            listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
            {location.replace("8377", str(upstream))}
        }} }}""")
    trusting = ssl.create_default_context(cafile=certificate)
    with (
        subprocess.Popen(["nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf"]) as process,
        httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=trusting, timeout=60) as client,
    ):
        try:
            wait_for(lambda: (folder / "nginx.pid").exists() or process.poll() is not None)
            yield client
        finally:
            process.terminate()


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
@pytest.mark.parametrize("is_documented", [True, False], ids=["documented", "bare"])
def test_behind_nginx_strangers_are_refused_and_the_token_works(cli, tmp_path, is_documented):
    documented = re.search(r"```nginx\n(.*?)```", (DOCS / "service.md").read_text(), re.DOTALL)[1]
    location = documented if is_documented else "location / { proxy_pass http://127.0.0.1:8377; }"
    with nginx(tmp_path, open_page(cli, "--token", "t").base_url.port, location) as client:
        client.headers.update(
            {"Host": "mood.example", "Origin": "https://mood.example", "Sec-Fetch-Site": "same-origin"}
        )
        assert (statuses(client), statuses(client, **BEARER)) == ([401] * 4, [200] * 4)
        assert client.get("/healthz").status_code == 200
        assert "Secure" in client.post("/", data={"token": "t"}).headers["Set-Cookie"]
        assert statuses(client) == [200] * 4
        if is_documented:
            del client.headers["Origin"]
            assert "Secure" in client.get("/?token=t").headers["Set-Cookie"]
            assert client.post("/v1/posts", json={"posts": ["x" * 900_000] * 2}, headers=BEARER).status_code == 200


def test_the_cookie_works_over_plain_http(server):
    with served(server) as client:
        assert "Secure" not in client.get("/?token=t").headers["Set-Cookie"]


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize("framing", [[], ["-H", "Transfer-Encoding: chunked"]], ids=["length", "chunked"])
def test_curl_with_http2_gets_its_answers_on_one_connection(server, tmp_path, framing):
    (tmp_path / "body").write_text(json.dumps({"posts": ["good" * 100] * 500}))
    with served(server) as client:
        options = ["--http2", "-s", "-w", " %{num_connects}\n", "-H", "Authorization: Bearer t", *framing]
        urls = [f"{client.base_url}v1/posts"] * 2
        printed = subprocess.check_output(["curl", *options, "--data-binary", f"@{tmp_path}/body", *urls], text=True)
    answers = [line.rsplit(maxsplit=1) for line in printed.splitlines()]
    assert [(json.loads(body)["pushed"], connects) for body, connects in answers] == [(500, "1"), (500, "0")]


def test_a_body_in_the_same_packet_as_an_offer_to_upgrade_is_read(server):
    head = "Authorization: Bearer t\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nContent-Length: 16"
    with served(server) as client, connect(client) as link, connect(client) as tunnel:
        link.sendall(f'POST /v1/posts HTTP/1.1\r\nHost: a\r\n{head}\r\n\r\n{{"posts": ["a"]}}'.encode())
        tunnel.sendall(b"CONNECT localhost:1 HTTP/1.1\r\n\r\n")
        assert [one.recv(100).split()[1] for one in (link, tunnel)] == [b"200", b"400"]


@pytest.mark.parametrize(
    "sent",
    [
        b"",
        b"GET /healthz HT",
        b"POST /v1/posts HTTP/1.1\r\nContent-Length: 9\r\n\r\n{",
        b"POST /v1/posts HTTP/1.1\r\nAuthorization: Bearer t\r\nContent-Length: 9\r\n\r\n{",
        b"GET /healthz HTTP/1.1\r\n\r\n",
    ],
    ids=["nothing", "half a head", "half a refused body", "half a body", "a whole request"],
)
def test_a_silent_client_is_timed_out(server, monkeypatch, sent):
    for name in ("HEAD_SECONDS", "BODY_SECONDS", "IDLE_SECONDS", "LOOK_SECONDS"):
        monkeypatch.setattr(connection, name, 0.1)
    with served(server) as client, connect(client) as link:
        link.sendall(sent)
        assert is_closed_by_the_server(link)


def test_a_slow_answer_is_not_taken_for_a_silent_client(server, monkeypatch):
    monkeypatch.setattr(connection, "BODY_SECONDS", 0.1)
    monkeypatch.setattr(connection, "LOOK_SECONDS", 0.05)
    with served(server) as client:
        server.client.client_pause(500)
        assert client.get("/metrics", headers=BEARER).status_code == 200


def test_a_thousand_silent_connections_do_not_keep_others_out(cli):
    client = client_of(cli.start("serve", "--port", 0, "--model", "bayes"))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    with ExitStack() as stack:
        for _ in range(1000):
            stack.enter_context(connect(client))
        assert client.get("/healthz").status_code == 200
        assert client.post("/v1/posts", json={"posts": ["good"]}).status_code == 200


def test_serve_has_the_pipelines_metrics_and_its_own(server, cli):
    client = client_of(cli.start("serve", "--port", 0, "--pipeline", "shop"))
    for body in ({"posts": ["good"]}, {"posts": ["bad"]}, {}):
        client.post("/v1/posts", json=body)
    found = {(one.name, *sorted(one.labels.values())): one.value for one in metrics(client)}
    assert found["moodwire_backlog_posts", "shop"] == 2
    assert [found["moodwire_http_request_seconds_count", "/v1/posts", status] for status in ("200", "400")] == [2, 1]
    server.kill()
    assert 'moodwire_redis_up{pipeline="shop"} 0' in client.get("/metrics").text


def test_metrics_do_not_wait_for_a_hung_redis(server, monkeypatch):
    monkeypatch.setattr("moodwire.web.metrics.PATIENCE_SECONDS", 0.2)
    with served(server, site=Site([], None, [Store(server.url, f"p{number}") for number in range(20)])) as client:
        server.process.send_signal(signal.SIGSTOP)  # one after another, they would outlast the client's minute
        text = client.get("/metrics", headers=BEARER).text
    assert re.findall(r"(?m)^moodwire_redis_up.* (\S+)$", text) == ["0.0"] * 20
