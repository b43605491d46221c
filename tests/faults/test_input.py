import signal

import pytest

from support import rigged

TWEETS = "moodwire:{main}:tweets"


def poisoned(ledger, word):
    posts = ledger.posts(100)
    posts[37]["text"] = word
    return posts


@pytest.mark.parametrize(("kind", "plain"), [("redis-7.0", True), ("redis-8", False), ("valkey", True)])
def test_a_post_that_kills_its_workers_is_the_only_one_to_die(cli, ledger, pipeline, plain):
    pipeline.push(poisoned(ledger, "KILL"), plain=plain)
    deaths = 0
    while (worker := cli.start("worker", "--drain", "--claim-after", 0.1, program=rigged.program())).wait(60):
        assert worker.returncode == -signal.SIGKILL, worker.said()
        deaths += 1
        assert deaths < 30
    assert deaths >= 3
    ledger.check(dead=["p37"])


def test_broken_entries_and_posts_that_raise_die_alone(server, cli, ledger, pipeline):
    pipeline.push(poisoned(ledger, "RAISE"), plain=True)
    broken = [{"text": b"\xff"}, {"packed": b"\x91" * 100_000}, {"note": "no text"}, {"text": "a" * (2 << 20)}]
    entries = [server.client.xadd(TWEETS, fields).decode() for fields in broken]
    pipeline.push(poisoned(ledger, "RAISE"))
    worker = cli.start("worker", "--drain", program=rigged.program())
    assert worker.wait(60) == 0, worker.said()
    ledger.check(dead=["p37", "p137", *entries])
