import ast
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from moodwire.models import compiled
from support.commands import UNPRIVILEGED

SERVE = """
import logging, os
logging.basicConfig(level=logging.INFO)
from moodwire.models.file import shipped
from moodwire.models.text.scanner import scan
print(shipped().predict(["love it"]).labels[0])
assert not scan.__wrapped__.stats.cache_misses, "this process compiled, and keeps the compiler's memory"
assert scan.__wrapped__.stats.cache_path.startswith(os.environ["NUMBA_CACHE_DIR"])
"""


def test_the_cache_watches_every_file_that_compiled_code_is_made_from():
    needed = set()
    for path in Path(compiled.__file__).parent.rglob("*.py"):
        body = ast.parse(path.read_text()).body
        functions = [
            node
            for node in body
            if isinstance(node, ast.FunctionDef) and {"step", "kernel"} & set(map(ast.unparse, node.decorator_list))
        ]
        lines = [line for function in functions for line in function.body]
        used = {node.id for line in lines for node in ast.walk(line) if isinstance(node, ast.Name)}
        needed |= {path} if functions else set()
        for node in body:
            is_ours = isinstance(node, ast.ImportFrom) and node.module.startswith("moodwire")
            if is_ours and used & {name.name for name in node.names}:
                needed.add(Path(import_module(node.module).__file__))
    assert {"results.py", "rows.py", "scanner.py"} <= {path.name for path in needed}
    assert needed <= set(compiled.KERNEL_SOURCES)


def test_a_changed_source_leads_to_another_cache(tmp_path, monkeypatch):
    source, folders = tmp_path / "constants.py", []
    monkeypatch.setattr(compiled, "KERNEL_SOURCES", [source])
    monkeypatch.setattr(compiled.numba.config, "CACHE_DIR", str(tmp_path))
    for text in ("A = 1", "A = 2", "A = 1"):
        source.write_text(text)
        folders.append(compiled.cache_folders.__wrapped__())
    assert folders[0] == folders[2] != folders[1]


@pytest.mark.slow
def test_first_runs_explain_their_wait_and_later_ones_are_silent_even_if_they_cannot_write(tmp_path):
    def start():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        pipe = subprocess.PIPE
        command = [*UNPRIVILEGED, sys.executable, "-c", SERVE]
        return subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True)

    outputs, logs = zip(*(process.communicate() for process in [start(), start()]), strict=True)
    assert outputs == ("positive\n",) * 2
    assert max(log.count("Compiling") for log in logs) == 1
    assert "Error" not in "".join(logs)
    subprocess.run(["chmod", "-R", "a-w", tmp_path], check=True)
    assert start().communicate() == ("positive\n", "")
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)
