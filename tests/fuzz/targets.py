"""What is fuzzed. Each target takes any bytes, and may raise only moodwire's own errors. Its seeds are sound inputs."""

import csv
import gzip
import io
import json
import random
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import msgspec
import numpy as np

from moodwire.errors import MoodwireError
from moodwire.models import file, layout
from moodwire.posts import Posts
from moodwire.producer.feeds.feed import Frame
from moodwire.producer.feeds.mastodon import Mastodon
from moodwire.producer.options import SourceOptions
from moodwire.producer.sources import read_posts
from moodwire.producer.tally import Tally
from moodwire.wire import entries, packed
from moodwire.wire.payloads.mastodon import Events

TESTS = Path(__file__).parents[1]
SCRATCH = TemporaryDirectory()
CASES = sorted((TESTS / "unit/producer/files/cases").iterdir())
TEXTS = ["Not loving @acme's #NewKettle :( https://example.com/a?b=1", "a@b.example &amp;lt; ＳＯ 良い 👩‍💻 <3 -_-", ""]
PIECES = [
    *"aZ0 \n#@&;:=.,'’/\\-_^<>3()[]!?*|éİßﬃﷺ㍿良😀\u200d\u0301\ufe0f\U000e0041\U0010ffff",
    *["not ", "good", "'s", "http", "://", "www.", ".com", "&amp;", "&#", "&#x1F600;", "&#65018;", "a" * 300],
]
KEYS = [
    *[
        "text",
        "full_text",
        "body",
        "title",
        "message",
        "id",
        "id_str",
        "label",
        "label_text",
        "truth",
        "author",
        "user",
    ],
    *[
        "date",
        "time",
        "tz",
        "created_at",
        "data",
        "items",
        "meta",
        "reason",
        "retweeted_status",
        "lang",
        "url",
        "topics",
    ],
    *["type", "actor", "object", "content", "repost", "moodwire_time", "moodwire_numbered", "a.b", "0", "1", "", "."],
]
DATE_PIECES = [
    *" /-.,T:²٣",
    "2026-03-01",
    "1/3/26",
    "09:30",
    "24:00",
    "PM",
    "Mar",
    "GMT+2",
    "-19:59",
    "Asia/Tokyo",
    "9999",
    "46082",
]
STATUS = b'{"id":"1","content":"<p>a &amp; b</p>","account":{"acct":"a"},"created_at":"2026-03-01T09:30:00Z"}'
ODD_VALUES = [0, 1, -1, 255, 2**31, 2**63, 0.0, -1.0, 1e38, float("nan"), "", "<u8", "|u1", None, True, [], {}]


class Target(NamedTuple):
    run: Callable[[bytes], None]
    seeds: Callable[[], list[bytes]]


def read(data):
    """The first byte chooses the file's name and the options."""
    choice = data[0] if data else 0
    options = SourceOptions(needs_dates=bool(choice & 4), labelled=choice & 24 == 24)
    path = Path(SCRATCH.name, ["a", "a.csv", "a.json", "a.tsv"][choice & 3])
    path.write_bytes(data[1:])
    for posts in read_posts(str(path), options, Tally()):
        assert {len(column) for column in posts.columns.values()} == {len(posts)}
        assert all(isinstance(cell, str) for cell in posts.texts + posts.columns["id"])
        packed.pack_posts(posts)


def file_seeds():
    written = [b"1\tpositive\tgood\n2\tneutral\tso so\n", b'["a", {"text": "b"}]', b"text,date\na,1/3/26 9:30 PM EST\n"]
    return [b"\4" + content for content in [*written, *(path.read_bytes() for path in CASES)]]


def read_records(data):
    """Changed bytes seldom leave JSON or CSV sound, so these choose records with usual keys and odd values."""
    chance = random.Random(data)
    keys = chance.sample(KEYS, chance.randint(1, 8))
    records = [
        {key: value(chance, keys, 3) for key in keys if chance.random() < 0.9} for _ in range(chance.randint(1, 4))
    ]
    lines = [json.dumps(record).encode() for record in records]
    csv.writer(table := io.StringIO()).writerows([keys, *([record.get(key) for key in keys] for record in records)])
    decode(lines[0])
    for content in (b"\n".join(lines), table.getvalue().encode(errors="replace")):
        survive(read, data[:1].ljust(1) + content)


