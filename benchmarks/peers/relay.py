"""The least that any worker can do: copies each entry to the results, unlabelled. Argument: URL."""

import sys

import redis

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"

client = redis.Redis.from_url(sys.argv[1], protocol=2)
while True:
    for _, entries in client.xreadgroup("workers", "relay", {TWEETS: ">"}, block=1000, noack=True):
        for _, fields in entries:
            client.xadd(RESULTS, fields)
