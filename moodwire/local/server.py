"""A private Redis server that only its user can reach, and that never outlives its command."""

import fcntl
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from moodwire.connection.local_socket import SOCKET_NOTE, data_folder, socket_url
from moodwire.errors import MoodwireError
from moodwire.local.install import server_program

LONGEST_SOCKET_PATH = 100
LOCK_SECONDS = 3

# Runs the server until the guard's standard input closes, which it does however this process ends, SIGKILL included.
# $1: the signal that stops the server. $2: a folder to remove afterwards. The rest: the server's command.
GUARD = """
signal=$1 scratch=$2; shift 2
exec 3<&0
"$@" &
server=$!
(read -r _ <&3; kill -s "$signal" "$server") &
trap 'kill -s "$signal" "$server"; wait "$server"' TERM INT HUP
wait "$server"
kill "$!"; wait
/bin/rm -rf "$scratch"
"""


@dataclass(frozen=True)
class LocalServer:
    socket: Path
    program: Path
    guard: subprocess.Popen[bytes]

    @property
    def url(self) -> str:
        return socket_url(self.socket)

    def check(self) -> None:
        if self.guard.poll() is not None:
            raise MoodwireError(
                "The local Redis server has stopped. Check the machine's memory and disk, and run again."
            )


def _scratch_folder() -> Path:
    fits = len(tempfile.gettempdir().encode()) + len("/moodwire-12345678/redis.sock") <= LONGEST_SOCKET_PATH
    return Path(tempfile.mkdtemp(prefix="moodwire-", dir=None if fits else "/tmp"))


@contextmanager
def throwaway_server() -> Iterator[LocalServer]:
    program, scratch = server_program(), _scratch_folder()
    with _running(program, scratch / "redis.sock", scratch, "KILL", ["--dir", str(scratch)]) as server:
        yield server


@contextmanager
def persistent_server() -> Iterator[LocalServer]:
    """The server of `moodwire up`, with its data in the user's data folder."""
    program, folder = server_program(), data_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    with (folder / "lock").open("w") as lock:
        _take(lock)
        scratch, path = _scratch_folder(), folder / "redis.sock"
        if len(bytes(path)) > LONGEST_SOCKET_PATH:
            path = scratch / path.name
        (folder / SOCKET_NOTE).write_text(str(path))
        # The server inherits the lock, so that no second one opens the data while it is still shutting down.
        options = ["--dir", str(folder), "--appendonly", "yes"]
        with _running(program, path, scratch, "TERM", options, [lock.fileno()]) as server:
            yield server


def _take(lock: IO[str]) -> None:
    deadline = time.monotonic() + LOCK_SECONDS
    while time.monotonic() < deadline:
        with suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.05)
    raise MoodwireError("`moodwire up` is running already. Send it posts with `moodwire push`, or stop it first.")


@contextmanager
def _running(
    program: Path, path: Path, scratch: Path, signal: str, options: Sequence[str], inherited: Sequence[int] = ()
) -> Iterator[LocalServer]:
    private = ["--port", "0", "--unixsocket", str(path), "--unixsocketperm", "700", "--save", ""]
    command = ["/bin/sh", "-c", GUARD, "moodwire-redis", signal, str(scratch), str(program), *private, *options]
    with tempfile.TemporaryFile() as log:
        try:
            # Leaving the block closes the guard's input, and waits for it.
            with subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True, pass_fds=inherited
            ) as guard:
                server = LocalServer(path, program, guard)
                _wait_until_ready(server, log)
                yield server
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _wait_until_ready(server: LocalServer, log: IO[bytes]) -> None:
    while server.guard.poll() is None:
        if _answers(server.socket):
            return
        time.sleep(0.002)
    log.seek(0)
    last_words = " ".join(log.read().decode(errors="replace").strip().splitlines()[-3:])
    raise MoodwireError(f"{server.program} did not start: {last_words}")


def _answers(path: Path) -> bool:
    """A server that is still loading its data answers with an error. Importing redis-py would delay the workers."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.connect(bytes(path))
        connection.sendall(b"DBSIZE\r\n")
        return connection.recv(64).startswith(b":")
    return False
