"""What subjects, topics, repeats, deletes and nested JSON cost, on a small input and on a large one.

Each is set beside a peer, or beside the same job without the feature.
"""

import json
import re
from collections import Counter, deque
from collections.abc import Iterator
from functools import partial

import pandas as pd

import moodwire
from benchmarks.commands import csv_file
from benchmarks.harness import MOODWIRE, Bench, Row, execute, seconds
from benchmarks.worker import RESULTS, TWEETS, fill, ours, result_rate
from moodwire.producer.options import SourceOptions
from moodwire.producer.sources import read_posts
from moodwire.producer.tally import Tally
from moodwire.store.erasure.places import Places
from moodwire.store.store import Store
from moodwire.wire.deletions import Deletion

TITLE = "Features"
SIZES = (10_000, 1_000_000)
DELETES = 4000


def hundred_topics(bench: Bench) -> list[str]:
    """The commonest capitalised words, so that most posts mention one, as on a feed that tracks them."""
    names = Counter(word.lower() for text in bench.tweets for word in set(re.findall(r"(?<=\w )[A-Z][a-z]{4,}", text)))
    return [name for name, _ in names.most_common(100)]


def toward_rows(bench: Bench) -> Iterator[Row]:
    model, texts = moodwire.load(), [text for text in bench.tweets if "miliband" in text.lower()]
    toward = bench.rate(lambda texts: model.predict(texts, toward=["Miliband"] * len(texts)), texts)
    yield Row("`model.predict` toward a subject", toward, "posts/s", "the whole post", bench.rate(model.predict, texts))
    subjects = [max(text.split(), key=lambda word: (word.isalpha(), len(word))) for text in bench.tweets]
    each, whole = bench.rates(
        (lambda texts: model.predict(texts, toward=subjects[: len(texts)]), bench.tweets), (model.predict, bench.tweets)
    )
    yield Row("`model.predict` toward a different subject for each text", each, "posts/s", "the whole post", whole)
    for count in SIZES:
        command = [MOODWIRE, "classify", "--json", "--input", csv_file(bench, count)]
        aimed, whole = bench.in_turns(
            lambda command=command: execute(*command, "--toward", "Miliband").seconds,
            lambda command=command: execute(*command).seconds,
        )
        yield Row(f"`classify --toward`, {count:,} posts", aimed, "s", "without it", whole)


def topic_rows(bench: Bench) -> Iterator[Row]:
    topics = hundred_topics(bench)

    def worker_rate(tracked: list[str]) -> float:
        with bench.redis() as server:
            fill(bench, server, SIZES[-1], False)
            if tracked:
                execute(MOODWIRE, "track", "add", *tracked, "--redis", server.url)
            execute(*ours(server.url), "--drain")
            return result_rate(server, SIZES[-1])

    many, none = bench.in_turns(partial(worker_rate, topics), partial(worker_rate, []))
    yield Row("a worker that tracks 100 topics that most posts mention, packed", many, "posts/s", "no topics", none)
    search = re.compile(rf"\b(?:{'|'.join(topics)})\b", re.IGNORECASE).findall
    options = SourceOptions(track={name: (name,) for name in topics})
    for count in (SIZES[0], SIZES[-1] // 10):
        path = csv_file(bench, count)
        own, theirs = bench.in_turns(
            lambda path=path: seconds(lambda: deque(read_posts(str(path), options, Tally()), 0)),
            lambda path=path: seconds(lambda: pd.read_csv(path).text.map(search)),
        )
        job = f"reading {count:,} posts with `--track` of 100 topics"
        yield Row(job, count / own, "posts/s", "pandas and one regular expression", count / theirs)


def repeat_rows(bench: Bench) -> Iterator[Row]:
    def push_twice(count: int) -> tuple[float, float]:
        with bench.redis() as server, moodwire.Pipeline(server.url) as pipeline:
            posts = list(bench.posts(count))
            first = seconds(lambda: pipeline.push(posts))
            entries = server.client.xlen(TWEETS)
            second = seconds(lambda: pipeline.push(posts))
            assert server.client.xlen(TWEETS) == entries, "repeats were added"
            return count / first, count / second

    def set_rate(count: int) -> float:
        with bench.redis() as server:
            ids, client = [post["id"] for post in bench.posts(count)], server.client
            batches = [ids[at : at + 1000] for at in range(0, count, 1000)]
            return count / seconds(
                lambda: [(client.smismember("ids", one), client.sadd("ids", *one)) for one in batches]
            )

    for count in SIZES:
        theirs, peer = bench.median(partial(set_rate, count)), "a Redis set of the ids alone, with no posts sent"
        for number, kind in enumerate(("new posts", "repeats")):
            rate = bench.median(lambda count=count, number=number: push_twice(count)[number])
            yield Row(f"`Pipeline.push` of {count:,} {kind}", rate, "posts/s", peer, theirs)


def delete_rows(bench: Bench) -> Iterator[Row]:
    unknown = [Deletion(reason="deleted", id=f"never-pushed-{number}") for number in range(DELETES)]
    for count in SIZES:
        with bench.redis() as server:
            fill(bench, server, count, False)
            execute(*ours(server.url), "--drain")
            scan = seconds(lambda: [server.client.xrange(key) for key in (TWEETS, RESULTS)])
            forget = [MOODWIRE, "forget", "--dry-run", "--id", 10**17 + count // 2, "--redis", server.url]
            took = bench.median(lambda forget=forget: execute(*forget).seconds)
            yield Row(f"`forget` among {count:,} posts", took, "s", "fetching every entry, undecoded", scan)
            store = Store(server.url)
            erase = partial(Places(store, saves=True).find, unknown)
            yield Row(f"a feed's first deletes among {count:,} posts", seconds(erase), "s", "the same", scan)
            yield Row("its later ones", DELETES / bench.median(partial(seconds, erase)), "deletes/s")
            store.close()


def nested_rows(bench: Bench) -> Iterator[Row]:
    path = bench.scratch / "nested.jsonl"

    def normalised() -> None:
        with path.open() as lines:
            pd.json_normalize(list(map(json.loads, lines)))

    for count in (SIZES[0], SIZES[-1] // 10):
        records = (
            {"id": post["id"], "record": {"text": post["text"], "langs": ["en"]}, "user": {"name": "someone"}}
            for post in bench.posts(count)
        )
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        own, theirs = bench.in_turns(
            lambda: seconds(lambda: deque(read_posts(str(path), SourceOptions(), Tally()), 0)),
            lambda: seconds(normalised),
        )
        yield Row(
            f"reading {count:,} nested records", count / own, "posts/s", "`pandas.json_normalize`", count / theirs
        )


def rows(bench: Bench) -> Iterator[Row]:
    for group in (toward_rows, topic_rows, repeat_rows, delete_rows, nested_rows):
        yield from group(bench)
