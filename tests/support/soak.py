"""Mixes the faults at random while posts flow, then checks the ledger. Run with: python3 start.py soak"""

import argparse
import random
import signal
import time
from collections import Counter
from dataclasses import dataclass, fields
from pathlib import Path
from tempfile import TemporaryDirectory

from support import rigged
from support.commands import Commands
from support.ledger import Ledger
from support.proxy import Proxy
from support.servers import KINDS, RedisProcess, wait_for

CLAIM_SECONDS = 1
WORKERS = 3


@dataclass(frozen=True)
class Plan:
    posts: int = 1_000_000
    seconds: int = 150
    worker_kills: int = 100
    worker_pauses: int = 10
    producer_kills: int = 10
    redis_kills: int = 5
    dropped_replies: int = 50
    script_flushes: int = 5
    seed: int = 1


class Soak:
    def __init__(self, plan, server, proxy, commands):
        self.plan, self.server, self.proxy, self.commands = plan, server, proxy, commands
        self.random = random.Random(plan.seed)
        self.ledger = Ledger(server.url)
        self.forms = ("--plain", "--packed")
        for form in self.forms:
            self.ledger.write(commands.folder / f"{form[2:]}.jsonl", plan.posts // len(self.forms))
        self.workers = [self.worker() for _ in range(WORKERS)]
        self.producers = {form: self.producer(form) for form in self.forms}
        self.fired = Counter()

    def worker(self):
        # Batches take a while, so that most kills strand one.
        return self.commands.start("worker", "--claim-after", CLAIM_SECONDS, program=rigged.program(0.02))

    def producer(self, form, paced=True):
        rate = ["--rate", self.plan.posts / len(self.forms) / self.plan.seconds] * paced
        return self.commands.start("push", f"{form[2:]}.jsonl", form, *rate)

    def replace_failed_starts(self):
        """A command that starts while Redis is down exits with a message. Any other exit is a failure."""
        for process in (*self.workers, *self.producers.values()):
            assert not process.poll() or "Error: Cannot reach" in process.said(), (process.poll(), process.said())
        self.workers = [worker if worker.poll() is None else self.worker() for worker in self.workers]
        self.producers = {form: self.producer(form) if one.poll() else one for form, one in self.producers.items()}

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
        form = self.random.choice(self.forms)
        self.producers[form].kill()
        self.fired["producer_kills_while_running"] += self.producers[form].wait() == -signal.SIGKILL
        self.producers[form] = self.producer(form)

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
            getattr(self, fault)()
            self.fired[fault] += 1
            self.replace_failed_starts()
        wait_for(lambda: self.replace_failed_starts() or self.pushed_all(), self.plan.seconds + 120)
        self.ledger.wait_until_drained(600)
        self.ledger.check()
        self.fired["dropped_replies"] = self.proxy.dropped.total()
        self.fired["takeovers"] = sum(process.said().count("Took over") for process in self.commands.started)
        return self.fired

    def pushed_all(self):
        return all(producer.poll() == 0 for producer in self.producers.values())


def soak(plan, folder, kind):
    with (
        RedisProcess(folder, "--appendonly", "yes", "--appendfsync", "always", kind=kind) as server,
        Proxy(server.port) as proxy,
        Commands(folder, proxy.url) as commands,
    ):
        return Soak(plan, server, proxy, commands).run()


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
        print(f"{kind}: {plan.posts:,} posts, none lost, twice or dead, through {dict(fired)}", flush=True)


if __name__ == "__main__":
    main()
