"""Which posts to keep, and which topics each is about."""

import re
from collections.abc import Mapping, Sequence

from moodwire.languages import names_only_others, primary_subtag
from moodwire.posts import Posts, is_repost

# Letters and digits of the scripts that put spaces between words.
_WORDLIKE = r"[^\W_\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff]"


class Terms:
    """Matches whole words in any letter case. `#AcmeFail` and `@acme_help` have the word acme; `pacmen` has not."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._hints = [max(re.split(r"[\s'’]+", term.lower()), key=len) for term in terms]
        spelled = "|".join(r"[\s_-]*".join(map(_spelled, term.split())) for term in terms)
        edge = rf"(?:(?<!{_WORDLIKE})|(?!{_WORDLIKE}))"
        self._word = re.compile(rf"{edge}(?i:{spelled}){edge}")
        self._in_tag = re.compile(
            rf"(?:(?<=[#@_])|(?<=[a-z0-9])(?=[A-Z]))(?i:{spelled})(?:{edge}|(?<=[a-z])(?=[A-Z0-9]))"
        )

    def rows_in(self, texts: Sequence[str], lowered: Sequence[str]) -> set[int]:
        """A plain search for each term's longest word rules out nearly every text, far quicker than the pattern."""
        likely = {row for hint in self._hints for row, text in enumerate(lowered) if hint in text}
        return {row for row in likely if self._matches(texts[row])}

    def _matches(self, text: str) -> bool:
        return bool(self._word.search(text) or any(map(self._in_tag.search, re.findall(r"[#@]\w+", text))))


def _spelled(word: str) -> str:
    return re.sub("['’]", "['’]", re.escape(word))


class Filter:
    def __init__(
        self,
        track: Mapping[str, Sequence[str]],
        exclude: Sequence[str] = (),
        lang: Sequence[str] = (),
        no_reposts: bool = False,
    ) -> None:
        """`track` has each topic's terms. If there are any, only posts about some topic pass."""
        self._topics = {name: Terms(terms) for name, terms in track.items()}
        self._excluded = Terms(exclude) if exclude else None
        self._languages = tuple(primary_subtag(code) or code for code in lang)
        self._no_reposts = no_reposts

    def apply(self, posts: Posts) -> Posts:
        """The posts that pass. With topics to track, `topics` says which each matched."""
        if not (self._topics or self._excluded or self._languages or self._no_reposts):
            return posts
        texts, kept = posts.texts, set(range(len(posts)))
        lowered = list(map(str.lower, texts)) if self._topics or self._excluded else []
        matched = {name: terms.rows_in(texts, lowered) for name, terms in self._topics.items()}
        if matched:
            kept = set().union(*matched.values())
        if self._excluded:
            kept -= self._excluded.rows_in(texts, lowered)
        if self._languages:
            langs = posts.column("lang")
            others = {tags for tags in set(langs) if tags and names_only_others(tags, self._languages)}
            kept = {row for row in kept if langs[row] not in others}
        if self._no_reposts:
            reposts = posts.column("repost")
            kept = {row for row in kept if not is_repost(reposts[row]) and not texts[row].startswith("RT @")}
        passed = posts.take(rows := sorted(kept))
        if matched:
            passed.columns["topics"] = [
                ",".join(name for name, found in matched.items() if row in found) for row in rows
            ]
        return passed
