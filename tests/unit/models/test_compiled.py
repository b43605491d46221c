import ast
import os
import subprocess
import sys
from pathlib import Path

from moodwire.models import compiled

SERVE = """
import logging
logging.basicConfig(level=logging.INFO)
from moodwire.models.file import load
print(load().predict(["love it"]).labels[0])
"""


def test_the_cache_watches_every_file_with_compiled_code():
    folder = Path(compiled.__file__).parent
    compiling = {
        path
        for path in folder.rglob("*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.FunctionDef) and {"step", "kernel"} & set(map(ast.unparse, node.decorator_list))
    }
    assert set() < compiling <= {path for pattern in compiled.KERNEL_SOURCES for path in folder.glob(pattern)}


def test_first_runs_explain_their_wait_and_later_ones_are_silent(tmp_path):
    def start():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        pipe = subprocess.PIPE
        return subprocess.Popen([sys.executable, "-c", SERVE], env=environment, stdout=pipe, stderr=pipe, text=True)

    outputs, logs = zip(*(process.communicate() for process in [start(), start()]), strict=True)
    assert (outputs, "".join(logs).count("Compiling")) == (("positive\n",) * 2, 1)
    assert start().communicate() == ("positive\n", "")
