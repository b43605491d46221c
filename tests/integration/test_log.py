"""Reads stay within their budget of bytes, whoever wrote the entries."""

from itertools import chain

import msgpack
import pytest

from moodwire.store import log
from moodwire.store.log import Consumer, Cursor, Log
from moodwire.store.store import Store
from moodwire.times import FIRST_ID
from moodwire.worker import lane
from support.workers import work

TWEETS = "moodwire:{main}:tweets"
LARGE_TEXTS = ["good " * 100] * 1000


@pytest.fixture
def store(server):
    opened = Store(server.url)
    opened.set_up()
    yield opened
    opened.close()


def add(server, plain, *packed):
    """Another producer's entries: some plain ones, and then a packed one for each list of texts."""
    with server.client.pipeline(transaction=False) as adding:
        for number in range(plain):
            adding.xadd(TWEETS, {"text": f"fine {number}"})
        for texts in packed:
            adding.xadd(TWEETS, {"packed": msgpack.packb({"v": 1, "columns": {"text": texts}})})
        return adding.execute()


def grouped(stream):
    consumer = Consumer(stream, "group", "reader")
    consumer.join()
    return iter(consumer.read, [])


@pytest.mark.parametrize(
    "read",
    [Log.forward, Log.backward, lambda stream: iter(Cursor(stream, FIRST_ID).read, []), grouped],
    ids=["forward", "backward", "following", "as a group"],
)
def test_large_entries_among_small_ones_come_once_each_in_small_pages(server, store, read):
    ids = add(server, 85, *[LARGE_TEXTS] * 40) + add(server, 85)
    pages = list(read(Log(store.first, "tweets")))
    in_order = pages[::-1] if read is Log.backward else pages
    assert [entry[0] for entry in chain.from_iterable(in_order)] == ids
    assert max(sum(len(entry[1][1]) for entry in page) for page in pages) < log.PAGE_BYTES + log.REPLY_BYTES


@pytest.fixture
def committed(monkeypatch):
    """What each commit of a worker in this process holds."""
    seen, commit = [], lane.commit
    monkeypatch.setattr(lane, "commit", lambda *arguments: seen.append(arguments[2]) or commit(*arguments))
    return seen


def test_a_worker_takes_packed_entries_behind_plain_ones_a_few_at_a_time(server, pipeline, committed):
    add(server, 3000, *[LARGE_TEXTS] * 40)
    work(server.url, drain=True)
    assert max(decoded.size for decoded in committed) < log.PAGE_BYTES + log.REPLY_BYTES
    assert (pipeline.status()["processed"], pipeline.status()["dead"]) == (43_000, 0)


def test_a_packed_entry_does_not_shrink_the_batches_of_a_plain_backlog(server, pipeline, committed):
    add(server, 5000)
    pipeline.push(["one", "two"])
    work(server.url, drain=True)
    assert sum(decoded.posts for decoded in committed) == 5002
    assert max(decoded.posts for decoded in committed) > 200


def test_a_pipeline_whose_keys_have_expired_leaves_the_list(server, store):
    killed = Store(server.url, "run-1")
    killed.set_up()
    assert store.all_pipelines().keys() == {"main", "run-1"}
    killed.expire(0)
    assert store.all_pipelines().keys() == {"main"}
    assert server.client.hkeys("moodwire:pipelines") == [b"main"]
