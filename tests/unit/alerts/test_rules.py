"""Simulated traffic, a minute at a time, through the rules that the watcher uses."""

import math
from collections import Counter

import numpy as np
import pytest

from moodwire.alerts.rises import HISTORY_MINUTES
from moodwire.alerts.rules import MoodReview, Stalls
from moodwire.store.alerts import AlertLog, show_minute
from moodwire.store.health import Problem
from moodwire.store.rollups import ALL, REPOSTS, Series


class Traffic:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.book, self.buckets, self.texts, self.minute = AlertLog(), {}, {}, 1_000_000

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
            MoodReview(self.book, Series(self.buckets), self.minute * 60 + 59, self).run()
        return [(event.state, event.alert.kind, event.alert.topic) for event in self.book.events]

    def negatives(self, topic, since):
        return [text for minute in range(since // 60, self.minute + 1) for text in self.texts.get(minute, ())]

    def themes(self, topic, negatives):
        return []


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("reposted", "minutes"), [(0, 5), (0.5, 10)])
def test_a_turn_is_raised_once_within_500_own_posts_and_cleared_once(seed, reposted, minutes):
    traffic = Traffic(seed)
    assert traffic.live(40, 100, 0.2, reposted) == []
    assert traffic.live(minutes, 100, 0.4, reposted) == [("raised", "mood", "acme")]
    assert len(traffic.live(30, 100, 0.4, reposted)) == 1
    assert len(traffic.book.events[0].alert.examples) == 3
    assert traffic.live(70, 100, 0.2, reposted)[1:] == [("cleared", "mood", "acme")]


def mixed(traffic, minutes, **topics):
    """Each topic has a rate a minute and a negative share. Returns the alerts that have been raised."""
    for _ in range(minutes):
        traffic.minute += 1
        bucket = {ALL: Counter()}
        for name, (rate, share) in topics.items():
            negative = int(traffic.random.binomial(rate, share))
            bucket[name] = Counter(negative=negative, neutral=rate - negative)
            bucket[ALL].update(bucket[name])
        traffic.buckets[traffic.minute * 60] = bucket
        traffic.texts[traffic.minute] = [f"post {traffic.minute}-{at}" for at in range(bucket[ALL]["negative"])]
        MoodReview(traffic.book, Series(traffic.buckets), traffic.minute * 60 + 59, traffic).run()
    return [event.alert for event in traffic.book.events if event.state == "raised"]


@pytest.mark.parametrize("seed", range(5))
def test_one_incident_raises_one_alert_that_says_when_it_began(seed):
    """A topic with no past cannot be tested alone, so its incident shows in all posts first."""
    traffic = Traffic(seed)
    assert mixed(traffic, 60, steady=(100, 0.2), launch=(0, 0)) == []
    began = (traffic.minute + 1) * 60
    mixed(traffic, 3, steady=(100, 0.2), launch=(60, 0.6))
    [alert] = mixed(traffic, 40, steady=(100, 0.2), launch=(60, 0.9))
    assert (alert.topic, abs(alert.began - began) <= 120) == ("launch", True)
    assert show_minute(alert.began) in alert.message


@pytest.mark.parametrize("seed", range(5))
def test_a_general_turn_is_not_raised_again_for_its_topics_but_a_later_incident_is(seed):
    traffic, names = Traffic(seed), "abcdefghij"
    mixed(traffic, 60, **dict.fromkeys(names, (20, 0.2)))
    assert [alert.topic for alert in mixed(traffic, 30, **dict.fromkeys(names, (20, 0.33)))] == [ALL]
    later = mixed(traffic, 10, **dict.fromkeys(names, (20, 0.33)) | {"c": (20, 0.95)})
    assert [alert.topic for alert in later] == [ALL, "c"]


@pytest.mark.parametrize(("quiet_minutes", "later_rate"), [(25, 0), (6, 0), (4, 100)])
def test_a_rise_that_is_over_when_it_is_first_seen_raises_nothing(quiet_minutes, later_rate):
    """As when a backlog is labelled: the posts after the rise are calm, or have not been counted yet."""
    minutes = [(100, 20)] * 40 + [(100, 70)] * 7 + [(later_rate, later_rate // 5)] * quiet_minutes
    traffic = Traffic(0)
    for minute, (posts, negative) in enumerate(minutes, traffic.minute):
        counts = Counter(negative=negative, neutral=posts - negative)
        traffic.buckets[60 * minute] = {ALL: counts, "acme": counts}
    MoodReview(traffic.book, Series(traffic.buckets), 60 * minute + 59, traffic).run()
    assert traffic.book.events == []


def test_a_stall_follows_its_cause_and_ignores_a_passing_one():
    book, stalls = AlertLog(), Stalls(60)
    idle, full = [Problem("no_workers", "No worker runs.")], [Problem("redis_full", "Redis is full.")]
    for now, problems in [(1, idle), (30, []), (40, idle), (70, full), (100, idle), (110, full), (130, full)]:
        stalls.review(book, problems, now)
    assert [
        (event.state, event.at, event.alert.began, event.alert.message.partition(". ")[2]) for event in book.events
    ] == [
        ("raised", 100, 40, "No worker runs."),
        ("changed", 130, 40, "Redis is full."),
    ]


@pytest.mark.parametrize("marked", [True, False])
def test_one_post_going_viral_is_reported_as_that(marked):
    traffic = Traffic(0)
    traffic.live(40, 100, 0.2)
    assert traffic.live(8, 100, 0.2, viral=150, marked=marked) == [("raised", "viral", "acme")]
    assert traffic.book.events[0].alert.examples == ["the viral one"]
    assert traffic.live(70, 100, 0.2)[1:] == [("cleared", "viral", "acme")]


@pytest.mark.slow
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
