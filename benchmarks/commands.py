"""Whole commands, from start to exit."""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MOODWIRE, Bench, Row, execute, peer

TITLE = "Commands"
TEXTBLOB = "from textblob import TextBlob; print(TextBlob('loving this').sentiment)"


def csv_file(bench: Bench, count: int) -> Path:
    path = bench.scratch / f"posts-{count}.csv"
    if not path.exists():
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("id", "text"), *(post.values() for post in bench.posts(count))])
    return path


def rows(bench: Bench) -> Iterator[Row]:
    def timed(*command: object, runs: int = 1) -> float:
        return min(bench.median(lambda: execute(*command).seconds) for _ in range(runs))

    click = timed(sys.executable, "-c", "import click", runs=3)
    yield Row("`--help`", timed(MOODWIRE, "--help", runs=3), "s", "`import click`", click)
    yield Row(
        "`classify`, one text",
        timed(MOODWIRE, "classify", "loving this"),
        "s",
        "TextBlob",
        timed(sys.executable, "-c", TEXTBLOB),
    )
    output = bench.scratch / "out.csv"
    for count in (1000, 1_000_000):
        source = csv_file(bench, count)
        ours, theirs = bench.in_turns(
            lambda source=source: execute(MOODWIRE, "run", source, "-o", output).seconds,
            lambda source=source: execute(*peer("script", source, output)).seconds,
        )
        yield Row(f"`run`, {count:,} posts, CSV to CSV", ours, "s", "pandas and VADER", theirs)
    yield Row(
        "`classify --json`, the million",
        timed(MOODWIRE, "classify", "--json", "--input", source),
        "s",
        "pandas and VADER",
        theirs,
    )
    for name, arguments in (("run", ["run", "-o", output]), ("classify", ["classify", "--json", "--input"])):
        tenth, whole = (
            execute(MOODWIRE, *arguments, csv_file(bench, count)).megabytes for count in (100_000, 1_000_000)
        )
        yield Row(f"`{name}`, the million, peak memory", whole, "MB", "a tenth of the posts", tenth)
