"""The options that choose among results, and those that ask for a sheet of them to label."""

from typing import TYPE_CHECKING, Any

import click

from moodwire.cli.options import Decorator, bundle, option
from moodwire.cli.outputs import InputName
from moodwire.errors import UsageError

if TYPE_CHECKING:
    from moodwire.analysis.filter import Filter
    from moodwire.export.sheets import SheetPlan


def _filter(labels: tuple[str, ...], where: tuple[str, ...], topics: tuple[str, ...] = (), **given: Any) -> "Filter":
    from moodwire.analysis.filter import Filter, parse_where

    labels, topics = (tuple(name for listed in names for name in listed.split(",")) for names in (labels, topics))
    return Filter(labels, topics, where=parse_where(where), **given)


def filter_options(label_help: str, **others: Decorator) -> Decorator:
    """The command gets `only`, a Filter."""
    where_help = "Only posts with this value in this column, in any letter case. May be repeated."
    return bundle(
        "only",
        _filter,
        where=option("--where", multiple=True, metavar="COLUMN=VALUE", help=where_help),
        labels=option("--label", "labels", multiple=True, metavar="LABEL", help=f"{label_help} May be repeated."),
        **others,
    )


selection_options = filter_options(
    "Only this label.",
    topics=option("--topic", "topics", multiple=True, metavar="NAME", help="Only this topic. May be repeated."),
    min_confidence=option("--min-confidence", type=float, default=0.0, metavar="P", help="At least this confidence."),
    max_confidence=option("--max-confidence", type=float, default=1.0, metavar="P", help="At most this confidence."),
    no_reposts=option("--no-reposts", is_flag=True, help="Leave out retweets and boosts."),
)


def sheet_options(help_text: str, with_random: bool = True) -> Decorator:
    """The command gets `sheet_plan`, which is None unless --to-label is given."""

    def plan(
        size: int | None, earlier: tuple[str, ...], random: bool = False, seed: int | None = None
    ) -> "SheetPlan | None":
        if size is None:
            if earlier or random or seed is not None:
                raise UsageError("--except, --random and --seed go with --to-label.")
            return None
        from moodwire.export.sheets import SheetPlan

        if not with_random:
            return SheetPlan(size, 0, earlier)
        return SheetPlan(size, 1 if random else 0.5, earlier, seed)

    options = {
        "size": option("--to-label", "size", type=click.IntRange(1), metavar="N", help=help_text),
        "earlier": option(
            "--except",
            "earlier",
            multiple=True,
            type=InputName(),
            metavar="SHEET",
            help="Leave out this sheet's posts.",
        ),
    }
    if with_random:
        options["random"] = option("--random", is_flag=True, help="Draw the whole sheet at random, as an audit needs.")
        options["seed"] = option("--seed", type=click.IntRange(0), metavar="N", help="Make the draw repeatable.")
    return bundle("sheet_plan", plan, **options)
