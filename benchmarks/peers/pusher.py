"""`json.loads` and pipelined XADD, with the fields that moodwire sends. Arguments: URL FILE."""

import json
import sys
from pathlib import Path

import redis


def main(url: str, path: str) -> None:
    pipe = redis.Redis.from_url(url, protocol=2).pipeline(transaction=False)
    with Path(path).open("rb") as lines:
        for line in lines:
            tweet = json.loads(line)
            original, author = tweet.get("retweeted_status"), tweet["user"]["screen_name"]
            post = {
                "id": tweet["id_str"],
                "text": (original or tweet)["text"].replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"),
                "created_at": tweet["created_at"],
                "author": author,
                "lang": tweet["lang"],
                "url": f"https://x.com/{author}/status/{tweet['id_str']}",
            }
            pipe.xadd("moodwire:{main}:tweets", post | {"repost": "true"} if original else post)
            if len(pipe) == 1000:
                pipe.execute()
    pipe.execute()


main(*sys.argv[1:])
