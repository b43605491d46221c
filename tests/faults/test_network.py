from collections import Counter

from moodwire.store.scripts import SCRIPTS
from support.servers import wait_for

TWEETS = "moodwire:{main}:tweets"


def test_dropped_replies_double_and_strand_nothing(server, cli, ledger, proxy, tmp_path):
    proxy.to_drop.update(wanted := Counter(produce=4, read=3, claim=1, commit=3))
    for form in ("plain", "packed"):
        path = ledger.write(tmp_path / f"{form}.jsonl", 3000)
        proxy.to_drop["produce"] = 2
        assert cli.json("push", path, f"--{form}", "--redis", proxy.url)["pushed"] == 3000
    held = server.client.xreadgroup("workers", "gone", {TWEETS: ">"}, count=5)[0][1]
    server.client.xclaim(TWEETS, "workers", "gone", 0, [entry for entry, _ in held], time=1, justid=True)
    server.client.script_load(SCRIPTS["sweep"]()[0])  # the proxy knows a script by its digest
    # With a claim time this long, an entry stranded by a lost reply would never come back.
    cli("worker", "--drain", "--claim-after", 3600, "--redis", proxy.url)
    assert proxy.dropped == wanted
    ledger.check()


def test_a_silent_connection_is_given_up(cli, ledger, proxy):
    cli.start("worker", "--claim-after", 3600, "--redis", f"{proxy.url}?socket_timeout=2")
    ledger.wait(lambda now: now["workers"])
    proxy.silence()
    ledger.push(50, plain=True)
    wait_for(lambda: proxy.swallowed)
    ledger.wait_until_drained()
    ledger.check()
