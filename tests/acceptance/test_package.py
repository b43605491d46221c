import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ("moodwire", "models", "producer", "worker")


def source_files():
    for folder in FOLDERS:
        for path in (ROOT / folder).rglob("*"):
            in_place = path.resolve() == path and "__pycache__" not in path.parts
            if in_place and path.is_file() and not path.name.startswith("."):
                yield path.relative_to(ROOT)


def test_the_wheel_holds_every_source_file_under_one_name(tmp_path):
    files = list(source_files())
    for path in (*files, "pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, tmp_path / path)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        packaged = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert packaged == {"moodwire/" + path.as_posix().removeprefix("moodwire/") for path in files}


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from moodwire.cli.main import cli; cli(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    for arguments in (["--help"], ["run", "--help"], ["train", "--help"], ["worker", "--help"]):
        output = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
        assert not {"numpy", "numba", "redis", "nltk", "rich"} & set(output.splitlines()[-1].split())
