"""The options that choose among results."""

from typing import TYPE_CHECKING, Any

from moodwire.cli.options import bundle, option

if TYPE_CHECKING:
    from moodwire.store.selection import Selection


def _selection(labels: tuple[str, ...], topics: tuple[str, ...], **given: Any) -> "Selection":
    from moodwire.store.selection import Selection

    labels, topics = (tuple(name for listed in names for name in listed.split(",")) for names in (labels, topics))
    return Selection(labels, topics, **given)


selection_options = bundle(
    "selection",
    _selection,
    labels=option("--label", "labels", multiple=True, metavar="LABEL", help="Only this label. May be repeated."),
    topics=option("--topic", "topics", multiple=True, metavar="NAME", help="Only this topic. May be repeated."),
    min_confidence=option("--min-confidence", type=float, default=0.0, metavar="P", help="At least this confidence."),
    max_confidence=option("--max-confidence", type=float, default=1.0, metavar="P", help="At most this confidence."),
    no_reposts=option("--no-reposts", is_flag=True, help="Leave out retweets and boosts."),
)
