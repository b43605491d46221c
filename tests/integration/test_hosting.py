"""Under an orchestrator, and on servers that are not the usual one."""

from support.commands import UNPRIVILEGED
from support.pages import open_page, printed_link
from support.proxy import Proxy
from support.servers import RedisProcess, free_port, tls_options, wait_for


def test_a_worker_is_alive_while_redis_is_down_but_not_once_it_has_died(server, cli, pipeline):
    worker = cli.start("worker")
    wait_for(lambda: pipeline.status()["workers"])
    cli("health", "--worker")
    server.kill()
    assert "waiting" in cli("health", "--worker").stderr
    cli("health", code=1)
    worker.kill()
    worker.wait()
    assert "No worker" in cli("health", "--worker", code=1).stderr


def test_the_port_variable_of_a_kubernetes_service_is_ignored(cli):
    cli.environment["MOODWIRE_PORT"] = "tcp://127.0.0.1:80"
    assert ":80/" not in printed_link(cli.start("dashboard"))
    cli.environment["MOODWIRE_PORT"] = port = str(free_port())
    assert f":{port}/" in printed_link(cli.start("dashboard"))


def test_with_a_read_only_home_up_says_how_to_move_its_data(offline, tmp_path):
    (tmp_path / "data").mkdir(0o555)
    offline.program[:0] = UNPRIVILEGED
    assert "Set XDG_DATA_HOME" in offline("up", "--port", 0, code=1).stderr


def test_a_model_variable_that_is_meant_for_workers_does_not_fail_a_report(cli, pipeline):
    cli.environment["MOODWIRE_MODEL"] = "bayes"
    pipeline.push(["good"])
    cli("worker", "--drain")
    assert cli.json("report")["posts"] == 1
    assert "labelled already" in cli("report", "--model", "bayes", code=2).stderr


def test_redis_6_is_refused_by_its_version(offline, tmp_path):
    with RedisProcess(tmp_path, kind="redis-6") as server:
        for command in ("status", "push sample", "worker", "export", "health"):
            said = offline(*command.split(), "--redis", server.url, code=1).stderr
            assert "version 6.2.6. moodwire needs 7.0" in said


class Reticent(Proxy):
    """Hides the fields of INFO that some hosted servers leave out."""

    def _reply(self, link, data):
        for name in (b"used_memory", b"maxmemory", b"total_system", b"redis_version", b"mem_not", b"aof_enabled"):
            data = data.replace(b"\n" + name, b"\n" + name.upper())
        return data


def test_a_server_that_does_not_report_its_memory_works(server, cli):
    with Reticent(server.port) as proxy:
        cli.environment["MOODWIRE_REDIS"] = proxy.url
        cli("push", "-", stdin="good\n")
        cli("worker", "--drain")
        assert "not reported" in cli("status").stdout
        assert cli.json("status")["processed"] == 1
        assert 'moodwire_redis_up{pipeline="main"} 1' in open_page(cli).get("/metrics").text


def test_a_tls_cluster_that_announces_addresses_gets_advice_that_works(offline, tmp_path):
    tls, port, certificate = tls_options(tmp_path, "DNS:localhost")
    cluster = ["--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1"]
    with RedisProcess(tmp_path, *tls, *cluster) as node:
        node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        wait_for(lambda: node.client.execute_command("CLUSTER INFO")["cluster_state"] == "ok")
        url = f"rediss://localhost:{port}?ssl_ca_certs={certificate}"
        said = offline("init", "--redis", url, code=1).stderr
        assert ("does not name 127.0.0.1" in said, "ssl_ca_certs" in said) == (True, False)
        offline("init", "--redis", f"{url}&ssl_check_hostname=false")
        node.client.config_set("cluster-announce-hostname", "localhost", "cluster-preferred-endpoint-type", "hostname")
        offline("init", "--redis", url)
