import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def source_files():
    found = (path for folder in ("moodwire", "models", "producer", "worker") for path in (ROOT / folder).rglob("*"))
    own = (path for path in found if path.resolve() == path and "__pycache__" not in path.parts)
    return [path.relative_to(ROOT) for path in own if path.is_file() and not path.name.startswith(".")]


@pytest.fixture(scope="session")
def wheel(source_files, tmp_path_factory):
    """Built from the sdist, as a user's would be."""
    folder = tmp_path_factory.mktemp("build")
    for path in (*source_files, "pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, folder / path)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=folder, check=True, capture_output=True)
    return next(folder.glob("dist/*.whl"))
