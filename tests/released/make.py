"""Stores one of everything with a released moodwire, as the fixtures that every later release must open.

Run it once for each release, in that release's environment:

    PYTHONPATH=tests python tests/released/make.py tests/released/VERSION

Every window is a hundred years, so that nothing has expired when the tests run.
"""

import csv
import json
import shutil
import sys
import tarfile
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from released.questions import TOPICS, answers_on_file, answers_on_pipeline

import moodwire
from support.commands import Commands
from support.databases import PostgresProcess, SqliteFile
from support.feeds import TOKEN, Jetstream, Mastodon, X
from support.pages import open_page
from support.servers import RedisProcess, wait_for

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"
FOREVER = "36500d"
MODELS = {
    "nb-lr": ["--algorithm", "nb-lr", "--limit", 40],
    "network": ["--algorithm", "network", "--limit", 120, "--epochs", 12],
    "adapted": ["--from", "network.model", "--limit", 160],
}
"""A model is most of a release's bytes, so the kinds that are still stored as 0.1.0 stored them are not made again."""
LOOSE = ["posts.csv", "lines.txt", "mentions.csv", "half.csv", "sheet.csv", "recording.jsonl.gz"]
ARCHIVED = ["redis.rdb", "sink.db", "sink.sql", "data/moodwire/unsent", "expected.json"]
TEXTS = [
    "Loving this coffee 😍",
    "late again, and the app is not great",
    "no complaints!! #BestDayEver",
    "The meeting moved to 3pm https://example.com/a @someone",
    "sooooo baaad &lt;/3",
    "el vuelo de hoy fue muy malo y no quiero volver",
    "",
]


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def create(cli, name, *options):
    """Makes a pipeline, and the one that the following commands use."""
    cli.environment["MOODWIRE_PIPELINE"] = name
    cli("init", "--window", FOREVER, "--results-window", FOREVER, *options)


def store_models(cli):
    said = {}
    for name, options in MODELS.items():
        cli("train", "sample", "--holdout", 0, *options, "-o", f"{name}.model")
        said[name] = cli.lines("classify", "--json", "--model", f"{name}.model", *TEXTS)
    return said


def write_posts(cli):
    """Two dated files: one whose ids are its own, and one with none."""
    posts = cli.lines("classify", "--input", "sample", "--limit", 70, "--json")
    rows = [
        {"id": 10**17 + row, "text": post["text"], "created_at": f"2026-03-01T{row // 4:02}:30:00Z"}
        | {"topics": post.get("topics"), "label": post["truth"]}
        for row, post in enumerate(posts[:40])
    ]
    write_csv(cli.folder / "posts.csv", rows)
    (cli.folder / "lines.txt").write_text("".join(post["text"] + "\n" for post in posts[40:]))


def store_main(server, cli):
    create(cli, "main")
    cli("push", "posts.csv")
    cli("worker", "--drain")
    cli("push", "lines.txt", "--plain")
    with Jetstream(2, 20) as sky:
        cli("push", "bluesky", "--url", sky.url, "--limit", 10, "--track", "coffee")
    server.client.xadd(TWEETS, {"id": "broken", "text": b"\xff"})
    cli("worker", "--drain")
    cli("model", "promote", "network.model")
    cli("model", "promote", "adapted.model")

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

    cli("record", "-o", "recording.jsonl.gz")
    cli("export", "--partial", "--to-label", 12, "-o", "sheet.csv")
    status = cli.json("status")
    kept = {name: status[name] for name in ("processed", "labels", "dead", "pending", "unread", "live_model")}
    stored = {
        "status": kept,
        "results": cli.lines("export", "--partial"),
        "counts": cli.lines("export", "--partial", "--counts", "1d"),
    }
    stored["models"] = [model["id"] for model in cli.json("model", "list")]
    return stored


