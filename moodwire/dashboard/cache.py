"""A private copy of a pipeline's results, as frames that the page can query.

Only the parts of the streams that someone has looked at are read. A large copy lies in files that have no name, so it
goes with this process however that ends. It follows erasures and retention.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import count, groupby
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from moodwire.admission.mentions import MentionFinder
from moodwire.admission.topics import with_topics
from moodwire.analysis.filter import Filter
from moodwire.analysis.frame import COLUMNS, frame_of, on_disk, toward
from moodwire.analysis.periods import DAY
from moodwire.dashboard.timeline import Stretches
from moodwire.errors import MoodwireError, UsageError
from moodwire.posts import Posts
from moodwire.results import Predictions, Results
from moodwire.store import results, topics
from moodwire.store.erasure.announcements import Position, announced_since
from moodwire.store.log import Log
from moodwire.store.store import Store
from moodwire.times import FIRST_ID, LAST_SEQUENCE, Id, id_after, id_before, parse_id, show_id, to_id
from moodwire.wire.deletions import RETWEET, Deletion, authors_of
from moodwire.wire.plain import Entry

CACHED = (*COLUMNS, "key", "entry", "repost_of", "reason", "model", "probabilities")
ROWS_IN_MEMORY, ROWS_A_SEGMENT = 200_000, 250_000
FEW_ROWS = 2000
ROWS_A_PAGE = 1 << 24
"""A row's number is its page's number times this, plus its place in the page."""
PAGE = pl.col("number") // ROWS_A_PAGE
MOST_PAGES_CHECKED = 20
TOPIC_DELAY_MS = 10_000
"""Workers may take this long to notice a new topic."""
KEPT_ANSWERS, KEPT_COLUMNS = 8, 4
RESTS, SLOW_SECONDS = 10, 0.25
"""An answer that was slow to work out is kept for ten times as long as that took, even if new posts have come."""
TIDY_SECONDS, UNUSED_SECONDS = 2, 1800

Answer = TypeVar("Answer")


class Memo:
    """Keeps the latest answers of one kind, and works out one at a time."""

    def __init__(self, size: int = KEPT_ANSWERS) -> None:
        self._size = size
        self._kept: dict[Hashable, tuple[Any, object, float]] = {}
        """By its name: each answer, the state that it is for, and the time until which it rests."""
        self._lock = threading.Lock()

    def peek(self, name: Hashable) -> Any:
        return self._kept.get(name, [None])[0]

    def get(self, name: Hashable, state: object, work_out: Callable[[], Answer]) -> Answer:
        """Returns the kept answer, unless it was for another `state` and has rested."""
        with self._lock:
            answer: Answer
            answer, kept_state, rests_until = self._kept.get(name, (None, None, 0))
            if answer is None or (kept_state != state and time.monotonic() >= rests_until):
                started = time.monotonic()
                answer, kept_state = work_out(), state
                took = time.monotonic() - started
                rests_until = time.monotonic() + RESTS * took if took > SLOW_SECONDS else 0
            others = [item for item in self._kept.items() if item[0] != name]
            self._kept = dict([*others, (name, (answer, kept_state, rests_until))][-self._size :])
            return answer


class Page(NamedTuple):
    """Some consecutive entries of one partition's results."""

    partition: int
    first: Id
    last: Id

    @classmethod
    def parse(cls, text: str, store: Store) -> Self:
        try:
            partition, first, last = text.split()
            page = cls(store.partitions[int(partition)].number, parse_id(first), parse_id(last))
        except (ValueError, IndexError):
            raise UsageError("That names no post of this pipeline. Reload the page.") from None
        return page

    def __str__(self) -> str:
        return f"{self.partition} {show_id(self.first)} {show_id(self.last)}"


