"""The sample as an endless stream, in which each made-up brand's mood shifts."""

import math
import random
import time
from collections import defaultdict
from collections.abc import Iterator

from moodwire.posts import TIME_FIELD, Post, Posts
from moodwire.producer.options import SAMPLE, SourceOptions
from moodwire.producer.sources import read_posts
from moodwire.producer.tally import Tally

POSTS_A_SECOND = 9
TICK_SECONDS = 1 / 3
PAST_SECONDS = 3600
"""So much history is made up at the start, so that the charts have something to show."""
EVENT_EVERY, EVENT_SECONDS, FIRST_EVENT_AGO = 1500, 420, 150
"""In turn, one brand has a bad spell while the next has a good one."""
USUAL = {"negative": 0.22, "neutral": 0.42, "positive": 0.36}
LABELS = tuple(USUAL)


def flow(quiet_since: float) -> Iterator[Posts]:
    """`quiet_since` is when the pipeline last had a post."""
    pool: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for batch in read_posts(SAMPLE, SourceOptions(), Tally()):
        for row in batch.rows():
            pool[str(row.get("topics", ""))][str(row["truth"])].append(str(row["text"]))
    brands, started = sorted(filter(None, pool)), time.time()

    def post_at(moment: float) -> Post:
        topic = random.choices(
            ["", *brands], [0.4] + [1 + 0.4 * math.sin(moment / 200 + 2 * at) for at in range(len(brands))]
        )[0]
        [label] = random.choices(LABELS, _mood(brands, topic, moment - started + FIRST_EVENT_AGO))
        return {"text": random.choice(pool[topic][label]), "topics": topic or None, "truth": label}

    def between(start: float, end: float) -> list[float]:
        swell = 1 + 0.25 * math.sin(start / 130)
        return sorted(random.uniform(start, end) for _ in range(round((end - start) * POSTS_A_SECOND * swell)))

    for second in range(int(max(quiet_since, started - PAST_SECONDS)), int(started), 30):
        yield Posts.from_rows([post_at(at) | {TIME_FIELD: at} for at in between(second, min(second + 30, started))])
    while True:
        time.sleep(TICK_SECONDS)
        yield Posts.from_rows([post_at(at) for at in between(time.time() - TICK_SECONDS, time.time())])


def _mood(brands: list[str], topic: str, clock: float) -> list[float]:
    turn, into = divmod(clock, EVENT_EVERY)
    strength = max(min(into / 60, (EVENT_SECONDS - into) / 120, 1), 0)
    lifted = {brands[int(turn + 1) % len(brands)]: "negative", brands[int(turn + 2) % len(brands)]: "positive"}.get(
        topic
    )
    return [share + strength * (label == lifted) for label, share in USUAL.items()]
