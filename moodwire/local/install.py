"""Finds a Redis server program, or installs one into the user's cache."""

import fcntl
import logging
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from moodwire.connection import OLDEST_REDIS
from moodwire.errors import MoodwireError

log = logging.getLogger("moodwire")

PINNED = "8.8.0"


def server_program() -> Path:
    for name in ("redis-server", "valkey-server"):
        if (found := shutil.which(name)) and _major_version(found) >= OLDEST_REDIS:
            return Path(found)
    return installed("redis-server", PINNED) / "redis-server"


def client_program(server: Path) -> str:
    """The command-line client that came with a server, as a shell would need it."""
    client = server.with_name(server.name.replace("server", "cli"))
    return client.name if shutil.which(client.name) or not client.exists() else str(client)


def _major_version(program: str) -> int:
    try:
        banner = subprocess.run([program, "--version"], capture_output=True, check=False).stdout
    except OSError:
        return 0
    return int(found[1]) if (found := re.search(rb"v=(\d+)", banner)) else 0


def installed(package: str, version: str, cache: Path | None = None) -> Path:
    """The `bin` folder of a conda-forge package, installed on first use."""
    cache = cache or user_cache_path("moodwire")
    prefix = cache / f"{package}-{version}"
    complete = prefix / "complete"
    if complete.exists():
        return prefix / "bin"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "install.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not complete.exists():
                log.info("No Redis %d or later is on the PATH. Installing %s %s from conda-forge into %s (once).",
                         OLDEST_REDIS, package, version, cache)  # fmt: skip
                shutil.rmtree(prefix, ignore_errors=True)
                _install(f"{package}=={version}", prefix)
                complete.touch()
    except Exception as error:  # rattler's errors have no common root
        raise MoodwireError(
            f"Could not install {package} ({str(error).strip()[:200]}). Check the network, install Redis "
            f"{OLDEST_REDIS} or later yourself, or name a server with --redis URL."
        ) from error
    return prefix / "bin"


def _install(spec: str, prefix: Path) -> None:
    import asyncio

    import rattler

    async def solve_and_link(downloads: Path) -> None:
        gateway = rattler.Gateway(cache_dir=downloads / "index")
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=machine)
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    with TemporaryDirectory(dir=prefix.parent) as downloads:
        asyncio.run(solve_and_link(Path(downloads)))
