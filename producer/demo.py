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
NEWS = {
    ("quaffleby", "negative"): ("my loyalty points vanished", "the card reader is down", "they are out of oat milk"),
    ("quaffleby", "positive"): ("the new maple latte", "a free refill", "a warm cinnamon bun"),
    ("skylumo", "negative"): ("another cancelled flight", "an hour on hold", "no news of my lost bag"),
    ("skylumo", "positive"): ("a free upgrade", "all that extra legroom", "an early landing"),
    ("tapnoodle", "negative"): ("yet another sync error", "stuck in a login loop", "the update wiped my lists"),
    ("tapnoodle", "positive"): ("the new dark mode", "shared folders at last", "offline search"),
}
"""What people talk about, above all in a brand's bad spell or good one, so that it has themes."""
USUAL_NEWS = 0.6
LEAD_INS = ("", "", "So.", "Well.", "Oh.", "OK.", "Anyway:", "Also:", "Just now:", "Today:", "And now:", "By the way:")
ASIDES = ("", "", "(again)", "(that is all)", "(so there)", "(anyone else?)", "(is it just me?)", "(as ever)")
"""These vary the sample's few hundred texts, which would otherwise all count as copies of each other."""
OPENINGS = {
    "negative": ("Ugh", "Awful", "Unbelievable", "Seriously", "Terrible", "So annoyed", "Furious", "Ridiculous"),
    "positive": ("Wow", "Thank you", "Brilliant", "Lovely", "Amazing", "So happy", "Wonderful", "Fantastic"),
}
ENDINGS = {
    "negative": ("Never again.", "What a disgrace.", "I hate this.", "Useless.", "So disappointed.", "The worst."),
    "positive": ("I love it.", "Perfect.", "So good.", "The best.", "Delighted.", "Excellent."),
}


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
        lifted, strength = _spell(brands, topic, moment - started + FIRST_EVENT_AGO)
        if lifted and random.random() < strength / (1 + strength):
            label, text = lifted, _news(topic, lifted)
        else:
            [label] = random.choices(LABELS, list(USUAL.values()))
            is_news = (topic, label) in NEWS and random.random() < USUAL_NEWS
            text = _news(topic, label) if is_news else random.choice(pool[topic][label])
        text = f"{random.choice(LEAD_INS)} {text} {random.choice(ASIDES)}".strip()
        return {"text": text, "topics": topic or None, "truth": label}

    def between(start: float, end: float) -> list[float]:
        swell = 1 + 0.25 * math.sin(start / 130)
        return sorted(random.uniform(start, end) for _ in range(round((end - start) * POSTS_A_SECOND * swell)))

    for second in range(int(max(quiet_since, started - PAST_SECONDS)), int(started), 30):
        yield Posts.from_rows([post_at(at) | {TIME_FIELD: at} for at in between(second, min(second + 30, started))])
    while True:
        time.sleep(TICK_SECONDS)
        yield Posts.from_rows([post_at(at) for at in between(time.time() - TICK_SECONDS, time.time())])


def _spell(brands: list[str], topic: str, clock: float) -> tuple[str | None, float]:
    """The label that this topic's current spell lifts, if any, and how strong the spell is, from 0 to 1."""
    turn, into = divmod(clock, EVENT_EVERY)
    strength = max(min(into / 60, (EVENT_SECONDS - into) / 120, 1), 0)
    spells = {brands[int(turn + 1) % len(brands)]: "negative", brands[int(turn + 2) % len(brands)]: "positive"}
    return spells.get(topic), strength


def _news(brand: str, label: str) -> str:
    [news] = random.choices(NEWS[brand, label], (3, 2, 1))
    return f"{random.choice(OPENINGS[label])}, {brand.title()}: {news}. {random.choice(ENDINGS[label])}"
