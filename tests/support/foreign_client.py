"""Speaks the packed form by docs/formats.md alone, importing nothing of moodwire's. Arguments: URL TEXT..."""

import struct
import sys

import msgpack
import redis

url, *texts = sys.argv[1:]
client = redis.Redis.from_url(url, protocol=2, socket_timeout=90)
entry = client.xadd("moodwire:{main}:tweets", {"packed": msgpack.packb({"v": 1, "columns": {"text": texts}})})
[[_, [(_, fields)]]] = client.xread({"moodwire:{main}:results": "0"}, block=60_000)
result = msgpack.unpackb(fields[b"packed"])
assert (result["v"], result["entry"], result["columns"]["text"]) == (1, entry.decode(), texts)

labels = result["labels"]
rows = struct.iter_unpack(f"<{len(labels)}I", result["probabilities"])
for (code,), millionths in zip(struct.iter_unpack("<h", result["codes"]), rows, strict=True):
    print(labels[code] if code >= 0 else "unknown", millionths[labels.index("positive")] / 1e6)
