"""Real workers in this process, and a stand-in model whose speed and answers a test controls."""

import threading
from contextlib import closing, contextmanager

import numpy as np

from moodwire.results import Predictions
from moodwire.sink.database import open_database
from moodwire.sink.sink import Sink
from moodwire.store.store import Store
from moodwire.threads import Background
from moodwire.worker.settings import WorkerSettings
from moodwire.worker.worker import Worker


class StandIn:
    """Calls every whole post neutral. Toward a subject it is positive if `good` follows its mention, else negative."""

    id, labels, reads_toward = "stand-in", ("negative", "neutral", "positive"), True
    algorithm = "stand-in"

    def __init__(self, on_batch=lambda texts: None):
        self.on_batch = on_batch

    def predict(self, texts, langs=None, *, toward=None):
        self.on_batch(texts)
        codes = [1] * len(texts)
        if toward:
            terms = [subject if isinstance(subject, str) else subject[0] for subject in toward]
            praise = [f"{term.replace(' ', '')} good".lower() for term in terms]
            codes = [2 if words in text.lower() else 0 for text, words in zip(texts, praise, strict=True)]
        return Predictions(self.id, self.labels, np.array(codes, np.int16), np.eye(3)[codes])


def fail_on_poison(texts):
    if "poison" in texts:
        raise ValueError("cannot read it")


def work(url, model=None, stop=None, **settings):
    with closing(Store(url)) as store:
        Worker(store, WorkerSettings(**settings), stop or threading.Event(), model).run()


@contextmanager
def working(url, model=None, **settings):
    stop = threading.Event()
    with Background(stop) as background:
        background.start(lambda: work(url, model, stop, **settings))
        yield


def drain(url, database, name="main"):
    """Runs a sink in this process until it has nothing left to do, and returns how many rows it wrote."""
    with closing(Store(url, name)) as store, closing(open_database(database.url)) as opened:
        sink = Sink(store, opened, threading.Event())
        sink.drain()
    return sink.written
