"""Options that several commands share, each declared once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli.outputs import InputName, OutputPath, checking_outputs
from moodwire.errors import UsageError

if TYPE_CHECKING:
    from moodwire.analysis.filter import Filter
    from moodwire.export.sheets import SheetPlan
    from moodwire.models.classifier import Classifier
    from moodwire.models.model import Model
    from moodwire.store.store import Store

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class _Listed(click.types.StringParamType):
    """A repeatable option's text. In a variable, `;` separates the values, as each may hold spaces and commas."""

    envvar_list_splitter = ";"


def option(*names: str, **details: Any) -> Decorator:
    """Declares an option that can also be set as MOODWIRE_<NAME>."""
    long = next(name for name in names if name.startswith("--")).partition("/")[0]
    variable = "MOODWIRE_" + long.removeprefix("--").upper().replace("-", "_")
    details.setdefault("show_default", isinstance(details.get("default"), str | float) or None)
    if details.get("multiple") and "type" not in details:
        details["type"] = _Listed()
    return click.option(*names, envvar=variable, show_envvar=True, **details)


def was_typed(name: str) -> bool:
    """Tells whether a parameter was on the command line. A variable may be meant for another command."""
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def sources_argument(required: bool) -> Decorator:
    metavar = "SOURCE..." if required else "[SOURCE...]"
    return click.argument("sources", nargs=-1, type=InputName(), required=required, metavar=metavar)


def bundle(name: str, build: Callable[..., Any], **options: Decorator) -> Decorator:
    """Declares several options that reach the command as one argument, made by `build`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def bundled(**given: Any) -> Any:
            built = build(**{key: given.pop(key) for key in options})
            return command(**given, **{name: built})

        wrapped: Command = bundled
        for add in reversed(options.values()):
            wrapped = add(wrapped)
        return wrapped

    return decorate


@dataclass
class Target:
    """The pipeline that a command works on. Nothing connects until it is used."""

    redis: str | None
    pipeline: str

    @property
    def url(self) -> str:
        from moodwire.connection.local_socket import local_url

        return self.redis or local_url()

    @cached_property
    def store(self) -> "Store":
        from moodwire.store.store import Store

        return Store(self.url, self.pipeline)

    def stores(self, also: Sequence[str]) -> list["Store"]:
        """Opens this pipeline, and others on the same server."""
        return [
            self.store,
            *(Target(self.redis, name).store for name in dict.fromkeys(also) if name != self.pipeline),
        ]

    def stored_model(self, name: str) -> "Model":
        from moodwire.lookup import find_stored_model

        return find_stored_model(name, lambda: self.store)

    def model(self, name: str) -> "Classifier":
        from moodwire.lookup import find_model

        return find_model(name, lambda: self.store)


target_options = bundle(
    "target",
    Target,
    redis=option("--redis", metavar="URL", help="The Redis server. Without it, the one that `moodwire up` runs."),
    pipeline=option("--pipeline", metavar="NAME", default="main", help="The pipeline on that server."),
)
MODEL_HELP = "`default`, `bayes`, `live`, a model file, a stored model's id or its start, or `hf:NAME`."
model_option = option("--model", type=InputName(), metavar="MODEL", default="default", help=MODEL_HELP)
json_option = option("--json", "as_json", is_flag=True, help="Print JSON.")
workers_option = option(
    "--workers", type=click.IntRange(1), default=1, metavar="N", help="How many workers to run (1)."
)
since_option = option(
    "--since", metavar="TIME", help="Start here: an age like 24h, an ISO date or time, or a stream id."
)
until_option = option("--until", metavar="TIME", help="Stop just before this time, written as for --since.")
partial_option = option(
    "--partial", is_flag=True, help="Go on even if some of these posts were dropped at a cap, or are not labelled yet."
)
wait_option = option("--wait", is_flag=True, help="Wait until all these posts are labelled, however long it takes.")
exact_option = option("--exact", is_flag=True, help="In CSV, do not put ' before text that looks like a formula.")
also_option = option("--also", multiple=True, metavar="PIPELINE", help="Serve this pipeline too. May be repeated.")
log_option = option("--log", type=click.Choice(["text", "json"]), default="text", help="The format of log lines.")


def output_option(help_text: str, *names: str, metavar: str = "FILE") -> Decorator:
    """Names a file to write, with -o unless other `names` are given. It may not be an input or another output."""
    declare = option(*names or ("-o", "--output"), type=OutputPath(), metavar=metavar, help=help_text)
    return lambda command: declare(checking_outputs(command))


report_option = output_option("Also write a page with charts and examples.", "--report", metavar="FILE.html")


def _filter(**given: Any) -> "Filter":
    from moodwire.analysis.filter import Filter

    return Filter.parse(**given)


def filter_options(label_help: str, **others: Decorator) -> Decorator:
    """Declares the options that choose among results. The command gets them as the Filter `only`."""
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
    """Declares the options for a sheet to label. The command gets `sheet_plan`, or None without --to-label."""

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


def pipeline_option(pipeline: str) -> str:
    """Gives what a suggested command needs at its end to work on that pipeline."""
    return "" if pipeline == "main" else f" --pipeline {pipeline}"
