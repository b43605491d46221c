"""Mixes the faults at random while posts flow, then checks the ledger. Run with: python3 start.py soak"""

import argparse
import random
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory

from moodwire.errors import MoodwireError
from moodwire.store.feeds import reports
from moodwire.store.store import Store
from support import rigged
from support.commands import Commands
from support.feeds import Jetstream
from support.ledger import Ledger
from support.proxy import Proxy
from support.servers import KINDS, RedisProcess, wait_for

CLAIM_SECONDS = 1
WORKERS = 3
READER = """
import json, sys
with open("handled", "a", buffering=1) as handled:
    for line in sys.stdin.buffer:
        if line.endswith(b"\\n"):
            result = json.loads(line)
            handled.write(f"{result['key']} {result['id']}\\n")
"""


@dataclass(frozen=True)
class Plan:
    posts: int = 1_000_000
    seconds: int = 150
    worker_kills: int = 100
    worker_pauses: int = 10
    producer_kills: int = 10
    feed_posts: int = 20_000
    feed_kills: int = 10
    reader_kills: int = 10
    redis_kills: int = 5
    dropped_replies: int = 50
    script_flushes: int = 5
    seed: int = 1


def failed_to_start(process):
    """A command that starts just as Redis goes down exits with a message. Any other failure is a fault."""
    code = process.poll()
    assert not code or re.search("Error: (Cannot reach|Redis at .* is not ready)", process.said()), process.said()
    return bool(code)


