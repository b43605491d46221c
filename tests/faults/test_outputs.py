"""What a command writes must not destroy what it reads, change a value, or leave a mess."""

import csv
import json
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

import moodwire
from support.servers import KINDS

POSTS = "id,text,label\n" + "".join(
    f"{n},{text} {n},{label}\n" for n in range(20) for text, label in [("so good", "positive"), ("so bad", "negative")]
)
FORMULAS = ["=1+1", " =1+1", "\u00a0@SUM(A1)", "\n+A1", "＝1+1", "－2+3", "-1+1"]
HARMLESS = ["-0.12", "+5", "-1,5", "-3e-4", "-12%", "a=b", " so"]


@pytest.mark.parametrize(
    "command",
    [
        "replay posts.csv --model default --to-label 5 -o sheet.csv --report posts.csv",
        "replay posts.csv --model default --to-label 5 -o new.csv --report ./new.csv",
        "evaluate posts.csv --model mine.model --report mine.model",
        "evaluate posts.csv --report symbolic.csv",
        "run posts.csv -o hard.csv",
        "run folder -o folder/inner/more.csv",
        "train posts.csv --from mine.model -o mine.model",
        "train sample --extra posts.csv=0.5 -o posts.csv",
        "train posts.csv --teacher mine.model -o mine.model",
        "report sample --to-label 5 --except posts.csv -o posts.csv",
        "report sample --audit posts.csv -o link.html",
        "model get mine.model -o mine.model",
    ],
)
def test_no_output_may_be_an_input_or_another_output(offline, tmp_path, command):
    (tmp_path / "folder/inner").mkdir(parents=True)
    for name in ("posts.csv", "folder/inner/more.csv"):
        (tmp_path / name).write_text(POSTS)
    for name in ("symbolic.csv", "link.html"):
        (tmp_path / name).symlink_to("posts.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "posts.csv")
    moodwire.load().save(tmp_path / "mine.model")

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = contents()
    said = offline(*command.split(), code=2).stderr
    assert "also an input" in said or "its own file" in said
    assert contents() == before


def test_a_file_on_standard_input_is_an_input_too(offline, tmp_path):
    (tmp_path / "posts.csv").write_text(POSTS)
    with (tmp_path / "posts.csv").open() as posts:
        assert offline.start("run", "-", "-o", "posts.csv", stdin=posts).wait(60) == 2
    assert (tmp_path / "posts.csv").read_text() == POSTS


def test_csv_guards_formulas_keeps_numbers_and_reads_back(offline, tmp_path):
    cells = [*FORMULAS, *HARMLESS, "' =1", "'-0.12"]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"text": "good", "note": cell}) + "\n" for cell in cells))

    def written(*options):
        offline("run", "a.jsonl", "-o", "out.csv", *options)
        with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
            return [row["note"] for row in csv.DictReader(file)]

    assert written("--exact") == cells
    assert written()[:-2] == [*(f"'{cell}" for cell in FORMULAS), *HARMLESS]
    assert [post["note"] for post in offline.lines("classify", "--input", "out.csv", "--json")] == cells


def test_a_csv_file_of_the_first_release_reads_back_as_it_was_meant(offline, tmp_path):
    cells = {"'-0.12": "-0.12", "'=1": "=1", "''=1": "'=1", " =1": " =1", "' =1": "' =1", "'＝1": "'＝1"}
    rows = "".join(f"1,good,positive,0.9,0.8,abc,1-0,,{cell}\r\n" for cell in cells)
    (tmp_path / "old.csv").write_text(f"id,text,label,confidence,score,model,entry,reason,note\r\n{rows}")
    assert [post["note"] for post in offline.lines("classify", "--input", "old.csv", "--json")] == [*cells.values()]


def test_a_closed_terminal_leaves_no_partial_file(offline, tmp_path):
    def heed_hang_ups():  # the tests themselves may run under nohup
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    process = offline.start("run", "-", "-o", "out.csv", stdin=subprocess.PIPE, preexec_fn=heed_hang_ups)
    deadline = time.monotonic() + 120
    while not list(tmp_path.glob(".out.csv.*.partial")):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    for _ in range(2):
        process.send_signal(signal.SIGHUP)
    assert process.wait(60) != 0
    assert not list(tmp_path.glob("*out.csv*"))


@pytest.mark.parametrize("kind", list(KINDS)[:1])
@pytest.mark.parametrize("full", ["the disk of the output", "every disk"])
@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet"])
def test_a_full_disk_gives_one_message(cli, pipeline, tmp_path, full, name):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    pipeline.push(f"good post {number}" for number in range(2 if full == "every disk" else 2000))
    cli("worker", "--drain")
    if full != "every disk":
        if not Path("/dev/full").exists():
            pytest.skip("this system has no /dev/full")
        (tmp_path / name).symlink_to("/dev/full")
    process = cli.start("export", "-o", name, preexec_fn=limit_files if full == "every disk" else None)
    assert process.wait(120) == 1
    assert [line.partition(":")[0] for line in process.said().splitlines()] == ["Error"]
    assert "Free some space" in process.said()
    assert not list(tmp_path.glob("*.partial"))
