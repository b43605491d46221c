"""Worker processes for `run`, `up` and `worker --processes`."""

import os
import sys

from moodwire.local.supervisor import Supervisor


def worker_processes(url: str, pipeline: str, count: int, *arguments: str, gentle: bool = True) -> Supervisor:
    """The URL travels in the environment, where other users cannot read its password."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MOODWIRE_")}
    # -P: a user's own `moodwire` or `numpy.py` in the working folder must not be imported.
    command = [sys.executable, "-P", "-m", "moodwire", "worker", "--child", f"--pipeline={pipeline}", *arguments]
    return Supervisor(command, environment | {"MOODWIRE_REDIS": url}, count, gentle, "--drain" in arguments)
