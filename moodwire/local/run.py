"""What `moodwire run` does: sends posts through a temporary pipeline, and writes their results in input order."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, BinaryIO

from msgspec import Struct

from moodwire.export.output import write_results
from moodwire.export.writers import format_of
from moodwire.grouping import split_by_topic
from moodwire.local.in_order import InOrder
from moodwire.local.server import throwaway_server
from moodwire.local.temporary import temporary_store
from moodwire.local.workers import worker_processes
from moodwire.models.unknowns import Unknowns
from moodwire.posts import MAX_TOPICS
from moodwire.producer.inputs import Inputs
from moodwire.results import UNKNOWN, Results
from moodwire.store.pipeline import Store

CLAIM_SECONDS = 5


class DeadPost(Struct):
    id: str
    reason: str


class TrueLabels(Struct):
    """Of the posts whose true label is one of the model's: how many have each, and how many the model gives each."""

    count: int
    labels: dict[str, int]
    model: dict[str, int]
    agreed: int


class RunSummary(Struct):
    count: int
    labels: dict[str, int]
    topics: dict[str, dict[str, int]]
    """The busiest first."""
    model: str | None
    dead: int
    dead_letters: list[DeadPost]
    """The first few."""
    input: dict[str, Any]
    seconds: float
    rate: int
    output: str | None
    truth: TrueLabels | None
    notes: list[str]
    """Why most posts are unknown, if they are."""


class Run:
    def __init__(self, inputs: Inputs, redis: str | None = None, workers: int = 1, exact: bool = False) -> None:
        """With no `redis`, it starts a throwaway server. `exact` turns off the guard against formulas in CSV."""
        self._exact = exact
        self._inputs = inputs
        self._redis = redis
        self._workers = workers
        self._labels = Counter[str]()
        self._topics: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._truths = Counter[tuple[str | None, str]]()
        self._unknowns = Unknowns()
        self._model: str | None = None

    @property
    def count(self) -> int:
        """Posts that have been labelled so far."""
        return self._labels.total()

    def write(self, output: Path | BinaryIO, model: str, open_store: Callable[[], Store], started: float) -> RunSummary:
        """`open_store` gives the pipeline whose registry may hold `model`. `started` is on the monotonic clock."""
        format_of(output)
        with _for_workers(model, open_store) as name, self._pipeline(name) as in_order:
            write_results(output, map(self._counted, in_order.results(self._inputs)), self._exact)
        seconds = time.monotonic() - started
        return RunSummary(
            count=self.count,
            labels=dict(self._labels),
            topics={
                name: dict(counts) for name, counts in sorted(self._topics.items(), key=lambda one: -one[1].total())
            },
            model=self._model,
            dead=in_order.dead,
            dead_letters=[DeadPost(letter.post_id, letter.reason) for letter in in_order.letters],
            input=self._inputs.tally.as_dict(),
            seconds=round(seconds, 3),
            rate=round(self.count / seconds),
            output=str(output) if isinstance(output, Path) else None,
            truth=self._true_labels(),
            notes=self._unknowns.notes(),
        )

    def _true_labels(self) -> TrueLabels | None:
        spelled = {label.lower(): label for label in self._labels if label != UNKNOWN}
        true, said, agreed = dict.fromkeys(spelled.values(), 0), dict.fromkeys(self._labels, 0), 0
        for (truth, label), count in self._truths.items():
            if known := spelled.get((truth or "").lower()):
                true[known] += count
                said[label] += count
                if known == label:
                    agreed += count
        return TrueLabels(sum(true.values()), true, said, agreed) if any(true.values()) else None

    @contextmanager
    def _pipeline(self, model: str) -> Iterator[InOrder]:
        with ExitStack() as stack:
            server = None if self._redis else stack.enter_context(throwaway_server())
            url = server.url if server else str(self._redis)
            store = stack.enter_context(temporary_store(url))
            arguments = ["--quiet", f"--model={model}", f"--claim-after={CLAIM_SECONDS}"]
            children = stack.enter_context(worker_processes(url, store.name, self._workers, *arguments, gentle=False))
            yield InOrder(store, [children.check, server.check] if server else [children.check])

    def _counted(self, batch: Results) -> Results:
        self._labels.update(batch.predictions.counts())
        self._unknowns.add(batch.predictions)
        self._model = batch.predictions.model
        if truths := batch.posts.columns.get("truth"):
            self._truths.update(zip(truths, batch.predictions.labels, strict=True))
        for topic, (_, own) in split_by_topic(batch.posts, batch.predictions).items():
            if topic in self._topics or len(self._topics) < MAX_TOPICS:
                self._topics[topic].update(own.counts())
        return batch


@contextmanager
def _for_workers(model: str, open_store: Callable[[], Store]) -> Iterator[str]:
    """A name for the model. The temporary pipeline has no registry, and a file might change, so workers get a copy."""
    if model == "default":
        yield model
        return
    from moodwire.lookup import find_model  # imports numba, which this process otherwise does without
    from moodwire.models.model import Model

    if not isinstance(found := find_model(model, open_store), Model):
        yield model
        return
    with NamedTemporaryFile(prefix="moodwire-", suffix=".model", buffering=0) as copy:
        copy.write(found.to_bytes())
        yield copy.name
