"""What the page shows of one pipeline, and what it can change there."""

import random
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from moodwire.dashboard import listing, overview
from moodwire.dashboard.answers import Drawn, Listed, Newer, Overview, Selected, ShownPost
from moodwire.dashboard.downloads import Download
from moodwire.dashboard.explorer import WORK_SECONDS, Asked, Explorer
from moodwire.dashboard.query import Query
from moodwire.dashboard.spans import Rollups
from moodwire.errors import MoodwireError, UnavailableError
from moodwire.grouping import moments, topic_names
from moodwire.lookup import find_model
from moodwire.models.classifier import Classifier
from moodwire.models.explain import leading_words
from moodwire.models.labelling import label
from moodwire.posts import Posts
from moodwire.results import Result, Results
from moodwire.store import labels
from moodwire.store.alerts import read_alerts
from moodwire.store.browsing import Reach, is_trimmed, newest_classes, reaches
from moodwire.store.labels import Draw
from moodwire.store.pipeline import Partition, Store
from moodwire.store.registry import Registry
from moodwire.store.rollups import busiest_totals, totals
from moodwire.store.state import Status
from moodwire.store.status import status
from moodwire.web.bodies import RefusedError

WORDS_SHOWN, PAST_ALERTS_SHOWN, DRAWN_AT_ONCE = 4, 6, 20
LONGEST_SHOWN = 1000
LONGEST_START_SECONDS = 300


