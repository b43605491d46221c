"""The posts that an alert quotes, and its themes."""

from msgspec.structs import replace

from moodwire.analysis.filter import Filter
from moodwire.analysis.themes import find_themes
from moodwire.grouping import moments
from moodwire.store import results
from moodwire.store.alerts import THEMES
from moodwire.store.quotes import Quote
from moodwire.store.store import Store
from moodwire.store.topics import naming_terms
from moodwire.wire.deletions import identities, retweeted_author

LONGEST_EXAMPLE = 280
SAMPLED_POSTS = 2000


class Evidence:
    """Reads the posts behind a rise, for one review of the rollups."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.sources: dict[str, Quote] = {}
        """For each text that an alert may quote, the post that it is from."""

    def negatives(self, topic: str, since: float) -> list[str]:
        """Gives the texts of the topic's latest negative posts from that time on, the most confident first."""
        found = []
        for batch in results.latest(self._store, SAMPLED_POSTS, Filter(("negative",), _named(topic)).apply):
            for moment, result, identity in zip(moments(batch.posts), batch, identities(batch.posts), strict=True):
                if moment >= since:
                    found.append(result)
                    quote = Quote.of(identity, LONGEST_EXAMPLE)
                    self.sources[quote.text] = quote
        return [result.text for result in sorted(found, key=lambda result: -result.confidence)]

    def themes(self, topic: str, negatives: list[str]) -> list[str]:
        """Names the themes of those negative posts. Each counts as a quote of a post that has its words."""
        batches = results.latest(self._store, 3 * SAMPLED_POSTS, Filter(topics=_named(topic)).apply)
        others = {text for batch in batches for text in batch.posts.texts}.difference(negatives)
        names, phrases = [*_named(topic), *naming_terms(self._store)], []
        for theme in find_themes(negatives, sorted(others), names, THEMES):
            having = (text for text in negatives if all(word in text.lower() for word in theme.phrase.split()))
            if text := next(having, None):
                source = self.sources[text[:LONGEST_EXAMPLE]]
                author = retweeted_author(text) or source.author
                self.sources[theme.phrase] = replace(source, text=theme.phrase, author=author)
                phrases.append(theme.phrase)
        return phrases


def _named(topic: str) -> tuple[str, ...]:
    return (topic,) if topic else ()
