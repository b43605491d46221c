"""Worker processes for `run`, `up` and `worker --processes`. Those that crash are replaced, and none is left."""

import logging
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Self

from moodwire.errors import MoodwireError

log = logging.getLogger("moodwire")

GRACE_SECONDS = 20
MOST_CRASHES = 20
"""In a minute, for each child. Singling out a poison post takes up to ten or so."""


class Supervisor:
    """Each child must exit when its standard input closes: that is how it learns that this process has died."""

    def __init__(
        self, command: Sequence[str], environment: Mapping[str, str], count: int, gentle: bool, may_finish: bool
    ) -> None:
        """With `gentle`, children get time to stop. A child that exits with 0 is replaced, unless `may_finish`."""
        self._command = command
        self._environment = environment
        self._count = count
        self._gentle = gentle
        self._may_finish = may_finish
        self._children: list[subprocess.Popen[bytes]] = []
        self._crashes: list[float] = []

    def __enter__(self) -> Self:
        self._children += (self._spawn() for _ in range(self._count))
        return self

    def check(self) -> bool:
        """Replace any child that was killed. Returns whether any still runs; raises if one has failed."""
        for child in [child for child in self._children if child.poll() is not None]:
            self._children.remove(child)
            _reap(child)
            if child.returncode > 0:
                raise MoodwireError("A worker stopped for the reason above.")
            if child.returncode < 0:
                now = time.monotonic()
                self._crashes = [now, *(at for at in self._crashes if now - at < 60)]
                if len(self._crashes) > MOST_CRASHES * self._count:
                    raise MoodwireError(
                        f"Workers keep dying of signal {-child.returncode}. Check the machine's memory."
                    )
                log.warning("A worker died of signal %d. Starting another.", -child.returncode)
            if child.returncode or not self._may_finish:
                self._children.append(self._spawn())
        return bool(self._children)

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + (GRACE_SECONDS if self._gentle else 0)
        try:
            for child in self._children:
                child.terminate()
            for child in self._children:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(max(deadline - time.monotonic(), 0))
        finally:
            for child in self._children:
                _reap(child)

    def _spawn(self) -> subprocess.Popen[bytes]:
        # In a session of its own, a child does not get the terminal's Ctrl-C on top of our SIGTERM.
        return subprocess.Popen(
            self._command,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )


def _reap(child: subprocess.Popen[bytes]) -> None:
    with child:
        child.kill()


def worker_processes(url: str, pipeline: str, count: int, *arguments: str, gentle: bool = True) -> Supervisor:
    """The URL travels in the environment, where other users cannot read its password."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MOODWIRE_")}
    # -P: a user's own `moodwire` or `numpy.py` in the working folder must not be imported.
    command = [sys.executable, "-P", "-m", "moodwire", "worker", "--child", f"--pipeline={pipeline}", *arguments]
    return Supervisor(command, environment | {"MOODWIRE_REDIS": url}, count, gentle, "--drain" in arguments)
