"""Which posts to keep, and which topics each is about."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from moodwire.admission.mentions import MentionFinder, Mentions
from moodwire.grouping import topic_names
from moodwire.languages import names_only_others, primary_subtag
from moodwire.posts import MENTIONS_FIELD, Posts

_decode_mentions = msgspec.json.Decoder(dict[str, list[str]]).decode


def with_topics(posts: Posts, found: Mapping[int, Mentions]) -> Posts:
    """Adds the topics that were found in each row's text to those that the post has already."""
    if not found:
        return posts
    listings, terms = list(posts.column("topics")), list(posts.column(MENTIONS_FIELD))
    for row, mentions in found.items():
        if listings[row]:
            earlier = read_mentions(terms[row])
            mentions = Mentions({name: earlier.get(name, [name]) for name in topic_names(listings[row])} | mentions)
        listings[row], terms[row] = mentions.listed, mentions.terms
    has_terms = any(terms) or MENTIONS_FIELD in posts.columns
    return posts.with_columns(posts.columns | {"topics": listings} | ({MENTIONS_FIELD: terms} if has_terms else {}))


def read_mentions(cell: Any) -> dict[str, list[str]]:
    """The terms by topic in a cell of MENTIONS_FIELD. A topic that has none there is mentioned by its name."""
    try:
        return _decode_mentions(cell) if cell else {}
    except (msgspec.DecodeError, TypeError):
        return {}


class Filter:
    def __init__(
        self,
        track: Mapping[str, Sequence[str]],
        exclude: Sequence[str] = (),
        lang: Sequence[str] = (),
        no_reposts: bool = False,
    ) -> None:
        """`track` has each topic's terms. If there are any, only posts about some topic pass."""
        self._topics = MentionFinder(track) if track else None
        self._excluded = MentionFinder({"excluded": exclude}) if exclude else None
        self._languages = tuple(primary_subtag(code) or code for code in lang)
        self._no_reposts = no_reposts

    def apply(self, posts: Posts) -> Posts:
        """The posts that pass. With topics to track, `topics` says which each matched."""
        if not (self._topics or self._excluded or self._languages or self._no_reposts):
            return posts
        texts, kept = posts.texts, set(range(len(posts)))
        if self._topics:
            found = self._topics.find(texts)
            others = {name: column for name, column in posts.columns.items() if name not in ("topics", MENTIONS_FIELD)}
            posts, kept = with_topics(posts.with_columns(others), found), set(found)
        if self._excluded:
            kept -= self._excluded.find(texts).keys()
        if self._languages:
            langs = posts.column("lang")
            foreign = {tags for tags in set(langs) if tags and names_only_others(tags, self._languages)}
            kept = {row for row in kept if langs[row] not in foreign}
        if self._no_reposts:
            reposts = posts.reposts()
            kept = {row for row in kept if not reposts[row]}
        return posts.take(sorted(kept))
