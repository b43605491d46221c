import subprocess
import sys
import zipfile

from moodwire.cli.main import COMMANDS


def test_the_wheel_holds_every_source_file_under_one_name(wheel, source_files):
    with zipfile.ZipFile(wheel) as archive:
        packaged = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packaged == {"moodwire/" + path.as_posix().removeprefix("moodwire/") for path in source_files}


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from moodwire.cli.main import cli; cli(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    for arguments in (["--help"], *([name, "--help"] for name in COMMANDS)):
        output = subprocess.check_output([sys.executable, "-c", code, *arguments], text=True)
        assert not {"numpy", "numba", "redis", "nltk", "rich"} & set(output.splitlines()[-1].split())
