"""Simulated traffic, a minute at a time, through the rules that the watcher uses."""

import math
from collections import Counter

import numpy as np
import pytest

from moodwire.alerts.book import Book
from moodwire.alerts.mood import HISTORY_MINUTES
from moodwire.alerts.rules import review_moods
from moodwire.store.rollups import ALL, REPOSTS, Series


class Traffic:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.book, self.buckets, self.texts, self.minute = Book(), {}, {}, 1_000_000

    def live(self, minutes, rate, share, reposted=0.0, viral=0, marked=True):
        """Of `rate` posts a minute, `reposted` are reposts, in clumps. `viral` more copy one negative post."""
        for _ in range(minutes):
            self.minute += 1
            is_negative = self.random.random(self.random.poisson(rate * (1 - reposted))) < share
            reposts = self.random.negative_binomial(0.2, 0.2 / (0.2 + reposted / (1 - reposted)), len(is_negative))
            counts = Counter(negative=int(is_negative.sum()) + viral, neutral=int((~is_negative).sum()))
            for label, copies in (
                ("negative", int(reposts[is_negative].sum())),
                ("neutral", int(reposts[~is_negative].sum())),
            ):
                counts.update({label: copies, REPOSTS + label: copies})
            counts[REPOSTS + "negative"] += viral * marked
            own = [
                f"post {self.minute}-{at}" for at, copies in enumerate(reposts[is_negative]) for _ in range(copies + 1)
            ]
            self.texts[self.minute] = own + ["the viral one"] * viral
            self.buckets[self.minute * 60] = {ALL: counts, "acme": counts}
            self.buckets.pop((self.minute - HISTORY_MINUTES) * 60, None)
            review_moods(self.book, Series(self.buckets, -1), self.minute * 60 + 59, self._negatives)
        return [(event.state, event.alert.kind, event.alert.topic) for event in self.book.events]

    def _negatives(self, topic, minutes):
        return [text for back in range(minutes) for text in self.texts.get(self.minute - back, ())]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("reposted", "minutes"), [(0, 5), (0.5, 10)])
def test_a_turn_is_raised_once_within_500_own_posts_and_cleared_once(seed, reposted, minutes):
    traffic = Traffic(seed)
    assert traffic.live(40, 100, 0.2, reposted) == []
    assert traffic.live(minutes, 100, 0.4, reposted) == [("raised", "mood", "acme")]
    assert len(traffic.live(30, 100, 0.4, reposted)) == 1
    assert len(traffic.book.events[0].alert.examples) == 3
    assert traffic.live(70, 100, 0.2, reposted)[1:] == [("cleared", "mood", "acme")]


@pytest.mark.parametrize("marked", [True, False])
def test_one_post_going_viral_is_reported_as_that(marked):
    traffic = Traffic(0)
    traffic.live(40, 100, 0.2)
    assert traffic.live(8, 100, 0.2, viral=150, marked=marked) == [("raised", "viral", "acme")]
    assert traffic.book.events[0].alert.examples == ["the viral one"]
    assert traffic.live(70, 100, 0.2)[1:] == [("cleared", "viral", "acme")]


def test_a_steady_week_raises_at_most_one_mood_alert():
    traffic, moods = Traffic(1), set()
    for quarter in range(7 * 96):
        rate = max(100 * (1 + math.sin(2 * math.pi * quarter / 96)) - 10, 0.3)
        traffic.live(15, rate, 0.2, reposted=2 / 3, viral=int(traffic.random.integers(20, 400)) * (quarter % 37 == 0))
        moods |= {
            event.number for event in traffic.book.events if (event.state, event.alert.kind) == ("raised", "mood")
        }
    assert len(moods) <= 1
    assert any(event.alert.kind == "viral" for event in traffic.book.events)