class Soak:
    def __init__(self, plan, server, proxy, commands, sky):
        self.plan, self.server, self.proxy, self.commands = plan, server, proxy, commands
        self.random = random.Random(plan.seed)
        self.ledger = Ledger(server.url)
        folder, third = commands.folder, plan.posts // 3
        older, newer = self.ledger.write_overlapping(folder, third)
        self.files = {
            self.ledger.write(folder / "plain.jsonl", third): "--plain",
            self.ledger.write(folder / "packed.jsonl", plan.posts - 2 * third): "--packed",
            older: "--packed",
            newer: "--plain",
        }
        self.workers = [self.worker() for _ in range(WORKERS)]
        self.producers = {path: self.producer(path) for path in self.files}
        self.reader = self.start_reader()
        self.sky, self.feed = sky, self.start_feed(sky)
        self.fired = Counter()

    def worker(self):
        # Batches take a while, so that most kills strand one.
        return self.commands.start("worker", "--claim-after", CLAIM_SECONDS, program=rigged.program(0.02))

    def producer(self, path):
        return self.commands.start("push", path, self.files[path], "--rate", self.plan.posts / 3 / self.plan.seconds)

    def start_feed(self, sky):
        """Each start tracks another spare topic, so the cursor must outlive a change of options too."""
        return self.commands.start(
            "push", "bluesky", "--url", sky.url, "--track", f"coffee,t{len(self.commands.started)}"
        )

    def feed_kills(self):
        self.feed.kill()
        self.feed.wait()
        self.feed = self.start_feed(self.sky)

    def post_on_feed(self, share):
        for number in range(len(self.sky.events), int(self.plan.feed_posts * share)):
            self.ledger.ids.append(self.sky.post(f"good coffee {number}", f"k{number}"))

    def finish_feed(self):
        def has_read_all():
            self.replace_failed_starts()
            with suppress(MoodwireError), closing(Store(self.server.url)) as store:
                return any(one.report.cursor.seq == self.plan.feed_posts for one in reports(store))

        self.post_on_feed(1)
        wait_for(has_read_all, 600)

    def start_reader(self):
        """`tail --group` and the program behind its pipe, which saves what it has handled."""
        tail = self.commands.start("tail", "--group", "soak", stdout=subprocess.PIPE)
        with tail.stdout:
            return tail, self.commands.start(program=[sys.executable, "-c", READER], stdin=tail.stdout)

    def reader_kills(self):
        self.random.choice(self.reader).kill()
        for process in self.reader:
            process.wait(60)
        self.reader = self.start_reader()

    def check_reader(self):
        def handled():
            self.replace_failed_starts()
            return not any(group["behind_seconds"] for group in self.ledger.status()["readers"])

        wait_for(handled, 600)
        pairs = {tuple(line.split()) for line in (self.commands.folder / "handled").read_text().splitlines()}
        assert sorted(post for _, post in pairs) == sorted(self.ledger.ids), "the reader lacks a post, or has two keys"

    def replace_failed_starts(self):
        self.workers = [self.worker() if failed_to_start(one) else one for one in self.workers]
        self.producers |= {path: self.producer(path) for path, one in self.producers.items() if failed_to_start(one)}
        if failed_to_start(self.feed):
            self.feed = self.start_feed(self.sky)
        if failed_to_start(self.reader[0]):
            self.reader = self.start_reader()

    def working(self):
        def started():
            self.replace_failed_starts()
            return [worker for worker in self.workers if "reads main" in worker.said()]

        return self.random.choice(wait_for(started))

    def worker_kills(self):
        victim = self.working()
        victim.kill()
        victim.wait()
        self.workers[self.workers.index(victim)] = self.worker()

    def worker_pauses(self):
        victim = self.working()
        victim.send_signal(signal.SIGSTOP)
        time.sleep(2 * CLAIM_SECONDS)
        victim.send_signal(signal.SIGCONT)

    def producer_kills(self):
        path = self.random.choice(list(self.files))
        self.producers[path].kill()
        self.fired["producer_kills_while_running"] += self.producers[path].wait() == -signal.SIGKILL
        self.producers[path] = self.producer(path)

    def redis_kills(self):
        self.server.kill()
        self.server.start()

    def dropped_replies(self):
        self.proxy.to_drop[self.random.choice(["produce", "read", "commit"])] += 1

    def script_flushes(self):
        self.server.client.script_flush()

    def run(self):
        names = [field.name for field in fields(self.plan) if hasattr(self, field.name)]
        faults = [name for name in names for _ in range(getattr(self.plan, name))]
        self.random.shuffle(faults)
        self.working()
        started = time.monotonic()
        for number, fault in enumerate(faults):
            time.sleep(max(started + 0.7 * self.plan.seconds * number / len(faults) - time.monotonic(), 0))
            self.post_on_feed(number / len(faults))
            getattr(self, fault)()
            self.fired[fault] += 1
            self.replace_failed_starts()
        wait_for(lambda: self.replace_failed_starts() or self.pushed_all(), self.plan.seconds + 120)
        self.finish_feed()
        self.ledger.wait_until_drained(600)
        self.ledger.check()
        self.check_reader()
        self.fired["dropped_replies"] = self.proxy.dropped.total()
        self.fired["takeovers"] = sum(process.said().count("Took over") for process in self.commands.started)
        return self.fired

    def pushed_all(self):
        return all(producer.poll() == 0 for producer in self.producers.values())


def soak(plan, folder, kind):
    with (
        RedisProcess(folder, "--appendonly", "yes", "--appendfsync", "always", kind=kind) as server,
        Proxy(server.port) as proxy,
        Jetstream(2) as sky,
        Commands(folder, proxy.url) as commands,
    ):
        return Soak(plan, server, proxy, commands, sky).run()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--server", nargs="+", choices=KINDS, default=list(KINDS))
    for field in fields(Plan):
        parser.add_argument(f"--{field.name.replace('_', '-')}", type=int, default=field.default)
    given = vars(parser.parse_args())
    kinds, plan = given.pop("server"), Plan(**given)
    for kind in kinds:
        with TemporaryDirectory() as folder:
            fired = soak(plan, Path(folder), kind)
        print(
            f"{kind}: {plan.posts + plan.feed_posts:,} posts, none lost, twice or dead, through {dict(fired)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
