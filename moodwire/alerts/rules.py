"""When alerts on the mood and on stalls are raised, changed and cleared. One incident raises one alert."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from moodwire.alerts import rises
from moodwire.alerts.evidence import LONGEST_EXAMPLE, Evidence
from moodwire.alerts.rises import Minutes, Rise
from moodwire.grouping import gist
from moodwire.store.alerts import EXAMPLES, STALL, Alert, AlertLog, show_minute
from moodwire.store.health import Problem
from moodwire.store.rollups import ALL, OTHER, Series

LEADING_SHARE, FEWEST_LEADING = 0.3, 10
"""One text explains a rise if it is this share of the recent negative posts, and at least so many."""
FEWEST_VIRAL = 40
"""Fewer copies than these are no news."""
NEW_NORMAL_SECONDS = 60 * rises.HISTORY_MINUTES
EXPLAINING_SHARE = 0.6
"""A rise in all posts is one topic's if that topic has this share of the extra negative posts."""
SAME_INCIDENT_SECONDS = 300
SETTLING_SHARE = 1 / 3
"""Of the time that a stall must last to be raised, its end or a new cause must last this share."""


@dataclass(frozen=True)
class MoodReview:
    """One look at the rollups, which raises and clears the log's alerts on the mood."""

    log: AlertLog
    series: Series
    now: float
    evidence: Evidence

    def run(self) -> None:
        for alert in list(self.log.active.values()):
            if alert.kind != "stall" and self._is_over(alert):
                self.log.clear(alert.key, self.now)
        for topic in self._topics():
            if (found := self._find(topic)) and not self._is_in_general_alert(*found):
                self._raise(topic, *found)
        # A topic's turn shows in the total too, and is the same news.
        if all(alert.topic == ALL for alert in self.log.active.values()) and (found := self._find(ALL)):
            self._raise(*self._traced(*found), found[1])

    def _topics(self) -> list[str]:
        return sorted({topic for bucket in self.series.buckets.values() for topic in bucket} - {ALL, OTHER})

    def _table(self, topic: str, kind: str) -> Minutes:
        """Gives a topic's minutes: without reposts for a turn of the mood, and with them for a viral post."""
        return rises.minutes_of(self.series, topic, self.now, reposts=kind == "viral")

    def _is_over(self, alert: Alert) -> bool:
        age = self.now - alert.raised
        if age < 60 * rises.CALM_MINUTES:
            return False
        table = self._table(alert.topic, alert.kind)
        return age > NEW_NORMAL_SECONDS or rises.has_calmed(table, alert.usual, alert.share)

    def _find(self, topic: str) -> tuple[Rise, str] | None:
        """Finds a rise that has no alert yet, and the kind of table that shows it."""
        longest = (self.now - self.log.last_cleared(topic)) / 60
        for kind in ("mood", "viral"):
            if f"{kind}:{topic}" in self.log.active:
                return None
            if rise := rises.find_rise(self._table(topic, kind), longest):
                return rise, kind
        return None

    def _is_in_general_alert(self, rise: Rise, kind: str) -> bool:
        """Tells whether the alert on all posts covers a topic's rise. It does unless that is later and far higher."""
        general = self.log.active.get(f"mood:{ALL}") or self.log.active.get(f"viral:{ALL}")
        if general is None:
            return False
        overall = rises.measure(self._table(ALL, kind), rise.minutes, general.usual)
        began_later = self._start_of(rise) > general.raised + SAME_INCIDENT_SECONDS
        return not (began_later and rises.stands_out(rise, overall.share))

    def _traced(self, rise: Rise, kind: str) -> tuple[str, Rise]:
        """Finds the topic that a rise in all posts comes from, if there is one, with its own figures."""
        by_topic = {topic: rises.within(self._table(topic, kind), rise) for topic in self._topics()}
        topic = max(by_topic, key=lambda topic: by_topic[topic].extra_negatives, default=None)
        if topic is None or by_topic[topic].extra_negatives < EXPLAINING_SHARE * rise.extra_negatives:
            return ALL, rise
        return (topic, by_topic[topic]) if rises.is_ongoing(self._table(topic, kind), by_topic[topic]) else (ALL, rise)

    def _start_of(self, rise: Rise) -> int:
        return (int(self.now // 60) - rise.minutes + 1) * 60

    def _raise(self, topic: str, rise: Rise, kind: str) -> None:
        began = self._start_of(rise)
        texts = self.evidence.negatives(topic, began)
        copies = Counter(map(gist, texts))
        examples = {gist(text): text[:LONGEST_EXAMPLE] for text in reversed(texts)}
        alert = Alert(kind, topic, "", self.now, usual=rise.usual, share=rise.share, began=began, posts=rise.posts)
        if _is_one_post(copies, rise, kind):
            [(commonest, alert.copies)] = copies.most_common(1)
            alert.kind, alert.examples = "viral", [examples[commonest]]
        elif kind == "mood":
            alert.examples = [examples[key] for key in list(copies)[:EXAMPLES]]
            alert.themes = self.evidence.themes(topic, texts)
        if alert.key not in self.log.active and (alert.kind == "mood" or alert.copies >= FEWEST_VIRAL):
            alert.message = _message(alert)
            self.log.raise_(alert)


def _is_one_post(copies: Counter[str], rise: Rise, kind: str) -> bool:
    """Tells whether copies of one text make the rise. If no producer marked them, they look like a turn."""
    if max(copies.values(), default=0) < max(LEADING_SHARE * copies.total(), FEWEST_LEADING):
        return False
    # One post may well lead the reposts of a real turn. So a turn stands if, with each text counted once, the
    # negative share is still nearer the new one than the usual one.
    sampled_posts = min(rise.posts, copies.total() / rise.share)
    return kind == "viral" or len(copies) < (rise.share + rise.usual) / 2 * sampled_posts


def _message(alert: Alert) -> str:
    name = alert.topic or "All posts"
    span = f"from {show_minute(alert.start)} to {show_minute(alert.raised)}"
    figures = f"{alert.share:.0%} of {alert.posts:,} posts {span} were negative, up from {alert.usual:.0%}"
    if alert.kind == "viral":
        return f"{name}: one negative post went viral, with {alert.copies:,} copies. With them, {figures}."
    return f"{name}: {figures}, reposts aside."


class Stalls:
    """Keeps one log's stall alert in step with the problems, and lets a passing one go by."""

    def __init__(self, stall_after: float) -> None:
        self._stall_after = stall_after
        self._differs_since: float | None = None

    def review(self, log: AlertLog, problems: Sequence[Problem], now: float) -> None:
        active, causes = log.active.get(STALL), sorted({problem.cause for problem in problems})
        if (active is None and not causes) or (active and causes and active.causes == causes):
            self._differs_since = None
            return
        since = self._differs_since = self._differs_since or now
        if now - since < self._stall_after * (SETTLING_SHARE if active else 1):
            return
        self._differs_since = None
        message = " ".join(["The pipeline has stalled.", *(problem.message for problem in problems)])
        if active is None:
            log.raise_(Alert("stall", "", message, now, began=since, causes=causes))
        elif causes:
            log.change(replace(active, message=message, causes=causes), now)
        else:
            log.clear(STALL, now)
