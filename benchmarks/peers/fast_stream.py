"""FastStream, in batches with scikit-learn or a message at a time with VADER. Arguments: URL [MODEL]."""

import asyncio
import json
import sys
from typing import Any

from faststream import FastStream
from faststream.redis import RedisBroker, StreamSub
from faststream.redis.annotations import Redis, RedisBatchStreamMessage, RedisStreamMessage

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"
broker = RedisBroker(sys.argv[1], logger=None)
group = {"group": "workers", "consumer": "faststream", "last_id": ">", "polling_interval": 1000}

if len(sys.argv) > 2:
    import joblib

    from benchmarks.peers import bayes

    model = joblib.load(sys.argv[2])

    @broker.subscriber(stream=StreamSub(TWEETS, batch=True, max_records=1000, **group))
    async def label_batch(body: Any, message: RedisBatchStreamMessage, client: Redis) -> None:
        entries, posts = message.raw_message["message_ids"], message.raw_message["data"]
        pipe = client.pipeline(transaction=False)
        texts = [post[b"text"].decode() for post in posts]
        for result in bayes.plain_results(model, entries, [post[b"id"] for post in posts], texts):
            pipe.xadd(RESULTS, result)
        await pipe.execute()

else:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    vader = SentimentIntensityAnalyzer()

    @broker.subscriber(stream=StreamSub(TWEETS, max_records=1000, **group))
    async def label_one(body: Any, message: RedisStreamMessage, client: Redis) -> None:
        post = message.raw_message["data"]
        scores = vader.polarity_scores(post[b"text"].decode())
        score = scores.pop("compound")
        result = {
            "id": post[b"id"],
            "text": post[b"text"],
            "label": "positive" if score >= 0.05 else "negative" if score <= -0.05 else "neutral",
            "confidence": max(scores.values()),
            "score": score,
            "model": "vader",
            "entry": message.raw_message["message_ids"][0],
            "probabilities": json.dumps(scores),
        }
        await client.xadd(RESULTS, result)


asyncio.run(FastStream(broker, logger=None).run())
