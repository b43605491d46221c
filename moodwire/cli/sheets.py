"""The options that ask for a sheet of posts to label."""

from typing import TYPE_CHECKING

import click

from moodwire.cli.options import Decorator, bundle, option
from moodwire.errors import UsageError

if TYPE_CHECKING:
    from moodwire.export.sheets import SheetPlan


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
        "earlier": option("--except", "earlier", multiple=True, metavar="SHEET", help="Leave out this sheet's posts."),
    }
    if with_random:
        options["random"] = option("--random", is_flag=True, help="Draw the whole sheet at random, as an audit needs.")
        options["seed"] = option("--seed", type=click.IntRange(0), metavar="N", help="Make the draw repeatable.")
    return bundle("sheet_plan", plan, **options)
