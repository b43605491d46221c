"""Runs the benchmarks and prints a Markdown table for each group."""

import argparse
import os
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

GROUPS = ("predict", "training", "worker", "latency", "push")


def figure(value: float | None) -> str:
    return "" if value is None else f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the corpora, laid out as in docs/benchmarks.md")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    given = parser.parse_args()
    if not (given.data / "labelled").is_dir():
        parser.error(f"{given.data} has no labelled/ folder. docs/benchmarks.md says what goes there.")
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    from benchmarks.harness import Bench

    with TemporaryDirectory() as scratch:
        bench = Bench(given.data.resolve(), Path(scratch), given.runs)
        for group in given.only:
            module = import_module(f"benchmarks.{group}")
            print(f"\n### {module.TITLE}\n\n| Job | moodwire | Peer | Peer's figure | Ratio |\n|---|--:|---|--:|--:|")
            for row in module.rows(bench):
                ratio = f"{figure(row.ratio)}×" if row.ratio else ""
                print(
                    f"| {row.job} | {figure(row.ours)} {row.unit} | {row.peer} | {figure(row.theirs)} | {ratio} |",
                    flush=True,
                )


main()
