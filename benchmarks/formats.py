"""Reading each kind of source, beside the usual library's bare reading of the same file."""

import csv
import gzip
import json
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import RAW_TWEETS, Bench, Row, seconds
from moodwire.producer.options import SourceOptions
from moodwire.producer.sources import read_posts
from moodwire.producer.tally import Tally

TITLE = "Reading sources"
POSTS = 200_000


def by_line(path: Path) -> None:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        deque(map(json.loads, lines), 0)


def by_row(path: Path) -> None:
    with path.open(newline="", encoding="utf-8") as file:
        deque(csv.reader(file, delimiter="\t" if path.suffix == ".tsv" else ","), 0)


def rows(bench: Bench) -> Iterator[Row]:
    frame, folder = pd.DataFrame(bench.posts(POSTS)), bench.scratch
    frame.to_csv(folder / "a.csv", index=False)
    frame.to_json(folder / "a.jsonl", orient="records", lines=True)
    frame.to_json(folder / "a.json", orient="records")
    frame.to_parquet(folder / "a.parquet")
    frame[:30_000].to_excel(folder / "a.xlsx", index=False, engine="xlsxwriter")
    for name, copies in (("jetstream-v1.jsonl", 300), ("twarc2-flat.jsonl", 60), ("semeval-2016-dev.tsv", 40)):
        (folder / name).write_bytes((bench.data / "formats" / name).read_bytes() * copies)
    files: dict[str, tuple[Path, str, Callable[[Path], object]]] = {
        "CSV": (folder / "a.csv", "`csv.reader`", by_row),
        "SemEval": (folder / "semeval-2016-dev.tsv", "`csv.reader`", by_row),
        "JSON Lines": (folder / "a.jsonl", "`json.loads`", by_line),
        "a JSON array": (folder / "a.json", "`json.loads`", lambda path: json.loads(path.read_bytes())),
        "X v1.1, gzipped": (bench.data / RAW_TWEETS, "`gzip` and `json.loads`", by_line),
        "twarc2": (folder / "twarc2-flat.jsonl", "`json.loads`", by_line),
        "Jetstream, mostly other events": (folder / "jetstream-v1.jsonl", "`json.loads`", by_line),
        "Parquet": (folder / "a.parquet", "pandas, to lists", lambda path: pd.read_parquet(path).to_dict("list")),
        "xlsx": (folder / "a.xlsx", "pandas with calamine", lambda path: pd.read_excel(path, engine="calamine")),
    }
    for name, (path, peer, theirs) in files.items():
        count = sum(map(len, read_posts(str(path), SourceOptions(), Tally())))
        ours = bench.median(
            lambda path=path: seconds(lambda: deque(read_posts(str(path), SourceOptions(), Tally()), 0))
        )
        yield Row(
            name,
            count / ours,
            "posts/s",
            peer,
            count / bench.median(lambda p=path, read=theirs: seconds(lambda: read(p))),
        )
