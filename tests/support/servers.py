"""Real Redis servers for tests and benchmarks."""

import random
import signal
import socket
import subprocess
import time
from contextlib import suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from moodwire.local.install import PINNED, installed

OLD_KINDS = {"redis-6": ("redis-server", "6.2.6")}
KINDS = {
    "redis-7.0": ("redis-server", "7.0.12"),
    "redis-8": ("redis-server", PINNED),
    "valkey": ("valkey-server", "9.1.0"),
}


def program(kind="redis-8"):
    package, version = (KINDS | OLD_KINDS)[kind]
    return installed(package, version) / package


def free_port():
    """Below the range that outgoing connections use, so that a restarted server gets it back."""
    while True:
        port = random.SystemRandom().randrange(10_000, 20_000)
        with suppress(OSError), socket.socket() as probe, socket.socket() as cluster_bus:
            probe.bind(("127.0.0.1", port))
            cluster_bus.bind(("127.0.0.1", port + 10_000))
            return port


def tls_options(folder, name):
    """Redis's options for TLS with a new certificate for `name`, then the port, and the certificate's file."""
    key, certificate, port = folder / "key.pem", folder / "cert.pem", free_port()
    request = f"req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName={name}"
    openssl = program().with_name("openssl")
    subprocess.run([openssl, *request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    options = ["--tls-port", port, "--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"]
    return options, port, certificate


def wait_for(condition, seconds=60, what=None):
    """The condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"never came true: {what or condition}"
        time.sleep(0.02)
    return value


class RedisProcess:
    def __init__(self, folder, *options, kind="redis-8", password=None, config=None):
        self.port = free_port()
        self.folder = folder / f"redis-{self.port}"
        self.folder.mkdir()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.program = program(kind)
        (self.folder / "redis.conf").write_text(config or 'save ""\n')
        self.command = [self.program, self.folder / "redis.conf", "--port", self.port, "--bind", "127.0.0.1"]
        self.command += ["--dir", self.folder, "--logfile", "log", *options]
        self.command += ["--requirepass", password] if password else []
        self.client = redis.Redis("127.0.0.1", self.port, password=password, protocol=2, retry=Retry(NoBackoff(), 0))
        self.start()

    def start(self):
        self.process = subprocess.Popen(list(map(str, self.command)))
        wait_for(lambda: self._answers(self.client.ping), what="the server answers")

    def restart_slowly(self):
        """It is left loading its data, and goes on so until its `key-load-delay` is set to 0."""
        self.client.mset({f"filler {number}": random.randbytes(1024) for number in range(5000)})
        self.client.save()
        self.kill()
        slowly = ["--key-load-delay", 50_000, "--loading-process-events-interval-bytes", 1024]
        self.process = subprocess.Popen(list(map(str, self.command + slowly)))
        wait_for(lambda: self._answers(lambda: self.client.info()["loading"]), what="the server is loading")

    def _answers(self, ask):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(redis.RedisError):
            return ask()

    def kill(self, number=signal.SIGKILL):
        self.process.send_signal(number)
        self.process.wait()
        self.client.connection_pool.disconnect()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
