"""Real databases for the sink."""

import os
import shutil
import signal
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
from platformdirs import site_cache_path

from moodwire.local.install import installed
from support.commands import alive, descendants
from support.servers import free_port, wait_for

PASSWORD = "s3/cr@t"


class SqliteFile:
    def __init__(self, path):
        self.path = path
        self.url = f"sqlite:///{path}"

    def query(self, sql):
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as connection:
            return connection.execute(sql).fetchall()


class PostgresProcess:
    """PostgreSQL refuses to run as root. So root runs it as `nobody`, and installs it where that user can reach it."""

    def __init__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="moodwire-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None
        self._programs = installed("postgresql", "17.6", site_cache_path("moodwire") if self._user else None)
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self.url = f"postgresql://app:s3%2Fcr%40t@127.0.0.1:{self.port}/postgres"
        (self._folder / "password").write_text(PASSWORD)
        login = ["--username=app", "--auth=scram-sha-256", "--pwfile=password"]
        assert self._run("initdb", "data", "--no-sync", "--no-locale", "-EUTF8", *login).wait() == 0, self._log()
        self.start()

    def start(self):
        # With synchronous_commit off, a sink that did not ask for durable commits would lose rows in a kill.
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "synchronous_commit=off"]
        self.process = self._run("postgres", "-Ddata", f"-p{self.port}", *(f"--{one}" for one in settings))
        wait_for(self._answers, 300, "PostgreSQL answers")

    def query(self, sql):
        with psycopg.connect(self.url, autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def pooled(self):
        """Yields the URL of a PgBouncer in front of it, which gives each transaction any of its connections."""
        port = free_port()
        (self._folder / "users").write_text(f'"app" "{PASSWORD}"\n')
        (self._folder / "pool.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_file = users\npool_mode = transaction\n"
        )
        with self._run(shutil.which("pgbouncer"), "pool.ini") as pool:
            try:
                wait_for(lambda: "process up" in self._log() or pool.poll() is not None)
                yield self.url.replace(str(self.port), str(port))
            finally:
                pool.kill()

    def dump(self):
        """The statements that make its tables again, without the lines that only psql reads."""
        command = [self._programs / "pg_dump", "--inserts", "--no-owner", self.url]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines(keepends=True)
        return "".join(line for line in lines if not line.startswith("\\"))

    def kill(self):
        self.process.send_signal(signal.SIGSTOP)  # so that it starts no further children
        children = descendants(self.process)
        for process in (*children, self.process):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()
        wait_for(lambda: not alive(children))

    def _run(self, program, *arguments):
        with (self._folder / "log").open("a") as log:
            command = [self._programs / program, *arguments]
            return subprocess.Popen(command, cwd=self._folder, user=self._user, stdout=log, stderr=log)

    def _answers(self):
        assert self.process.poll() is None, self._log()
        with suppress(psycopg.OperationalError):
            return self.query("SELECT 1")

    def _log(self):
        return (self._folder / "log").read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        shutil.rmtree(self._folder)


def row_count(database):
    """0 until the sink has made its table."""
    with suppress(sqlite3.OperationalError, psycopg.errors.UndefinedTable):
        return database.query("SELECT count(*) FROM results")[0][0]
    return 0
