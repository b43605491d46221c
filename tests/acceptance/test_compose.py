"""Runs the services of docker-compose.yml as processes, from the wheel. No image is built, and no container started."""

import json
import re
import subprocess
import sys
import zipfile
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

import moodwire
from moodwire.local.install import installed
from support.commands import Commands
from support.servers import free_port, program, wait_for

ROOT = Path(__file__).resolve().parents[2]


def configuration(*options, **variables):
    compose = installed("docker-compose", "5.5.1") / "docker-compose"
    command = [compose, "--file", ROOT / "docker-compose.yml", *options, "config", "--format", "json"]
    return json.loads(subprocess.check_output(command, env={"PATH": "/usr/bin:/bin", **variables}))


def services(*options, **variables):
    return configuration(*options, **variables)["services"]


def test_the_demo_runs_by_default_and_never_beside_a_feed():
    assert services().keys() == {"redis", "producer", "worker", "dashboard"}
    for feed in ("bluesky", "mastodon", "x"):
        assert services("--profile", feed).keys() == {"redis", feed, "worker", "dashboard"}


def test_feeds_and_the_sink_come_back_after_a_reboot():
    found = services("--profile", "bluesky", "--profile", "postgres", POSTGRES_PASSWORD="p@ss/word")
    assert found.keys() == {"redis", "bluesky", "worker", "dashboard", "postgres", "sink"}
    assert {service["restart"] for service in found.values()} == {"unless-stopped"}
    assert found["sink"]["environment"]["PGPASSWORD"] == found["postgres"]["environment"]["POSTGRES_PASSWORD"]


def test_by_default_no_account_on_the_host_can_reach_the_data():
    whole = configuration("--profile", "*")
    found = whole["services"]
    assert "ports" not in found["redis"]
    assert "protected-mode yes" in whole["configs"]["redis"]["content"]
    assert found["postgres"]["environment"] == {"POSTGRES_USER": "moodwire", "POSTGRES_PASSWORD": ""}
    for name in found.keys() - {"postgres"}:
        assert {"socket": "/run/redis"}.items() <= {
            one["source"]: one["target"] for one in found[name]["volumes"]
        }.items()


def test_the_github_workflow_is_valid():
    subprocess.run([installed("actionlint", "1.7.12") / "actionlint", ROOT / ".github/workflows/ci.yml"], check=True)


def test_ports_are_on_loopback_and_workers_can_be_scaled():
    found = services("--profile", "*")
    assert {port["host_ip"] for service in found.values() for port in service.get("ports", ())} == {"127.0.0.1"}
    assert not {"ports", "container_name"} & found["worker"].keys()
    assert all(service["init"] for service in found.values())


@contextmanager
def composed(folder, site, **variables):
    """Gives what a service would run, with its ports and paths put where they are on this machine."""
    redis_port = free_port()
    whole = configuration("--profile", "*", DASHBOARD_PORT=str(free_port()), **variables)
    programs = {
        "moodwire": [sys.executable, "-m", "moodwire"],
        "python": [sys.executable],
        "redis-server": [program()],
        "redis-cli": [program().with_name("redis-cli")],
    }

    def here(word):
        return re.sub("^/(data|etc)", str(folder), word).replace("/run/redis", sockets)

    def start(name, *arguments, check=False):
        service = whole["services"][name]
        entry = service.get("entrypoint") or ["moodwire"] * ("build" in service)
        first, *rest = service["healthcheck"]["test"][1:] if check else [*entry, *(arguments or service["command"])]
        given = {key: here(value) for key, value in service.get("environment", {}).items()}
        return commands.start(*map(here, rest), program=programs[first], env=given | {"PYTHONPATH": str(site)})

    with TemporaryDirectory() as sockets, Commands(folder) as commands:
        settings = here(whole["configs"]["redis"]["content"])
        (folder / "redis.conf").write_text(f"{settings}port {redis_port}\nbind 127.0.0.1\n")
        yield start, f"redis://127.0.0.1:{redis_port}"


@pytest.fixture
def compose(tmp_path, wheel):
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    with composed(tmp_path, tmp_path / "site") as running:
        yield running


def test_with_a_password_the_services_use_it_and_others_need_it(tmp_path, offline):
    with composed(tmp_path, "", REDIS_PASSWORD="s3cret") as (start, url):
        start("redis")
        wait_for(lambda: start("redis", check=True).wait() == 0)
        assert start("producer", "init").wait(60) == 0
        assert "refused the login" in offline("status", "--redis", url, code=1).stderr
        offline("status", "--redis", url.replace("//", "//:s3cret@"))


def test_the_services_start_scale_train_and_stop(compose, tmp_path):
    start, url = compose
    assert start("redis", check=True).wait() != 0
    redis = start("redis")
    wait_for(lambda: start("redis", check=True).wait() == 0)
    assert (start("worker", check=True).wait(), start("dashboard", check=True).wait()) == (1, 1)
    producer, page, workers = start("producer"), start("dashboard"), [start("worker")]
    link = wait_for(lambda: re.search(r"http://\S+", page.said()))[0].replace("localhost", "127.0.0.1")
    with httpx.Client(follow_redirects=True) as browser, moodwire.Pipeline(url) as main:
        api = link.partition("?")[0] + "api/overview"
        assert (browser.get(api).status_code, browser.get(link).status_code) == (401, 200)
        wait_for(lambda: browser.get(api).json()["totals"], 300)  # the new install compiles its kernels first
        assert (browser.get(api).json()["status"]["pipeline"], main.status()["processed"]) == ("sample", 0)
        assert (start("worker", check=True).wait(), start("dashboard", check=True).wait()) == (0, 0)

        workers += [start("worker") for _ in range(2)]
        wait_for(lambda: len(main.status()["workers"]) == 3)
        main.push(f"good {number}" for number in range(50_000))
        for leaving in (workers.pop(), workers.pop()):
            leaving.terminate()
            assert leaving.wait(30) == 0
        wait_for(lambda: main.status()["processed"] == 50_000)

        (tmp_path / "mine.csv").write_text("label,text\n" + "".join(f"up,zib {n}\ndown,mog {n}\n" for n in range(50)))
        assert start("trainer", "/data/mine.csv", "--force").wait(120) == 0
        wait_for(lambda: main.status()["workers"][0]["model"] == main.status()["live_model"])
    for process in (producer, page, *workers, redis):
        process.terminate()
        assert process.wait(30) == 0, process.said()
    assert list((tmp_path / "site").rglob("*.nbi")), "the services did not run from the wheel"
