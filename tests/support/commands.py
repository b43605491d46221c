"""Runs moodwire's commands as real processes."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
"""Put before a command, it makes files' permissions hold for root too."""


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


class Commands:
    """Each has a data folder of its own, so that no test meets the user's `moodwire up`."""

    def __init__(self, folder, url=None):
        self.folder = folder
        self.program = [str(Path(sys.executable).with_name("moodwire"))]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("MOODWIRE_")}
        self.environment |= {"XDG_DATA_HOME": str(folder / "data")} | ({"MOODWIRE_REDIS": url} if url else {})
        self.started = []

    def __call__(self, *arguments, code=0, stdin=""):
        done = subprocess.run(
            [*self.program, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            env=self.environment,
            cwd=self.folder,
            timeout=300,
        )
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def lines(self, *arguments, **options):
        return json_lines(self(*arguments, **options).stdout)

    def start(self, *arguments, program=None, **options):
        """A command in the background. `.said()` gives its standard error so far, and `.printed()` its output."""
        log, output = (self.folder / f"process-{len(self.started)}.{end}" for end in ("err", "out"))
        with log.open("w") as errors, output.open("w") as printed:
            options = {"stdin": subprocess.DEVNULL, "stdout": printed, "env": self.environment} | options
            command = [*(program or self.program), *map(str, arguments)]
            process = subprocess.Popen(command, stderr=errors, cwd=self.folder, **options)
        process.said, process.printed = log.read_text, output.read_text
        self.started.append(process)
        return process

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            with process:
                process.kill()


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            living += [process] * (process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return living