class Segment:
    """All the results of one partition between two stream ids. It never changes, so queries can share it.

    Its rows are shuffled, so that the first ones are a uniform sample which is quick to read.
    """

    def __init__(self, ids: Page, pages: dict[int, Page], rows: pl.DataFrame, in_file: bool) -> None:
        self.ids, self.pages, self.size = ids, pages, len(rows)
        self.midnights = int((rows["time"] % DAY == 0).sum())
        rows = rows.sample(fraction=1, shuffle=True, seed=0)
        self.rows = on_disk(rows, statistics=True) if in_file else rows.lazy()
        self._columns = Memo(KEPT_COLUMNS)

    def chosen(self, topic: str, search: str, share: float) -> pl.LazyFrame:
        """Gives the rows that match a search and have a topic, with the label toward that topic."""
        rows = self.rows
        if search:
            found = rows.select(is_found=Filter(search=search).expr())
            rows = pl.concat([rows, self._kept(("search", search), found)], how="horizontal")
        if topic:
            own = toward(self.rows.select("number", "topics"), topic)
            labels = self.rows.select("number").join(own, "number", how="left", maintain_order="left").select("label")
            rows = pl.concat([rows.drop("label"), self._kept(("topic", topic), labels)], how="horizontal")
        rows = rows.head(math.ceil(share * self.size))
        return (rows.filter("is_found") if search else rows).drop_nulls("label")

    def _kept(self, name: tuple[str, str], column: pl.LazyFrame) -> pl.LazyFrame:
        """Works a column out once for all the queries of a selection."""
        return self._columns.get(name, None, column.collect).lazy()


