"""The topics that a pipeline tracks. Workers give them to every post, and feeds listen for them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from moodwire.errors import StreamError, UsageError
from moodwire.posts import MAX_TOPIC_LENGTH, MAX_TOPICS
from moodwire.store import feeds
from moodwire.store.scripts import script
from moodwire.store.store import Partition, Store
from moodwire.times import show_time

VERSION = 1
MOST_TERMS = 100
LONGEST_TERM = 200


class Topic(msgspec.Struct, frozen=True):
    name: str
    terms: tuple[str, ...]
    since: str
    """When it was added, in UTC. Posts that were labelled earlier do not have it."""


class StoredTopic(Topic, frozen=True, omit_defaults=True):
    """Adds what only the dashboard needs to know."""

    edited: str | None = None
    """When its terms last changed."""
    is_theme: bool = False
    """Whether it was made from a theme. The terms of other topics are names, and make no themes."""

    @property
    def public(self) -> Topic:
        return Topic(self.name, self.terms, self.since)


class _Stored(msgspec.Struct):
    v: int
    topics: msgspec.Raw


def tracked(store: Store) -> list[Topic]:
    """Lists the topics in the order in which they were added. It is cheap enough to ask every second."""
    return [topic.public for topic in stored_topics(store)]


def stored_topics(store: Store) -> list[StoredTopic]:
    return _decode(_read(store))


def tracked_terms(store: Store) -> dict[str, tuple[str, ...]]:
    """The same topics, in the form that `--track` gives."""
    return {topic.name: topic.terms for topic in tracked(store)}


def naming_terms(store: Store) -> list[str]:
    """The terms that name what the posts are about, and so make no themes: those of its topics and of its feeds'."""
    of_feeds = (terms for stored in feeds.reports(store) for terms in stored.report.terms.values())
    own = (topic.terms for topic in stored_topics(store) if not topic.is_theme)
    return [term for terms in (*own, *of_feeds) for term in terms]


def track(store: Store, given: Mapping[str, Sequence[str]], is_theme: bool = False) -> list[Topic]:
    """Adds topics, and returns them. One that is there already, in any letter case, only gets the new terms."""
    checked = {name.strip(): _checked_terms(name.strip(), terms) for name, terms in given.items()}
    store.set_up()
    now = show_time(int(store.first.call("TIME")[0]) * 1000)

    def add(topics: dict[str, StoredTopic]) -> None:
        for name, terms in checked.items():
            old = topics.get(name.lower(), StoredTopic(name, terms, now, is_theme=is_theme))
            topics[name.lower()] = old if old.terms == terms else replace(old, terms=terms, edited=now)
        if len(topics) > MAX_TOPICS:
            raise UsageError(f"A pipeline tracks at most {MAX_TOPICS} topics. Make room: moodwire track remove NAME")

    topics = _change(store, add)
    return [topics[name].public for name in dict.fromkeys(map(str.lower, checked))]


def untrack(store: Store, names: Iterable[str]) -> None:
    """Removes topics, which results and counts keep. A mistyped name is reported before anything changes."""
    unwanted = {name.strip().lower(): name for name in names}
    if missing := unwanted.keys() - {topic.name.lower() for topic in tracked(store)}:
        raise UsageError(f"The pipeline {store.name} has no topic {unwanted[min(missing)]!r}. See: moodwire track list")

    def remove(topics: dict[str, StoredTopic]) -> None:
        for name in unwanted:
            topics.pop(name, None)

    _change(store, remove)


def _checked_terms(name: str, given: Sequence[str]) -> tuple[str, ...]:
    terms = tuple(dict.fromkeys(filter(None, (" ".join(term.split()) for term in given)))) or (name,)
    if not (0 < len(name) <= MAX_TOPIC_LENGTH and name.isprintable()) or "," in name:
        raise UsageError(f"{name!r:.80} cannot name a topic. Use 1 to {MAX_TOPIC_LENGTH} characters, and no comma.")
    if len(terms) > MOST_TERMS or not all(len(term) <= LONGEST_TERM and _is_text(term) for term in terms):
        raise UsageError(f"A topic takes up to {MOST_TERMS} terms, each of up to {LONGEST_TERM} printable characters.")
    return terms


def _is_text(term: str) -> bool:
    """Whether a term is printable, apart from the joiners that emoji and some scripts are written with."""
    return term.replace("\u200c", "").replace("\u200d", "").isprintable()


@script("set_up.lua", confirm=True)
def swap_setting(first: Partition, /, *, name: str, expected: str, value: str) -> bool:
    """Stores a setting, unless someone has changed it since the caller read it."""


def _change(store: Store, edit: Callable[[dict[str, StoredTopic]], None]) -> dict[str, StoredTopic]:
    """Edits the topics, by their names in lower case. It starts again if someone else changed them meanwhile."""
    while True:
        before = _read(store)
        topics = {topic.name.lower(): topic for topic in _decode(before)}
        edit(topics)
        after = msgspec.json.encode({"v": VERSION, "topics": list(topics.values())})
        if swap_setting(store.first, name="topics", expected=before.decode(), value=after.decode()):
            return topics


def _read(store: Store) -> bytes:
    return store.first.call("HGET", store.first.keys.settings, "topics") or b""


def _decode(data: bytes) -> list[StoredTopic]:
    if not data:
        return []
    stored = msgspec.json.decode(data, type=_Stored)
    if stored.v > VERSION:
        raise StreamError("This pipeline's topics were stored by a later moodwire. Upgrade this one.")
    return msgspec.json.decode(stored.topics, type=list[StoredTopic])
