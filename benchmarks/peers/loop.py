"""A redis-py loop around scikit-learn: batched and pipelined, with no atomic commit. Arguments: URL MODEL FORM."""

import sys

import joblib
import msgpack
import redis

from benchmarks.peers import bayes

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"


def main(url: str, model_path: str, form: str) -> None:
    client, model = redis.Redis.from_url(url, protocol=2), joblib.load(model_path)
    while reply := client.xreadgroup("workers", "loop", {TWEETS: ">"}, count=4 if form == "packed" else 1000):
        entries, pipe = reply[0][1], client.pipeline(transaction=False)
        ids = [entry for entry, _ in entries]
        if form == "packed":
            for entry, fields in entries:
                posts = msgpack.unpackb(fields[b"packed"])["columns"]
                results = posts | bayes.columns(model, posts["text"]) | {"entry": entry, "model": "0123456789ab"}
                pipe.xadd(RESULTS, {"packed": msgpack.packb(results)})
        else:
            texts = [fields[b"text"].decode() for _, fields in entries]
            for result in bayes.plain_results(model, ids, [fields[b"id"] for _, fields in entries], texts):
                pipe.xadd(RESULTS, result)
        pipe.xack(TWEETS, "workers", *ids)
        pipe.execute()


main(*sys.argv[1:])
