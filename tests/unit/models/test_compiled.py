import ast
import os
import subprocess
import sys
from pathlib import Path

from moodwire.models import compiled

SERVE = """
import logging
logging.basicConfig(level=logging.INFO)
from moodwire.models.artifact import load
print(load().predict(["love it"]).labels[0])
"""


def test_the_cache_watches_every_file_with_compiled_code():
    sources = {path.stem: ast.parse(path.read_text()) for path in Path(compiled.__file__).parent.glob("*.py")}
    compiling = {
        name
        for name, tree in sources.items()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and {"step", "kernel"} & set(map(ast.unparse, node.decorator_list))
    }
    assert compiling | {"compiled"} == set(compiled.KERNEL_SOURCES)


def test_first_runs_explain_their_wait_and_later_ones_are_silent(tmp_path):
    def start():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        pipe = subprocess.PIPE
        return subprocess.Popen([sys.executable, "-c", SERVE], env=environment, stdout=pipe, stderr=pipe, text=True)

    for process in [start(), start()]:
        output, log = process.communicate()
        assert (output, log.count("Compiling")) == ("positive\n", 1)
    assert start().communicate() == ("positive\n", "")
