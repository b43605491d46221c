"""The ids that went in, kept outside Redis, and the one checker of what came out."""

import json
import threading
from collections import Counter
from contextlib import closing, suppress

import msgspec

import moodwire
from moodwire.admission.admit import Admission
from moodwire.admission.dates import Dates
from moodwire.producer.publish.publisher import Publisher, PushSettings
from moodwire.store import results
from moodwire.store.dead import letters
from moodwire.store.pushes import Input
from moodwire.store.status import status
from moodwire.store.store import Store
from moodwire.store.window import Window
from support.servers import wait_for

TEXTS = ("what a lovely day it has been", "this is the worst service so far", "the meeting moved to room")


def push_live(url, posts, plain=False, name="main"):
    with closing(Store(url, name)) as store:
        publisher = Publisher(Input(store), PushSettings(plain=plain, patience=60), threading.Event())
        publisher.push(Admission(Dates()).admit_objects(posts))


class Ledger:
    def __init__(self, url):
        self.url = url
        self.ids = []

    def posts(self, count):
        numbers = range(len(self.ids), len(self.ids) + count)
        self.ids += [f"p{number}" for number in numbers]
        return [{"id": f"p{number}", "text": f"{TEXTS[number % len(TEXTS)]} {number}"} for number in numbers]

    def push(self, count, plain=False):
        """As a live source, which does not stop at the results' cap."""
        push_live(self.url, self.posts(count), plain)

    def write(self, path, count):
        """Add posts to a file, for `moodwire push`."""
        with path.open("a") as file:
            file.writelines(json.dumps(post) + "\n" for post in self.posts(count))
        return path

    def write_overlapping(self, folder, count):
        """Two exports that share a third of their posts, whose ids are long enough to tell repeats by."""
        posts = [post | {"id": post["id"].ljust(12, "x")} for post in self.posts(count)]
        self.ids[-count:] = [post["id"] for post in posts]
        parts = {"older.jsonl": posts[: count * 2 // 3], "newer.jsonl": posts[count // 3 :][::-1]}
        for name, part in parts.items():
            (folder / name).write_text("".join(json.dumps(post) + "\n" for post in part))
        return [folder / name for name in parts]

    def status(self):
        with closing(Store(self.url)) as store:
            return msgspec.to_builtins(status(store))

    def wait(self, condition, seconds=120):
        """Until the status meets a condition. Redis may be away meanwhile."""

        def met():
            with suppress(moodwire.MoodwireError):
                return condition(self.status())

        wait_for(met, seconds)

    def wait_until_drained(self, seconds=120):
        self.wait(
            lambda now: not now["backlog"] and not any(p["cause"] == "unreachable" for p in now["problems"]), seconds
        )

    def check(self, dead=(), lost=0):
        """Nothing lost but what was reported, nothing twice, no healthy post dead, and nothing left to do."""
        with closing(Store(self.url)) as store:
            found, labels = Counter(), Counter()
            for batch in results.read(store, Window()):
                found.update(batch.posts.columns["id"])
                labels.update(batch.predictions.labels)
            buried = [letter.post_id for _, letter in letters(store)]
        now = self.status()
        assert [post for post, times in found.items() if times > 1][:5] == [], "labelled twice"
        assert sorted(buried) == sorted(dead), "wrong dead letters"
        assert not found.keys() & set(dead), "both labelled and dead"
        assert found.keys() <= set(self.ids), "results for posts that never went in"
        assert len(set(self.ids) - found.keys() - set(dead)) == lost == now["lost"], "lost"
        assert Counter(now["labels"]) == labels, "the rollups, which the dashboard shows, differ from the results"
        assert (now["backlog"], now["processed"], sum(now["labels"].values())) == (0, found.total(), found.total())
