"""redis-py's XREADGROUP, `executemany` and XACK, into a sink's table with its settings. Arguments: URL FILE."""

import json
import sqlite3
import struct
import sys
from collections.abc import Iterator
from datetime import UTC, datetime

import msgpack
import redis

RESULTS = "moodwire:{main}:results"
PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "cache_size=-32000", "wal_autocheckpoint=10000")
INSERT = """INSERT OR IGNORE INTO results
(pipeline, generation, key, id, text, label, confidence, score, model, entry, time, probabilities)
VALUES ('main', 0, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"""
PLAIN_FIELDS = (b"key", b"id", b"text", b"label", b"confidence", b"score", b"model", b"entry")


def arrival(entry: str) -> str:
    return datetime.fromtimestamp(int(entry.partition("-")[0]) / 1000, UTC).isoformat(timespec="milliseconds")


def rows(fields: dict[bytes, bytes]) -> Iterator[tuple[object, ...]]:
    if b"packed" not in fields:
        values = [fields[name].decode() for name in PLAIN_FIELDS]
        yield *values, arrival(values[-1]), fields[b"probabilities"].decode()
        return
    batch = msgpack.unpackb(fields[b"packed"])
    entry, labels, time = batch["entry"], batch["labels"], arrival(batch["entry"])
    codes, chances = struct.iter_unpack("<h", batch["codes"]), struct.iter_unpack("<3I", batch["probabilities"])
    posts = zip(batch["columns"]["id"], batch["columns"]["text"], codes, chances, strict=True)
    for row, (post_id, text, (code,), millionths) in enumerate(posts):
        shares = [count / 1e6 for count in millionths]
        label, confidence = (labels[code], shares[code]) if code >= 0 else ("unknown", 0)
        as_json = json.dumps(dict(zip(labels, shares, strict=True)))
        yield (
            f"{entry}.{row}",
            post_id,
            text,
            label,
            confidence,
            shares[2] - shares[0],
            batch["model"],
            entry,
            time,
            as_json,
        )


def main(url: str, path: str) -> None:
    client, database = redis.Redis.from_url(url, protocol=2), sqlite3.connect(path)
    for pragma in PRAGMAS:
        database.execute(f"PRAGMA {pragma}")
    client.xgroup_destroy(RESULTS, "peer")
    client.xgroup_create(RESULTS, "peer", "0")
    count = 5 if b"packed" in client.xrange(RESULTS, count=1)[0][1] else 5000
    while reply := client.xreadgroup("peer", "loop", {RESULTS: ">"}, count=count):
        with database:
            database.executemany(INSERT, (row for _, fields in reply[0][1] for row in rows(fields)))
        client.xack(RESULTS, "peer", *(entry for entry, _ in reply[0][1]))


main(*sys.argv[1:])