class ResultCache:
    def __init__(self, store: Store) -> None:
        self.classes: dict[str, tuple[str, ...]] = {}
        """The labels of each model that has been met."""
        self.generation = 0
        """Rises whenever something that was worked out from the cache must no longer be shown."""
        self.memos = defaultdict[str, Memo](Memo)
        """What has been worked out in this generation, by its kind."""
        self.used_at = -math.inf
        self.topics: list[topics.StoredTopic] = []
        self.store = store
        self._segments: list[Segment] = []
        self._page_numbers = count()
        self._erased_to: Position | None = None
        self._has_trimmed = False
        self._lock = threading.RLock()

    @property
    def has_only_dates(self) -> bool:
        """Tells whether most posts have a date with no time of day, which is stored as midnight in UTC."""
        return 2 * sum(one.midnights for one in self._segments) > sum(one.size for one in self._segments)

    def clear(self) -> None:
        with self._lock:
            self._segments, self._erased_to = [], None
            self._drop_answers()

    def keep_tidy(self, stop: threading.Event) -> None:
        """Drops erased posts even while no page is open, and everything once no page has asked for a while."""
        while not stop.wait(TIDY_SECONDS):
            if time.monotonic() - self.used_at > UNUSED_SECONDS:
                self.clear()
            else:
                with suppress(MoodwireError):  # an outage has its own alert
                    self.refresh()

    def refresh(self) -> None:
        """Drops what has been erased or trimmed. If the topics have changed, everything is read afresh."""
        with self._lock:
            deletions, erased_to = announced_since(self.store, self._erased_to)
            if (tracked := topics.stored_topics(self.store)) != self.topics or deletions is None:
                self.clear()
            elif deletions:
                self._erase(deletions)
            self.topics, self._erased_to = tracked, erased_to
            for partition in self.store.reachable() if self._segments else ():
                self._trim(partition.number, Log(partition, "results").first_id())

    def read(self, stretches: Stretches, deadline: float) -> float:
        """Reads what is missing of these stretches, newest first, until the deadline. Returns the share it now has."""
        wanted = missing = 0
        with self._lock:
            for partition, (first_ms, last_ms) in stretches.items():
                log = Log(partition, "results")
                last = min(log.last_id(), (last_ms, LAST_SEQUENCE))
                if first := log.first_id((first_ms, 0), last):
                    ids = Page(partition.number, first, last)
                    while gaps := self._gaps(ids):
                        self._add(self._read_gap(log, gaps.pop(), deadline))
                        if time.monotonic() > deadline:
                            break
                    wanted += last[0] - first[0] + 1
                    missing += sum(gap.last[0] - gap.first[0] + 1 for gap in self._gaps(ids))
        return min(max(1 - missing / wanted, 0), 0.99) if missing else 1.0

    def segments(self, stretches: Stretches) -> list[Segment]:
        """Lists the segments that overlap these stretches."""
        return [
            segment
            for partition, (first_ms, last_ms) in stretches.items()
            for segment in self._segments
            if segment.ids.partition == partition.number and segment.size
            if segment.ids.first[0] <= last_ms and segment.ids.last[0] >= first_ms
        ]

    def late_topics(self, result_ms: int) -> dict[str, tuple[str, ...]]:
        """Gives the terms of the topics that workers may not have known when they made a result."""
        added = ((topic, to_id(topic.edited or topic.since)[0]) for topic in self.topics)
        return {topic.name: topic.terms for topic, ms in added if result_ms < ms + TOPIC_DELAY_MS}

    def results_of(self, page: Page, keys: Iterable[str]) -> Iterator[Results]:
        """Reads some of a page's results from Redis, with all their fields, if they are still there."""
        wanted = set(keys)
        for entries in Log(self.store.partitions[page.partition], "results").forward(page.first, page.last):
            for batch in self._decode(entries, page):
                if rows := [row for row, key in enumerate(batch.posts.columns["key"]) if key in wanted]:
                    yield batch.take(rows)

    def _drop_answers(self) -> None:
        self.generation += 1
        self.memos = defaultdict(Memo)

    def _gaps(self, wanted: Page) -> list[Page]:
        gaps, first = [], wanted.first
        for ids in (segment.ids for segment in self._segments if segment.ids.partition == wanted.partition):
            gaps.append(wanted._replace(first=first, last=min(id_before(ids.first), wanted.last)))
            first = max(first, id_after(ids.last))
        return [gap for gap in (*gaps, wanted._replace(first=first)) if gap.first <= gap.last]

    def _read_gap(self, log: Log, gap: Page, deadline: float) -> Segment:
        pages: dict[int, Page] = {}
        frames = [EMPTY]
        for entries in log.backward(gap.first, gap.last):
            number = next(self._page_numbers)
            page = pages[number] = Page(gap.partition, parse_id(entries[0][0]), parse_id(entries[-1][0]))
            if batches := list(self._decode(entries, page)):
                frames.append(_rows_of(batches, number, page))
            if sum(map(len, frames)) >= ROWS_A_SEGMENT or time.monotonic() > deadline:
                gap = gap._replace(first=page.first)
                break
        return self._segment(gap, pages, pl.concat(frames[::-1]))

    def _decode(self, entries: list[Entry], page: Page) -> Iterator[Results]:
        """Gives one batch for each run from one model, with the topics that were added after it was labelled."""
        batches = results.decode(entries, self.store.partitions[page.partition])
        for model, alike in groupby(batches, lambda batch: batch.predictions.model):
            run = list(alike)
            posts, found = Posts.join([one.posts for one in run]), Predictions.join([one.predictions for one in run])
            if late := self.late_topics(page.first[0]):
                posts = with_topics(posts, _finder(tuple(late.items())).find(posts.texts))
            self.classes[model] = found.classes
            yield Results(posts, found)

    def _segment(self, ids: Page, pages: dict[int, Page], rows: pl.DataFrame) -> Segment:
        held = len(rows) + sum(segment.size for segment in self._segments)
        return Segment(ids, pages, rows, in_file=len(rows) > FEW_ROWS and held > ROWS_IN_MEMORY)

    def _add(self, new: Segment) -> None:
        """Adds a segment. Neighbours of about the same size are joined, so that a live stream makes only a few."""
        joined: list[Segment] = []
        for segment in sorted([*self._segments, new], key=lambda segment: segment.ids):
            while joined and _belong_together(joined[-1], segment):
                earlier = joined.pop()
                rows = pl.concat([earlier.rows, segment.rows]).collect()
                segment = self._segment(
                    earlier.ids._replace(last=segment.ids.last), earlier.pages | segment.pages, rows
                )
            joined.append(segment)
        self._segments = joined

    def _trim(self, partition: int, oldest: Id | None) -> None:
        """Drops the pages that start before the stream does. What is left of one is read again."""
        kept = []
        for segment in self._segments:
            pages = {number: page for number, page in segment.pages.items() if oldest and page.first >= oldest}
            if segment.ids.partition != partition or len(pages) == len(segment.pages):
                kept.append(segment)
            elif pages:
                rows = segment.rows.filter(PAGE.is_in(list(pages))).collect()
                kept.append(self._segment(segment.ids._replace(first=min(pages.values()).first), pages, rows))
        self._has_trimmed |= kept != self._segments
        if self._segments and not kept:
            self._drop_answers()
        self._segments = kept

    def _erase(self, deletions: list[Deletion]) -> None:
        """Asks Redis which of the rows that the deletions may cover are still there, and drops the others."""
        kept = []
        for segment in self._segments:
            named = segment.rows.filter(_may_be_covered(deletions)).group_by(PAGE).agg("key").collect()
            if len(named) > MOST_PAGES_CHECKED:
                continue  # it is read again when it is wanted
            gone = set()
            for number, keys in named.iter_rows():
                left = self.results_of(segment.pages[number], keys)
                gone |= set(keys).difference(*(batch.posts.columns["key"] for batch in left))
            rows = segment.rows.filter(~pl.col("key").is_in(gone))
            kept.append(self._segment(segment.ids, segment.pages, rows.collect()) if gone else segment)
        if kept != self._segments or self._has_trimmed:  # an answer may still quote a post that was trimmed since
            self._segments, self._has_trimmed = kept, False
            self._drop_answers()