def fill_sheet(cli):
    """Each post gets the label that the model gave it."""
    with (cli.folder / "sheet.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    said = cli.lines("classify", "--json", *(row["text"] for row in rows))
    write_csv(cli.folder / "sheet.csv", [row | {"label": one["label"]} for row, one in zip(rows, said, strict=True)])


def write_mentions(cli):
    """Nine days of posts, with true labels, retweets, posts on two topics, and one in another language."""
    posts = [(post["text"], post["truth"]) for post in cli.lines("classify", "--input", "sample", "--json")][100:300]
    posts += [(f"RT @user3: {posts[3][0]}", posts[3][1])] * 12
    posts += [("Skylumo was great but Tapnoodle is awful", "")] * 3 + [("Сегодня было очень холодно и сыро", "")]
    rows = [
        {"id": 2 * 10**17 + row, "text": text, "created_at": f"2026-03-{1 + row % 9:02}T{row // 9:02}:15:00Z"}
        | {"author": f"user{row % 40}", "channel": ("x", "x", "bluesky", "mail")[row % 4], "label": truth}
        for row, (text, truth) in enumerate(posts)
    ]
    write_csv(cli.folder / "mentions.csv", rows)


def store_brands(cli):
    """Topics, fingerprints and the dashboard's labels, on two partitions, with what each view of them answers."""
    create(cli, "brands", "--partitions", 2)
    cli("track", "add", *TOPICS)
    cli("push", "mentions.csv", "--limit", 60, "--plain")
    cli("push", "mentions.csv")
    cli("worker", "--drain", "--model", "network.model")
    page = open_page(cli)
    stored = {"on_file": answers_on_file(cli), "on_pipeline": answers_on_pipeline(cli, page)}
    stored["topics"] = cli.json("track", "list")

    given = {}
    for _ in range(2):
        drawn = wait_for(lambda: (found := page.get("/api/sample?range=all").json())["progress"] == 1 and found)
        for post in drawn["posts"]:
            given[post["key"]] = label = (
                "negative" if len(given) % 5 == 0 else post["label"].replace("unknown", "neutral")
            )
            page.post(
                "/api/labels", json={"post": post["ref"], "label": label, "draw": drawn["draw"]}
            ).raise_for_status()
    chosen = next(
        post for post in page.get("/api/posts?range=all&count=100").json()["posts"] if post["key"] not in given
    )
    page.post("/api/labels", json={"post": chosen["ref"], "label": "positive"}).raise_for_status()
    stored["labels"] = given | {chosen["key"]: "positive"}
    selected = wait_for(lambda: (found := page.get("/api/selection?range=all").json())["progress"] == 1 and found)
    stored["audit"] = {name: selected["findings"][name] for name in ("random_labels", "audited")}
    end(cli.started[-1])
    return stored


def end(process):
    process.terminate()
    process.wait(60)


def store_half_pushed(cli):
    """A producer is killed part of the way through a file whose posts have neither ids nor dates."""
    create(cli, "half", "--partitions", 2)
    write_csv(cli.folder / "half.csv", [{"text": f"note number {row}", "shop": "north"} for row in range(200)])
    producer = cli.start("push", "half.csv", "--rate", 20)
    with moodwire.Pipeline(cli.environment["MOODWIRE_REDIS"], "half") as pipeline:
        wait_for(lambda: pipeline.status()["unread"] >= 30)
        producer.kill()
        producer.wait()
        return pipeline.status()["unread"]


def store_erasures(cli):
    """Two sinks have applied the first erasures. The later ones, and one more result, wait for them."""
    create(cli, "erased")
    sqlite = SqliteFile(cli.folder / "sink.db")
    with PostgresProcess() as postgres, Jetstream(2, 6) as sky:
        cli("push", "mentions.csv", "--limit", 20, "--plain")
        cli("push", "mentions.csv", "--limit", 80)
        cli("push", "bluesky", "--url", sky.url, "--limit", 6)
        cli("worker", "--drain", "--model", "network.model")
        cli("forget", "--author", "@User5")
        for database in (sqlite, postgres):
            cli("sink", database.url, "--drain")
        cli("forget", "--id", 2 * 10**17 + 30, "--author", "user7")
        sky.delete("k2")
        sky.post("bad coffee 3", "k3", operation="update")
        feed = cli.start("push", "bluesky", "--url", sky.url)
        wait_for(lambda: cli.json("status")["unread"])
        cli("worker", "--drain", "--model", "network.model")
        wait_for(lambda: not {"good coffee 2", "good coffee 3"} & {row["text"] for row in cli.lines("export")})
        end(feed)
        (cli.folder / "sink.sql").write_text(postgres.dump())
    return cli.lines("export")


def store_alert(cli):
    create(cli, "alerted")
    now = time.time()
    past = [{"text": "awful" if at % 8 == 0 else "great", "moodwire_time": now - 3000 + 20 * at} for at in range(120)]
    turn = [{"text": f"awful and broken, stuck at the baggage belt {at}", "author": "ann"} for at in range(40)]
    with moodwire.Pipeline(cli.environment["MOODWIRE_REDIS"], "alerted") as pipeline:
        pipeline.push([post | {"topics": "acme"} for post in past + turn])
    cli("worker", "--drain")
    page = open_page(cli)
    [alert] = wait_for(lambda: [one for one in page.get("/api/overview").json()["alerts"] if one["kind"] == "mood"])
    end(cli.started[-1])
    return alert


def store_feeds(server, cli):
    """X has billed 5 posts. Mastodon was stopped while Redis was down, which leaves the dump as it is here."""
    create(cli, "feeds")
    cli.environment |= {"MOODWIRE_X_TOKEN": TOKEN, "MOODWIRE_MASTODON_TOKEN": TOKEN}
    with X() as x, Mastodon() as mastodon:
        feed = cli.start("push", "x", "--url", x.url, "--track", "acme", "--limit", 5)
        wait_for(x.streams)
        for number in range(5):
            x.post(number, f"acme {number}")
        assert feed.wait(60) == 0
        feed = cli.start("push", "mastodon", "--url", mastodon.url)
        wait_for(mastodon.streams)
        server.client.config_set("rdbcompression", "no")  # so that the archive sees the registry's models as repeats
        server.client.save()
        server.kill()
        for number in range(100, 104):
            mastodon.post(number, f"unsent {number}")
        mastodon.send("delete", "101")
        wait_for(lambda: "Waiting" in feed.said())
        time.sleep(1)
        end(feed)
    shutil.copy(server.folder / "dump.rdb", cli.folder / "redis.rdb")


def main(out):
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    with (
        TemporaryDirectory() as scratch,
        # Every later server loads this one's dump. With a port, a file of unsent posts would be named for it.
        RedisProcess(Path(scratch), "--unixsocket", f"{scratch}/socket", kind="redis-7.0") as server,
        Commands(Path(scratch), f"unix://{scratch}/socket") as cli,
    ):
        expected = {"classified": store_models(cli)}
        write_posts(cli)
        write_mentions(cli)
        expected |= store_main(server, cli)
        fill_sheet(cli)
        expected["brands"] = store_brands(cli)
        expected["half"] = store_half_pushed(cli)
        expected["erased"] = store_erasures(cli)
        expected["alert"] = store_alert(cli)
        store_feeds(server, cli)
        (cli.folder / "expected.json").write_text(json.dumps(expected))
        for name in LOOSE:
            shutil.copy(cli.folder / name, out)
        with tarfile.open(out / "stored.tar.xz", "w:xz", preset=9) as archive:
            for name in (*(f"{name}.model" for name in MODELS), *ARCHIVED):
                archive.add(cli.folder / name, name)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
