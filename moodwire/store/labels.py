"""The labels that people have given to posts in the dashboard. They outlast the results."""

import time
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from moodwire.errors import UsageError
from moodwire.grouping import moments
from moodwire.posts import Posts
from moodwire.results import Results
from moodwire.sheets import DOUBTFUL, DRAWN, RANDOM
from moodwire.store import quotes
from moodwire.store.quotes import Quote
from moodwire.store.store import Store
from moodwire.wire.deletions import identities

MOST_LABELS = 100_000
LONGEST_TEXT = 20_000


class Draw(msgspec.Struct, frozen=True):
    """The posts that a random sample was drawn from. Its labels can speak only for those."""

    since: int
    until: int | None
    topic: str
    words: tuple[str, ...]
    """The search, in one or more parts."""
    at: float
    """Posts that arrived later had no chance to be drawn."""


class Label(Quote, kw_only=True):
    label: str
    given_at: float
    draw: Draw | None
    """None if the person chose the post."""
    time: float
    lang: str | None
    topics: str | None
    model: str
    said: str
    """The label that the model had given."""
    probabilities: dict[str, float]


def give(store: Store, post: Results, label: str | None, draw: Draw | None = None) -> None:
    """Labels the one post of a batch, or with None takes its label back. A drawn post stays drawn if relabelled."""
    [result] = post
    name = f"label:{result.key}"
    if label is None:
        quotes.drop(store, [name])
        return
    if label not in post.predictions.classes:
        raise UsageError(f"The model has no label {label[:40]!r}. Give one of {', '.join(post.predictions.classes)}.")
    [earlier] = quotes.fetch(store, [name], Label)
    if not earlier and store.first.call("HLEN", store.first.keys.quotes) >= MOST_LABELS:
        raise UsageError(f"A pipeline keeps {MOST_LABELS:,} labels. Label further posts in a sheet: export --to-label")
    [identity] = identities(post.posts)
    lang, topics = (post.posts.column(field)[0] for field in ("lang", "topics"))
    given = Label.of(
        identity,
        LONGEST_TEXT,
        label=label,
        given_at=time.time(),
        draw=draw or (earlier.draw if earlier else None),
        time=float(moments(post.posts)[0]),
        lang=lang,
        topics=topics,
        model=result.model,
        said=result.label,
        probabilities=result.probabilities,
    )
    quotes.keep(store, {name: given})


def labels_of(store: Store, keys: Sequence[str]) -> list[Label | None]:
    return quotes.fetch(store, [f"label:{key}" for key in keys], Label)


def all_labels(store: Store) -> list[Label]:
    """Lists the labels in the order in which they were given."""
    return sorted(dict(quotes.scan(store, "label:*", Label)).values(), key=lambda label: label.given_at)


def with_labels(store: Store, streamed: Iterable[Posts]) -> Iterator[Posts]:
    """The posts that people have labelled, and then the stream's others. A person's label replaces a `truth`."""
    labels = all_labels(store)
    if labels:
        yield Posts(
            {
                "id": [label.id for label in labels],
                "text": [label.text for label in labels],
                "truth": [label.label for label in labels],
                DRAWN: [RANDOM if label.draw else DOUBTFUL for label in labels],
            }
        )
    relabelled = {(label.entry, label.id) for label in labels}
    for posts in streamed:
        names = zip(posts.column("entry"), posts.column("id"), strict=True)
        rows = [row for row, name in enumerate(names) if name not in relabelled]
        yield posts if len(rows) == len(posts) else posts.take(rows)
