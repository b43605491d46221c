"""Stores one of everything with a released moodwire, as the fixtures that every later release must open.

Run it once for each release, in that release's environment:

    PYTHONPATH=tests python tests/released/make.py tests/released/VERSION
"""

import csv
import gzip
import json
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from support.commands import Commands
from support.feeds import Jetstream
from support.servers import RedisProcess

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"
FOREVER = "36500d"
MODELS = {
    "nb": ["--algorithm", "nb"],
    "nb-lr": ["--algorithm", "nb-lr"],
    "knn": ["--algorithm", "knn", "--keep-text"],
    "classic-nb": ["--recipe", "classic-nb"],
    "classic-knn": ["--recipe", "classic-knn", "--k", 3],
}
TEXTS = [
    "Loving this coffee 😍",
    "late again, and the app is not great",
    "no complaints!! #BestDayEver",
    "The meeting moved to 3pm https://example.com/a @someone",
    "sooooo baaad &lt;/3",
    "el vuelo de hoy fue muy malo y no quiero volver",
    "",
]


def store_models(cli, out):
    said = {"default": cli.lines("classify", "--json", *TEXTS)}
    for name, options in MODELS.items():
        cli("train", "sample", "--limit", 120, "--holdout", 0, *options, "-o", f"{name}.model")
        said[name] = cli.lines("classify", "--json", "--model", f"{name}.model", *TEXTS)
        (out / f"{name}.model.gz").write_bytes(gzip.compress((cli.folder / f"{name}.model").read_bytes(), mtime=0))
    return said


def write_posts(cli, out):
    """Two dated files: one whose ids are its own, and one with none."""
    posts = cli.lines("classify", "--input", "sample", "--limit", 70, "--json")
    rows = [
        {"id": 10**17 + row, "text": post["text"], "created_at": f"2026-03-01T{row // 4:02}:30:00Z"}
        | {"topics": post.get("topics"), "label": post["truth"]}
        for row, post in enumerate(posts[:40])
    ]
    with (out / "posts.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    (out / "lines.txt").write_text("".join(post["text"] + "\n" for post in posts[40:]))


def store_redis(server, cli, out):
    cli("init", "--window", FOREVER, "--results-window", FOREVER)
    cli("push", out / "posts.csv")
    cli("push", out / "lines.txt", "--plain")
    with Jetstream(2, 20) as sky:
        cli("push", "bluesky", "--url", sky.url, "--limit", 10, "--track", "coffee")
    server.client.xadd(TWEETS, {"id": "broken", "text": b"\xff"})
    cli("worker", "--drain")
    cli("model", "promote", "nb.model")
    cli("model", "promote", "nb-lr.model")

    # The reader has acknowledged the packed entry of posts.csv, and holds five more results.
    server.client.xgroup_create(RESULTS, "billing", "0")
    [(entry, fields)] = server.client.xreadgroup("billing", "reader", {RESULTS: ">"}, count=1)[0][1]
    assert list(fields) == [b"packed"]
    server.client.xack(RESULTS, "billing", entry)
    server.client.xreadgroup("billing", "reader", {RESULTS: ">"}, count=5)

    # A worker has died holding a packed entry and a plain one. One more of each is unread.
    for state in ("pending", "unread"):
        cli("push", "-", stdin=f"{state} and packed, good\n{state} and packed, bad\n")
        cli("push", "-", "--plain", stdin=f"{state} and plain\n")
    server.client.xreadgroup("workers", "gone", {TWEETS: ">"}, count=2)

    cli("record", "-o", out / "recording.jsonl.gz")
    cli("export", "--to-label", 12, "-o", "sheet.csv")
    status = cli.json("status")
    kept = {name: status[name] for name in ("processed", "labels", "dead", "pending", "unread", "live_model")}
    stored = {"status": kept, "results": cli.lines("export"), "counts": cli.lines("export", "--counts", "1d")}
    stored["models"] = [model["id"] for model in cli.json("model", "list")]
    server.client.save()
    (out / "redis.rdb.gz").write_bytes(gzip.compress((server.folder / "dump.rdb").read_bytes(), mtime=0))
    return stored


def fill_sheet(cli, out):
    """Each post gets the label that the model gave it."""
    with (cli.folder / "sheet.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    with (out / "sheet.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"label": row["moodwire_said"]} for row in rows)


def main(out):
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    with (
        TemporaryDirectory() as scratch,
        RedisProcess(Path(scratch), kind="redis-7.0") as server,  # every later server loads its dump
        Commands(Path(scratch), server.url) as cli,
    ):
        expected = {"classified": store_models(cli, out)}
        write_posts(cli, out)
        expected |= store_redis(server, cli, out)
        fill_sheet(cli, out)
    (out / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
