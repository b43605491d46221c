"""Whatever a refusal advises must work. Each test takes the option from the message itself, and runs again with it."""

import io
import json
import re
import zipfile
from dataclasses import replace

import click
import pytest
import xlsxwriter
from click.testing import CliRunner

from moodwire.cli.sources import file_options
from moodwire.errors import MoodwireError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions

GOOD, BAD = "The kettle is wonderful and I love it", "The lid broke and I am furious"
OTHER, MORE = "Makes tea for the whole family", "Holds a litre and a half"


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def read(path, arguments, **needs):
    """The file's texts, read with these command-line arguments."""
    texts = []

    @click.command()
    @file_options
    def command(options):
        texts.extend(text for posts in Inputs([str(path)], replace(options, **needs)) for text in posts.texts)

    CliRunner().invoke(command, arguments, catch_exceptions=False)
    return texts


TWO_COLUMNS = f"n,said,about\n1,{GOOD},{OTHER}\n2,{BAD},{MORE}\n"
OPTION = r"(--[a-z-]+) "
REFUSALS = {
    "cp1252": ("a.csv", f"text,city\n{GOOD},Köln\n{BAD},Århus\n".encode("cp1252"), {}, f"as in {OPTION}(cp1252)"),
    "utf-16 with no mark": ("a.csv", f"text\n{GOOD}\n{BAD}\n".encode("utf-16-le"), {}, f"or {OPTION}(utf-16\\S*)\\."),
    "damaged utf-8": (
        "a.csv",
        f"text,n\n{GOOD},@\n{BAD},2\n".encode().replace(b"@", b"\xf0"),
        {},
        f"give {OPTION}(utf-8)",
    ),
    "two texts": ("a.csv", TWO_COLUMNS, {}, "columns: '(\\w+)'.* with (--text-column)"),
    "two texts in a zip": (
        "a.zip",
        zipped({"a.csv": TWO_COLUMNS, "users.json": '[{"id": 1}]'}),
        {},
        "columns: '(\\w+)'.* with (--text-column)",
    ),
    "two texts with no header": (
        "a.csv",
        TWO_COLUMNS.partition("\n")[2],
        {},
        "columns: '(\\w+)'.* with (--text-column)",
    ),
    "two nested texts": (
        "a.json",
        json.dumps({"page": [{"a": {"said": one}, "b": {"said": two}} for one, two in ((GOOD, OTHER), (BAD, MORE))]}),
        {},
        "columns: '([\\w.]+)'.* with (--text-column)",
    ),
    "two lists": (
        "a.json",
        json.dumps({"asked": [{"body": GOOD}, {"body": BAD}], "answered": [{"body": OTHER}]}),
        {},
        f"as in {OPTION}(\\S+)\\.$",
    ),
    "objects": (
        "a.jsonl",
        "".join(f'{{"post": {{"n": {len(one)}, "said": "{one}"}}}}\n' for one in (GOOD, BAD)),
        {"wrong": ["--text-column", "post"]},
        "'(post.said)'.* with (--text-column)",
    ),
    "lines": ("a.csv", f"{GOOD}\n{BAD}\n", {"wrong": ["--text-column", "text"]}, f"give {OPTION}(text)"),
    "no header": (
        "a.csv",
        f"1,{GOOD}\n2,{BAD}\n",
        {"wrong": ["--text-column", "text"]},
        "with (--text-column).* as in (\\w+)",
    ),
    "date order": (
        "a.csv",
        f"text,date\n{GOOD},01/03/2026\n{BAD},02/03/2026\n",
        {"needs_dates": True},
        f"{OPTION}(dmy)",
    ),
    "date order in a chat": (
        "a.txt",
        f"1/3/26, 09:30 - a: {GOOD}\n2/3/26, 09:30 - b: {BAD}\n",
        {"needs_dates": True},
        f"{OPTION}(dmy)",
    ),
    "numbers": ("a.csv", f"text,label\n{GOOD},4\n{BAD},0\n", {"labelled": True}, f"as in {OPTION}(\\S+)"),
    "two labels": (
        "a.csv",
        f"text,label,sentiment\n{GOOD},a,b\n{BAD},a,b\n",
        {"labelled": True},
        "any of '(\\w+)'.* with (--label-column)",
    ),
    "no label": (
        "a.csv",
        f"text,verdict\n{GOOD},a\n{BAD},b\n",
        {"labelled": True},
        "'(verdict)'.* with (--label-column)",
    ),
    "sheet": (
        "a.xlsx",
        workbook(May=[["text"], [GOOD], [BAD]]),
        {"wrong": ["--sheet", "June"]},
        f"{OPTION}one of '(\\w+)'",
    ),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_the_option_that_a_refusal_advises_reads_the_file(tmp_path, kind):
    name, content, given, advice = REFUSALS[kind]
    (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    needs = {name: value for name, value in given.items() if name != "wrong"}
    with pytest.raises(MoodwireError) as refusal:
        read(path, given.get("wrong", []), **needs)
    advised = sorted(re.search(advice, str(refusal.value)).groups(), key=lambda word: not word.startswith("--"))
    assert read(path, advised, **needs) == [GOOD, BAD]


def test_a_sheet_or_file_that_was_passed_over_is_read_when_it_is_named(tmp_path):
    (book := tmp_path / "a.xlsx").write_bytes(workbook(Posts=[["text"], [OTHER]], Loose=[[GOOD], [BAD]]))
    assert (read(book, []), read(book, ["--sheet", "Loose"])) == ([OTHER], [GOOD, BAD])
    (loose := tmp_path / "loose.csv").write_text(f"{GOOD}\n{BAD}\n")
    assert (read(tmp_path, []), read(loose, [])) == ([OTHER], [GOOD, BAD])


def test_a_cell_outside_a_sheets_header_is_read_once_its_column_has_a_name(tmp_path):
    rows, path = [[1, GOOD], [2, BAD, "call back"]], tmp_path / "a.xlsx"
    path.write_bytes(workbook(Posts=[["n", "text"], *rows]))
    inputs = Inputs([str(path)], SourceOptions())
    assert len(list(inputs)) == 1 and "name each column" in inputs.account()[-1]
    path.write_bytes(workbook(Posts=[["n", "text", "note"], *rows]))
    assert read(path, []) == [GOOD, BAD]