def _may_be_covered(deletions: list[Deletion]) -> pl.Expr:
    ids = [one.id for one in deletions if one.id is not None]
    is_named = pl.col("id").is_in(ids) | pl.col("repost_of").is_in(ids)
    if keys := [one.key for one in deletions if one.key]:
        is_named |= pl.col("key").is_in(keys)
    if authors := [one.author for one in deletions if one.id is None and one.author]:
        for name in (pl.col("author"), pl.col("text").str.extract(f"^{RETWEET.pattern}")):
            is_named |= name.str.to_lowercase().str.contains_any(authors)
    return is_named


def frame(segments: list[Segment], topic: str = "", search: str = "", share: float = 1) -> pl.LazyFrame:
    """Joins the chosen rows of some segments, or a uniform `share` of them.

    They are read one segment at a time, which bounds a query's memory.
    """

    def parts(columns: list[str] | None, predicate: pl.Expr | None, *_: object) -> Iterator[pl.DataFrame]:
        for segment in segments:
            rows = segment.chosen(topic, search, share).filter(True if predicate is None else predicate)
            # A text that is not copied keeps all those that were read with it in memory.
            yield rows.with_columns(pl.col("text") + "").select(columns or EMPTY.columns).collect()

    return register_io_source(parts, schema=EMPTY.schema) if segments else EMPTY.lazy()


def look_up(segments: list[Segment], numbers: pl.Series) -> list[dict[str, Any]]:
    """Gives a few whole rows in the order of these numbers, each with the `ref` by which Redis can find it again."""
    found, pages = {}, set(numbers // ROWS_A_PAGE)
    for segment in (segment for segment in segments if pages & segment.pages.keys()):
        for row in segment.rows.filter(pl.col("number").is_in(numbers.to_list())).collect().iter_rows(named=True):
            found[row["number"]] = row | {"ref": f"{segment.pages[row['number'] // ROWS_A_PAGE]} {row['key']}"}
    return [found[number] for number in numbers if number in found]


def _rows_of(batches: list[Results], page_number: int, page: Page) -> pl.DataFrame:
    """Makes a page's frame. Each result has a `number`, and the millisecond by which it had `arrived` on its stream."""
    parts = (
        frame_of(one, CACHED).with_columns(pl.Series("author", authors_of(one.posts), pl.String)) for one in batches
    )
    numbers = page_number * ROWS_A_PAGE + pl.int_range(pl.len(), dtype=pl.Int64)
    return pl.concat(parts).with_columns(number=numbers, arrived=pl.lit(page.last[0], pl.Int64))


def _belong_together(earlier: Segment, later: Segment) -> bool:
    small, large = sorted((earlier.size, later.size))
    are_adjacent = (earlier.ids.partition, id_after(earlier.ids.last)) == (later.ids.partition, later.ids.first)
    return are_adjacent and small + large <= ROWS_A_SEGMENT and large <= max(2 * small, FEW_ROWS)


@lru_cache(maxsize=4)
def _finder(terms: tuple[tuple[str, tuple[str, ...]], ...]) -> MentionFinder:
    return MentionFinder(dict(terms))


_ONE_RESULT = Results(Posts({"text": [""]}), Predictions("", ("",), np.zeros(1, np.int16), np.ones((1, 1))))
EMPTY = _rows_of([_ONE_RESULT], 0, Page(0, FIRST_ID, FIRST_ID)).clear()
"""Has the columns of every frame here."""
