"""The posts that an alert quotes, and its themes. The texts are kept in store/quotes.py, and not in the book."""

from contextlib import suppress

from moodwire.connection.failures import FullError
from moodwire.grouping import moments
from moodwire.store import quotes, results
from moodwire.store.alerts import Alert, AlertLog
from moodwire.store.pipeline import Store
from moodwire.store.quotes import Quote
from moodwire.store.selection import Selection
from moodwire.wire.deletions import identities

EXAMPLES, LONGEST_EXAMPLE = 3, 280
THEMES = 5
SAMPLED_POSTS = 2000


class Evidence:
    """Reads the posts behind a rise, for one review of the rollups."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._quotes: dict[str, Quote] = {}

    def negatives(self, topic: str, since: float) -> list[str]:
        """The texts of the topic's latest negative posts from that time on, the most confident first."""
        found = []
        for batch in results.latest(self._store, SAMPLED_POSTS, Selection(("negative",), _named(topic)).apply):
            for moment, result, identity in zip(moments(batch.posts), batch, identities(batch.posts), strict=True):
                if moment >= since:
                    found.append(result)
                    quote = Quote(**identity._replace(text=result.text[:LONGEST_EXAMPLE])._asdict())
                    self._quotes[quote.text] = quote
        return [result.text for result in sorted(found, key=lambda result: -result.confidence)]

    def themes(self, topic: str, negatives: list[str]) -> list[str]:
        """The phrases that set those negative posts apart from the topic's other recent posts."""
        from moodwire.reports.themes import find_themes  # Polars would slow the start of every dashboard

        batches = results.latest(self._store, 3 * SAMPLED_POSTS, Selection(topics=_named(topic)).apply)
        others = {text for batch in batches for text in batch.posts.texts}.difference(negatives)
        return [theme.phrase for theme in find_themes(negatives, sorted(others), _named(topic), THEMES)]

    def file_examples(self, book: AlertLog) -> None:
        """Moves the book's texts to the quotes. Those that release 0.1.0 left there name no post."""
        for alert in book.alerts:
            named = zip(_names(alert), alert.examples, strict=False)
            with suppress(FullError):  # the alert matters more than its examples
                quotes.keep(self._store, {name: self._quotes.get(text) or Quote(text=text) for name, text in named})
            alert.examples = []


def examples_of(store: Store, alert: Alert) -> list[str]:
    return alert.examples or [quote.text for quote in quotes.fetch(store, _names(alert), Quote) if quote]


def quoted_in(book: AlertLog) -> set[str]:
    return {name for alert in book.alerts for name in _names(alert)}


def _names(alert: Alert) -> list[str]:
    count = 0 if alert.kind == "stall" else EXAMPLES
    return [f"example:{int(1000 * alert.raised)}:{alert.key}:{number}" for number in range(count)]


def _named(topic: str) -> tuple[str, ...]:
    return (topic,) if topic else ()
