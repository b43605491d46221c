"""Follows each guide from top to bottom, and checks that its commands print what the page shows.

A `text` block straight after an `sh` or `python` block is that block's output. Numbers and quoted themes may differ,
and `...` stands for anything. A command that is marked "leave this running" runs in the background.
"""

import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support.feeds import Jetstream
from support.servers import free_port, wait_for

ROOT = Path(__file__).resolve().parents[2]
STEP = re.compile(r"```(sh|python)\n(.*?)```(?:\n\n```text\n(.*?)```)?", re.DOTALL)
IN_BACKGROUND = "# leave this running"
READY = {"up": "Dashboard", "push": "follows"}
SQLITE = "import sqlite3, sys; [print(*row, sep='|') for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2])]"


def outline(text):
    """What is left of an output without the parts that change with the model and the run."""
    text = re.sub(r"“[^”]*”|\b[0-9a-f]{12}\b|[-+]?\d+(?:[.,]\d+)*", "0", text)
    return re.sub(r"[ █-▏]+", "", text.replace("p < ", "p = "))


class Reader:
    """Types a guide's commands into a shell, in a folder that has the examples."""

    def __init__(self, commands):
        self.commands, self.port = commands, str(free_port())
        commands.environment["PATH"] = f"{Path(sys.executable).parent}:{commands.environment['PATH']}"
        commands.environment["MOODWIRE_PORT"] = self.port
        shutil.copytree(ROOT / "examples", commands.folder / "examples", ignore=shutil.ignore_patterns("node"))

    def follow(self, guide, once_started=lambda name: None):
        """Returns all that was printed."""
        everything = ""
        for language, code, shown in STEP.findall((ROOT / "docs/guides" / guide).read_text()):
            printed = self._python(code) if language == "python" else self._shell(code, once_started)
            unwrapped = outline(printed).replace("\n", "")
            for piece in re.split(r"\n|\.\.\.", outline(shown)):
                assert piece in unwrapped, f"{code}did not print {piece!r}, but:\n{printed}"
            everything += printed
        return everything

    def _python(self, code):
        return self._run(sys.executable, "-c", code)

    def _shell(self, code, once_started):
        printed, code = "", code.replace("8377", self.port).replace("--to-label", "--seed 1 --to-label")
        for command in re.split(r"\n(?=\S)", code.strip()):
            if command.startswith("export "):
                self.commands.environment.update([command.removeprefix("export ").split("=")])
            elif command.endswith(IN_BACKGROUND):
                printed += self._start(*command.removesuffix(IN_BACKGROUND).split()[1:])
                once_started(command.split()[1])
            else:  # Python stands in for the sqlite3 program, which not every machine has.
                printed += self._run("bash", "-c", f'sqlite3() {{ python -c "{SQLITE}" "$@"; }}\n{command}')
        return printed

    def _start(self, name, *arguments):
        process = self.commands.start(name, *arguments)
        wait_for(lambda: READY[name] in process.said() or process.poll() is not None)
        assert process.poll() is None, process.said()
        return process.said()

    def _run(self, *command):
        where = {"env": self.commands.environment, "cwd": self.commands.folder}
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **where)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
        return done.stderr + done.stdout


@pytest.fixture
def reader(offline):
    return Reader(offline)


def test_a_weekly_report_finds_the_bad_day_and_its_audit_corrects_the_share(reader, tmp_path):
    printed = reader.follow("weekly-report.md")
    assert re.search(r"Thursday 12 Mar 2026 stands out: .* “app outage”", printed)
    audited, alone = map(
        int, re.search(r"posts, (\d+)% .* audit of 100.\nThe model alone says (\d+)%", printed).groups()
    )
    assert abs(audited - 40) < min(abs(alone - 40), 5)  # 40% of that week's posts were written as complaints
    assert "by an audit of 100" in (tmp_path / "week.html").read_text()


def test_a_live_feed_keeps_the_topics_posts_and_gives_the_complaints(reader, offline, tmp_path):
    texts = ["Cold, bitter coffee again. Awful.", "Lovely matcha!", "Perfect latte, thank you", "About neither"]
    with Jetstream(2, start_us=int(time.time() - 60) * 10**6) as sky:
        for number, text in enumerate(texts * 20):
            sky.post(text, f"k{number}")
        offline.environment["MOODWIRE_URL"] = f"bluesky={sky.url}"

        def await_the_posts(name):
            if name == "push":
                wait_for(lambda: offline.json("status")["processed"] == 60)

        printed = reader.follow("live-feed.md", await_the_posts)
    assert "Wrote complaints.xlsx from 20 results" in printed
    assert texts[0] in (tmp_path / "today.html").read_text()


@pytest.mark.skipif(not shutil.which("curl"), reason="the guide uses curl")
def test_a_service_gets_labels_fills_a_database_and_erases(reader):
    printed = reader.follow("../service.md")
    assert '{"pushed":2' in printed
    assert "r-1|negative|kettle\nr-2|positive|kettle\n" in printed
    assert re.findall(r"ticket for (\S+):", printed) == ["r-1"]
    assert "left: r-2\n" in printed


def test_a_model_is_adapted_promoted_and_trained_for_another_language(reader, offline, tmp_path):
    things = "el servicio", "el vuelo", "el hotel", "el viaje", "el precio", "el asiento", "el café", "el trato"
    words = {"negative": ("horrible", "muy malo", "un desastre"), "positive": ("genial", "muy bueno", "un placer")}
    words["neutral"] = "el lunes", "el martes", "a las tres"
    rows = [f"{thing} fue {word},{label}" for label in words for word in words[label] for thing in things]
    (tmp_path / "opiniones.csv").write_text("\n".join(["text,label", *rows, ""]))
    assert "The new one is better than the old model" in reader.follow("your-own-model.md")
    assert (tmp_path / "changes.html").exists()
    assert offline.json("classify", "--model", "spanish.model", "la cena fue horrible")["label"] == "negative"