class View:
    def __init__(self, store: Store, pinned: Classifier | None = None, starts_workers: bool = False) -> None:
        """`pinned` is the model that the workers were given, if they do not follow the registry."""
        self.store = store
        self._pinned = pinned
        self._starting_until = time.monotonic() + LONGEST_START_SECONDS if starts_workers else 0.0
        self._explorer = Explorer(store)
        self._model: Callable[[str], Classifier] = lru_cache(maxsize=3)(lambda name: find_model(name, lambda: store))
        self._dead_letters = lru_cache(maxsize=1)(lambda count, _, parts: overview.dead_letters(count, parts))

    def has_results(self) -> bool:
        return bool(totals([self.store.first]))

    def reachable(self) -> list[Partition]:
        """The partitions that answer. The first one must."""
        self.store.refresh()
        answering = self.store.partitions[:1]
        for partition in self.store.partitions[1:]:
            with suppress(UnavailableError):
                partition.call("EXISTS", partition.keys.state)
                answering.append(partition)
        return answering

    def overview(self, pipelines: list[str]) -> Overview:
        report, book, partitions = status(self.store), read_alerts(self.store), self.reachable()
        starting = self._is_starting(report)
        trouble = overview.problems(report, starting)
        if report.dead:
            trouble.append(self._dead_letters(report.dead, report.dead_total, tuple(partitions)))
        trouble.sort(key=lambda one: not one.is_urgent)
        cleared = islice((event for event in book.events[::-1] if event.state == "cleared"), PAST_ALERTS_SHOWN)
        return Overview(
            pipelines=pipelines,
            status=report,
            totals=busiest_totals(partitions),
            classes=list(newest_classes(partitions)),
            starting=starting,
            trouble=trouble,
            alerts=[overview.shown_alert(self.store, alert) for alert in book.active.values()],
            cleared=[overview.shown_alert(self.store, event.alert, event.at) for event in cleared],
        )

    def selection(self, query: Query) -> Selected:
        return self._explorer.selected(self._check(query))

    def posts(self, query: Query, cursor: str, count: int) -> Listed:
        head = listing.head_of(self.reachable())  # taken first, so that a post is either listed or counted as newer
        asked = self._check(query)
        found = listing.list_posts(self._reaches(asked), asked.scope, cursor or head, count, WORK_SECONDS)
        return Listed(self._with_corrections(found.posts), found.older, head, found.progress)

    def newer(self, query: Query, head: str) -> Newer:
        asked = self._check(query)
        return Newer(*listing.count_newer(self._reaches(asked), asked.scope, head, WORK_SECONDS))

    def download(self, query: Query) -> Download:
        """All of the selection's retained results."""
        asked = self._check(query)
        scope, stretches = asked.scope, asked.counts.locate(asked.scope.span)
        pages = (page for reach in reaches(self.store, stretches) for page in reach.forward())
        chosen = (scope.choose(batch) for page in pages for batch in page.batches)
        return Download(self.store.name, scope, filter(len, chosen), is_trimmed(stretches), asked.terms)

    def sample(self, query: Query) -> Drawn:
        """Some random posts of the selection that no earlier draw has labelled."""
        digest, progress = self._explorer.digest(self._check(query))
        members = digest.sample.members if progress == 1 else []
        given = labels.labels_of(self.store, [member.key for member in members])
        waiting = [member for member, earlier in zip(members, given, strict=True) if not (earlier and earlier.draw)]
        random.shuffle(waiting)  # or the posts that a person has skipped would come first each time
        refs = [member.ref for member in waiting[:DRAWN_AT_ONCE]]
        found = listing.find(self.store, refs)
        posts = [self._shown(found[ref], ref, explain=False) for ref in refs if ref in found]
        return Drawn(posts, digest.draw, progress)

    def missing(self, refs: list[str]) -> list[str]:
        """Those of a page's posts that have been erased or trimmed since it got them."""
        found = listing.find(self.store, refs)
        return [ref for ref in refs if ref not in found]

    def give_label(self, ref: str, given: str | None, draw: Draw | None) -> None:
        if ref not in (found := listing.find(self.store, [ref])):
            raise RefusedError(410, "That post is no longer retained, so it cannot be labelled.")
        labels.give(self.store, found[ref], given, draw)

    def tried(self, text: str) -> ShownPost:
        return self._shown(next(label(self._live_model(), [Posts({"text": [text]})])))

    def _check(self, query: Query) -> Asked:
        partitions = self.reachable()
        return self._explorer.check(query, Rollups(partitions, time.time()), newest_classes(partitions))

    def _reaches(self, asked: Asked) -> list[Reach]:
        return reaches(self.store, asked.counts.locate(asked.scope.span))

    def _is_starting(self, report: Status) -> bool:
        if report.workers:
            self._starting_until = 0.0
        return time.monotonic() < self._starting_until

    def _live_model(self) -> Classifier:
        return self._pinned or self._model(Registry(self.store).live() or "default")

    def _with_corrections(self, found: list[listing.Found]) -> list[ShownPost]:
        posts = [self._shown(one.post, one.ref) for one in found]
        for post, given in zip(posts, labels.labels_of(self.store, [str(post.key) for post in posts]), strict=True):
            post.corrected = given.label if given else None
        return posts

    def _shown(self, post: Results, ref: str | None = None, explain: bool = True) -> ShownPost:
        [result] = post
        author, url = (str(result.fields.get(name) or "")[:LONGEST_SHOWN] for name in ("author", "url"))
        return ShownPost(
            key=result.key,
            ref=ref,
            text=result.text if len(result.text) <= LONGEST_SHOWN else f"{result.text[:LONGEST_SHOWN]}…",
            label=result.label,
            confidence=result.confidence,
            reason=result.reason,
            toward=result.toward or {},
            words=self._words(result) if explain else [],
            time=float(moments(post.posts)[0]) if result.entry else None,
            author=author,
            url=url,
            topics=list(topic_names(post.posts.column("topics")[0])),
            is_repost=post.posts.reposts()[0],
        )

    def _words(self, result: Result) -> list[str]:
        """The words that spoke for the label, if the model that gave it can still be had."""
        if result.reason:
            return []
        if self._pinned and self._pinned.id == result.model:
            return leading_words(self._pinned, result.text, WORDS_SHOWN)
        # Only an id is looked up. Any other name would open a file, or load a Hugging Face model.
        if re.fullmatch("[0-9a-f]+", result.model):
            with suppress(MoodwireError):
                return leading_words(self._model(result.model), result.text, WORDS_SHOWN)
        return []
