#!/usr/bin/env python3
"""Runs moodwire from a fresh clone, setting up `.venv` first if need be.

python3 start.py COMMAND ...   any moodwire command, such as: run sample -o results.csv
python3 start.py test ...      the tests; with --quick, only those that need no server, corpus or PyTorch
python3 start.py soak ...      a long run of random faults
python3 start.py lint          ruff, mypy and import-linter
python3 start.py bench ...     the benchmarks
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
BIN = ROOT / ".venv" / "bin"
OLDEST_PYTHON = (3, 11)
EXTRAS = {"test": "test", "soak": "test", "lint": "lint", "sink": "sink", "bench": "bench", "languages": "languages"}
OPTION_EXTRAS = {"--vectors": "vectors", "network": "network"}
QUICK = ["tests/unit", "-m", "not slow"]
MODULES = {
    "bench": ("benchmarks", ROOT),
    "languages": ("moodwire.training.languages", ROOT),
    "lessons": ("tools.lessons", ROOT),
    "soak": ("support.soak", ROOT / "tests"),
}


def install(extra: str) -> None:
    """Install the project, with one of its extras, unless this pyproject.toml has been installed already."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = BIN.parent / f"installed-{extra or 'base'}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    sys.stderr.write(f"Installing moodwire into {BIN.parent} (once).\n")
    if not (BIN / "pip").exists():
        venv.create(BIN.parent, with_pip=True, symlinks=True)
    target = f"{ROOT}[{extra}]" if extra else str(ROOT)
    options = ["--quiet", "--quiet", "--disable-pip-version-check", "--prefer-binary"]
    if subprocess.call([BIN / "python", "-m", "pip", "install", *options, "-e", target], stdout=sys.stderr):
        sys.exit("The installation failed, for the reason above.")
    # Without the clone on the path, Python that starts beside a clone named moodwire takes that folder for the package.
    for packages in BIN.parent.glob("lib/python*/site-packages"):
        (packages / "moodwire-clone.pth").write_text(f"{ROOT}\n")
    stamp.write_text(wanted)


def lint() -> None:
    # Static analysis cannot follow setuptools' package-dir mapping, so it gets links, which git ignores.
    for name in ("models", "producer", "worker"):
        if not (link := ROOT / "moodwire" / name).is_symlink():
            link.symlink_to(f"../{name}")
    checks = "ruff check", "ruff format --check", "mypy", "lint-imports", "python tools/check_store_boundary.py"
    for program, *arguments in map(str.split, checks):
        if code := subprocess.call([BIN / program, *arguments], cwd=ROOT):
            sys.exit(code)


def main(command: str = "--help", *arguments: str) -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("moodwire needs Python 3.11 or later.")
    install(next((extra for word, extra in OPTION_EXTRAS.items() if word in arguments), EXTRAS.get(command, "")))
    if command == "lint":
        lint()
    elif command == "test":
        os.chdir(ROOT)
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin on the other tests' core
        arguments = tuple(word for given in arguments for word in (QUICK if given == "--quick" else [given]))
        # The tests wait for about half of their time, so three processes fit on two cores.
        os.execv(BIN / "pytest", [BIN / "pytest", "--numprocesses=3", "--dist=worksteal", *arguments])
    elif command in MODULES:
        module, folder = MODULES[command]
        os.execve(BIN / "python", [BIN / "python", "-m", module, *arguments], os.environ | {"PYTHONPATH": str(folder)})
    else:
        os.execv(BIN / "moodwire", [BIN / "moodwire", command, *arguments])


if __name__ == "__main__":
    main(*sys.argv[1:])
