"""Runs the benchmarks and prints a Markdown table for each group."""

import argparse
import compileall
import os
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

GROUPS = (
    "accuracy",
    "predict",
    "tradeoff",
    "texts",
    "languages",
    "training",
    "worker",
    "latency",
    "push",
    "commands",
    "formats",
    "reading",
    "features",
    "reports",
    "exploring",
    "api",
    "sink",
    "capacity",
    "scaling",
)


def figure(value: float | None, digits: int = 3) -> str:
    rounded = None if value is None else float(f"{value:.{digits}g}")
    return "" if rounded is None else f"{rounded:,.0f}" if rounded >= 1000 else f"{rounded:g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the corpora, laid out as in docs/benchmarks.md")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    given = parser.parse_args()
    if not (given.data / "labelled").is_dir():
        parser.error(f"{given.data} has no labelled/ folder. docs/benchmarks.md says what goes there.")
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", NLTK_DATA=str(given.data.resolve() / "nltk_data"))
    for package in ("moodwire", "models", "producer", "worker"):  # pip does this for an installed copy, and the peers
        compileall.compile_dir(Path(__file__).parent.parent / package, quiet=1)
    from benchmarks.harness import Bench

    with TemporaryDirectory() as scratch:
        bench = Bench(given.data.resolve(), Path(scratch), given.runs)
        for group in given.only:
            module = import_module(f"benchmarks.{group}")
            print(f"\n### {module.TITLE}\n\n| Job | moodwire | Peer | Peer's figure | Ratio |\n|---|--:|---|--:|--:|")
            for row in module.rows(bench):
                digits, ratio = (4, "") if group == "accuracy" else (3, f"{figure(row.ratio)}×" * bool(row.ratio))
                ours, theirs = figure(row.ours, digits), figure(row.theirs, digits)
                print(f"| {row.job} | {ours} {row.unit} | {row.peer} | {theirs} | {ratio} |", flush=True)


main()
