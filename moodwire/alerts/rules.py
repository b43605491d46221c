"""When an alert is raised and when it is cleared."""

from collections import Counter
from collections.abc import Callable

from moodwire.alerts import mood
from moodwire.alerts.book import Alert, Book
from moodwire.export.shortlist import gist
from moodwire.store.rollups import ALL, Series

LEADING_SHARE, FEWEST_LEADING = 0.3, 10
"""One text explains a rise if it is this share of the recent negative posts, and at least so many."""
FEWEST_VIRAL = 40
"""Fewer copies than these are no news."""
NEW_NORMAL_SECONDS = 60 * mood.HISTORY_MINUTES
EXAMPLES, LONGEST_EXAMPLE = 3, 280

Negatives = Callable[[str, int], list[str]]
"""The texts of a topic's negative posts of the last so many minutes, the most confident first."""


def review_moods(book: Book, series: Series, now: float, negatives: Negatives) -> None:
    topics = {topic for bucket in series.buckets.values() for topic in bucket}
    topics |= {alert.topic for alert in book.active.values() if alert.kind != "stall"}
    for topic in sorted(topics - {ALL}):
        _review_topic(book, series, now, negatives, topic, may_raise=True)
    # A topic's turn shows in the total too, and is one piece of news.
    explained = any(alert.topic != ALL for alert in book.active.values())
    _review_topic(book, series, now, negatives, ALL, may_raise=not explained)


def _review_topic(book: Book, series: Series, now: float, negatives: Negatives, topic: str, may_raise: bool) -> None:
    own, all_posts = (mood.minutes_of(series, topic, now, reposts) for reposts in (False, True))
    for kind, table in (("mood", own), ("viral", all_posts)):
        if alert := book.active.get(f"{kind}:{topic}"):
            is_ripe = now - alert.raised >= 60 * mood.CALM_MINUTES
            if (
                is_ripe and mood.has_calmed(table, alert.usual, alert.share)
            ) or now - alert.raised > NEW_NORMAL_SECONDS:
                book.clear(alert.key, now)
    if not may_raise or f"mood:{topic}" in book.active:
        return
    longest = (now - book.last_cleared(topic)) / 60
    turn = mood.find_rise(own, longest)
    if rise := turn or (None if f"viral:{topic}" in book.active else mood.find_rise(all_posts, longest)):
        alert = _explained(rise, topic, now, negatives(topic, rise.minutes), is_turn=turn is not None)
        if alert and alert.key not in book.active:
            book.raise_(alert)


def _explained(rise: mood.Rise, topic: str, now: float, texts: list[str], is_turn: bool) -> Alert | None:
    """Copies that no producer marked as reposts look like a turn, until their texts are compared."""
    copies = Counter(map(gist, texts))
    examples = {gist(text): text[:LONGEST_EXAMPLE] for text in reversed(texts)}
    name, (commonest, times) = topic or "All posts", next(iter(copies.most_common(1)), ("", 0))
    recently = f"{rise.posts:,} posts in the last {rise.minutes} minutes"
    figures = f"{rise.share:.0%} of {recently} are negative, up from {rise.usual:.0%}"
    is_one_post = times >= max(LEADING_SHARE * len(texts), FEWEST_LEADING)
    # The reposts of a real turn's posts may well be led by one, so a turn stands if enough others remain.
    if is_one_post and not (
        is_turn and len(copies) >= (rise.share + rise.usual) / 2 * min(rise.posts, len(texts) / rise.share)
    ):
        message = f"{name}: one negative post is going viral, with {times:,} copies. With them, {figures}."
        viral = Alert("viral", topic, message, now, [examples[commonest]], rise.usual, rise.share)
        return viral if times >= FEWEST_VIRAL else None
    if is_turn:
        shown = [examples[key] for key in list(copies)[:EXAMPLES]]
        return Alert("mood", topic, f"{name}: {figures}, reposts aside.", now, shown, rise.usual, rise.share)
    return None