def value(chance, keys, depth):
    kind = chance.random()
    if depth and kind < 0.3:
        return {key: value(chance, keys, depth - 1) for key in chance.choices(keys, k=3)}
    if depth and kind < 0.4:
        return [value(chance, keys, depth - 1) for _ in range(chance.randint(1, 2))]
    if kind < 0.6:
        return "".join(chance.choices(DATE_PIECES, k=chance.randint(1, 6)))
    return chance.choice([*TEXTS, *TEXTS, *ODD_VALUES, "[deleted]", "Create", "pos", "\ud83d"])


def listen(data):
    """Server-sent events, as a saved stream and as a feed reads them."""
    events = Events()
    for line in data.splitlines():
        if (found := events.data_in(line)) is not None:
            survive(feed().read, Frame(found, events.name))
    read(b"\0event: update\n" + data)


@cache
def feed():
    """It never connects."""
    return Mastodon(SourceOptions(urls={"": "http://127.0.0.1:1"}, tokens={"mastodon": "a"}), Tally())


def decode(data):
    """As a packed result, a packed input, a payload and a date."""
    survive(packed.unpack_results, data)
    for fields in ([packed.FIELD, data], [b"json", data], [b"text", b"a", b"created_at", data]):
        try:
            parts = entries.decode([(b"1-0", fields)]).parts
        except MoodwireError as error:
            raise AssertionError("An entry that cannot be read should become a dead letter.") from error
        for part in parts:
            assert all(isinstance(text, str) for text in part.posts.texts)
            packed.pack_posts(part.posts)


def entry_seeds():
    posts = Posts(
        {"text": TEXTS, "id": ["1", None, "3"], "created_at": ["1 Mar 2026 9:30 GMT+2"] * 3, "n": [1, 0.5, True]}
    )
    result = packed.pack_results("1-0", posts.columns, file.shipped().predict(TEXTS))
    lines = [path.read_bytes().splitlines()[0] for path in CASES if path.suffix in (".jsonl", ".ndjson")]
    return [packed.pack_posts(posts), result, STATUS, b"Sun Mar 01 09:30:00 +0000 2026", *lines]


@cache
def model_files():
    released = [gzip.decompress(path.read_bytes()) for path in sorted(TESTS.glob("released/*/*.model.gz"))]
    return [*released, file.shipped().to_bytes()]


def load(data):
    """Random bytes fail the checksum, so they also choose a few changes to a sound model, which is sealed again."""
    survive(file.from_bytes, b"\x84" + layout.SIGNATURE + data)
    chance = random.Random(data)
    content = msgspec.msgpack.decode(file.unseal(chance.choice(model_files()), "seed"))
    for _ in range(chance.randint(1, 2)):
        change(content, chance)
    model = file.from_bytes(layout.seal(content, layout.VERSION))
    model.predict(TEXTS)
    model.explain(TEXTS)
    model.describe()


def change(tree, chance):
    key = chance.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    value = tree[key]
    if isinstance(value, dict | list) and value and chance.random() < 0.95:
        change(value, chance)
    elif isinstance(value, bytes) and value:
        at = chance.randrange(len(value))
        tree[key] = value[:at] + bytes([chance.choice([0, 1, 127, 128, 255])]) + value[at + 1 :]
    else:
        tree[key] = chance.choice(ODD_VALUES)


def scan(data):
    """Kernels give the fuzzer no coverage to steer by, so the bytes also choose texts from the pieces that matter."""
    chance = random.Random(data)
    texts = data.decode(errors="surrogateescape").split("\0")
    texts += ["".join(chance.choices(PIECES, k=chance.choice([1, 2, 5, 40]))) for _ in range(chance.randint(1, 20))]
    for model in models():
        # A text's result may not depend on its neighbours in the batch.
        together = model.predict(texts).probabilities
        assert np.allclose(together[-1], model.predict(texts[-1:]).probabilities[0], atol=1e-5)


@cache
def models():
    return list(map(file.from_bytes, model_files()[-2:]))


def survive(run, data):
    try:
        run(data)
    except MoodwireError:
        return


TARGETS = {
    "files": Target(read, file_seeds),
    "records": Target(read_records, lambda: [b"seed"]),
    "sse": Target(listen, lambda: [b"event: %b\ndata: %b\n\n" % (name, STATUS) for name in (b"update", b"delete")]),
    "entries": Target(decode, entry_seeds),
    "models": Target(load, lambda: [b"seed"]),
    "scanner": Target(scan, lambda: ["\0".join(TEXTS).encode()]),
}
