"""Runs the docs' `sh` and `python` examples against `moodwire up`. Those marked `text` need more than a test has."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from moodwire.cli.main import cli as moodwire_cli
from support.servers import program, wait_for

ROOT = Path(__file__).resolve().parents[2]
PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in PATHS}
REFERENCES = [page for page in PAGES if not re.search("guides|service", page)]  # test_guides.py follows those


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


def commands(page, language):
    lines = (line for block in blocks(page, language) for line in block.replace("\\\n", "").splitlines())
    found = (re.match(r"(?:moodwire|python3 start\.py) (?!test|bench|is up)([^|]*)", line) for line in lines)
    return [shlex.split(command[1], comments=True) for command in found if command]


@pytest.mark.parametrize("page", [page for page in REFERENCES if commands(page, "sh") or blocks(page, "python")])
def test_a_pages_examples_run(offline, page):
    (offline.folder / "examples").symlink_to(ROOT / "examples")
    up = offline.start("up", "--port", 0)
    wait_for(lambda: "Dashboard" in up.said())
    offline("push", "sample")
    wait_for(lambda: offline.json("status")["processed"])
    for arguments in commands(page, "sh"):
        if arguments[0] != "up":  # that one runs already, and must not reach a real feed
            offline(*arguments)
    code = "\n".join(blocks(page, "python"))
    subprocess.run([sys.executable, "-c", code], env=offline.environment, cwd=offline.folder, check=True)


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_link_on_a_page_exists(page):
    for name, *arguments in commands(page, "(?:sh|text)"):
        command = moodwire_cli.commands.get(name) or moodwire_cli.get_command(None, name)
        command = command.commands[arguments[0]] if hasattr(command, "commands") else command
        assert {word for word in arguments if word.startswith("--")} <= {
            name for option in command.params for name in option.opts + option.secondary_opts
        }
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = ((ROOT / page).parent / target).resolve() if target else ROOT / page
        assert path.exists()
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text() if anchor else "")
        assert not anchor or anchor in {
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        }


def test_a_client_written_from_the_format_page_alone_can_produce_and_consume(server, cli):
    cli.start("worker")
    client = [sys.executable, ROOT / "tests/support/foreign_client.py", server.url]
    printed = subprocess.check_output([*client, "great", "awful", ""], text=True).split()
    expected = cli.lines("classify", "--json", "great", "awful", "")
    assert printed == [str(part) for one in expected for part in (one["label"], one["probabilities"]["positive"])]
    add = shlex.split(blocks("docs/formats.md", "sh")[0])[1:]
    redis_cli = [program().with_name("redis-cli"), "-p", str(server.port)]
    subprocess.run([*redis_cli, *add], check=True, capture_output=True)
    wait_for(
        lambda: (
            b"loving this\nlabel\npositive"
            in subprocess.check_output([*redis_cli, "XRANGE", "moodwire:{main}:results", "-", "+"])
        )
    )


def test_the_format_pages_reader_takes_both_forms(server, cli, pipeline):
    pipeline.push(["great", "awful"])
    pipeline.push(["lovely"], plain=True)
    cli("worker", "--drain")
    printed = subprocess.check_output([sys.executable, "-c", blocks("docs/formats.md", "py")[0], server.url], text=True)
    assert printed.splitlines() == [f"{one.key} {one.label} {one.text}" for one in pipeline.results()]


def test_the_shell_completes_commands_and_options(offline):
    for words, expected in (("moodwire repl", "replay"), ("moodwire train --al", "--algorithm")):
        offline.environment |= {
            "_MOODWIRE_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        assert offline().stdout.split() == [f"plain,{expected}"]
