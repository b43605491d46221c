"""moodwire train"""

import logging
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from moodwire.cli import process
from moodwire.cli.options import (
    Target,
    bundle,
    json_option,
    option,
    output_option,
    since_option,
    sources_argument,
    target_options,
)
from moodwire.cli.outputs import InputName, WeightedInputName
from moodwire.cli.scores import shown_scores, shown_tuning
from moodwire.cli.sources import training_options
from moodwire.cli.terminal import print_json, print_notes, printable, progress
from moodwire.errors import MoodwireError, UsageError
from moodwire.models import choices
from moodwire.times import parse_duration

if TYPE_CHECKING:
    from moodwire.models.trainer.settings import TrainSettings
    from moodwire.training.job import TrainingPlan, TrainingReport

log = logging.getLogger("moodwire")

EXTRA_WEIGHT = 0.3
NUMBER = r"\d*\.?\d+"
SECTIONS = {
    "Usual options": "--output --from --algorithm --tune --text-column --label-column --label-map --publish --json",
    "More rows, or a teacher": "--stream --since --extra --teacher --holdout",
    "Going live": "--force --every --redis --pipeline",
    "Settings of the model": "--recipe --language --bias --vectors --encoder --epochs",
    "Settings of knn": "--k --weighting --select --threshold --metric --keep-text",
}
"""The options under each heading of --help. All others say how to read the sources."""


class Sectioned(click.Command):
    """A command whose help lists its options under the headings of SECTIONS."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (one for one in self.params if isinstance(one, click.Option))
        records = {one.opts[-1]: record for one in options if (record := one.get_help_record(ctx))}
        sections = {title: [records.pop(name) for name in names.split()] for title, names in SECTIONS.items()}
        for title, listed in (*sections.items(), ("Reading the sources", list(records.values()))):
            with formatter.section(title):
                formatter.write_dl(listed)


def _extra(text: str) -> tuple[str, float]:
    found = re.fullmatch(rf"(.+)=({NUMBER})", text)
    if found and not 0 < float(found[2]) <= 100:
        raise UsageError(f"The weight in --extra {text} must be above 0, and at most 100.")
    return (found[1], float(found[2])) if found else (text, EXTRA_WEIGHT)


def _bias(text: str) -> dict[str, float]:
    pairs = [re.fullmatch(rf"\s*(.+?)\s*=\s*([+-]?{NUMBER})\s*", pair) for pair in text.lower().split(",")]
    if not all(pair and abs(float(pair[2])) <= 100 for pair in pairs):
        raise UsageError(f"--bias cannot use {text!r}. Write it like neutral=0.2,negative=-0.1.")
    return {pair[1]: float(pair[2]) for pair in pairs if pair}


def _settings(
    vectors: bool, encoder: str | None, bias: str | None, languages: tuple[str, ...], **given: Any
) -> "TrainSettings":
    from moodwire.models.trainer.settings import TrainSettings

    chosen = encoder or (choices.DEFAULT_ENCODER if vectors else None)
    return TrainSettings(encoder=chosen, bias=_bias(bias) if bias else None, languages=languages or None, **given)


settings_options = bundle(
    "settings",
    _settings,
    algorithm=option(
        "--algorithm",
        type=click.Choice(choices.ALGORITHMS),
        help="The kind of model (nb-lr, unless the recipe has its own).",
    ),
    recipe=option("--recipe", type=click.Choice(choices.RECIPES), default="default", help="How texts are read."),
    tune=option("--tune", is_flag=True, help="Search the settings that are not given, by cross-validation."),
    vectors=option("--vectors", is_flag=True, help="Fold in pretrained word vectors. Needs the `vectors` extra."),
    encoder=option("--encoder", metavar="NAME", help="Another sentence-transformers model for --vectors."),
    bias=option("--bias", metavar="LABEL=LOG_ODDS", help="Say a label more or less often, as in neutral=0.2."),
    languages=option(
        "--language", "languages", multiple=True, metavar="CODE", help="The posts' language, if it is not detected."
    ),
    epochs=option("--epochs", type=int, help="network: how often it reads each row (4)."),
    k=option("--k", type=int, help="How many neighbours vote."),
    weighting=option("--weighting", type=click.Choice(choices.WEIGHTINGS), help="How features are weighted."),
    select=option("--select", type=click.Choice(choices.SELECTIONS), help="How features are chosen."),
    threshold=option("--threshold", type=float, help="The least variance or |r| that --select keeps."),
    metric=option("--metric", type=click.Choice(choices.METRICS), help="The distance."),
    keep_text=option("--keep-text", is_flag=True, help="Store the training texts, for --explain to show."),
)


@click.command("train", cls=Sectioned)
@sources_argument(required=False)
@output_option("The model file to write. Without it and --publish, ID.model.")
@option(
    "--stream",
    is_flag=True,
    help="Also train on the retained input's posts: all with --teacher, else those with a `truth`.",
)
@since_option
@option(
    "--extra",
    multiple=True,
    type=WeightedInputName(),
    metavar="SOURCE[=WEIGHT]",
    help="A supporting corpus, whose rows count less (0.3).",
)
@option(
    "--from",
    "base",
    type=InputName(),
    metavar="MODEL",
    help="Adapt this model to the rows, instead of starting from nothing.",
)
@option(
    "--teacher", type=InputName(), metavar="MODEL", help="Let this model label the posts, so that they need no labels."
)
@option(
    "--holdout",
    type=float,
    metavar="FRACTION",
    help="The share of rows kept back for scoring (0.1; classic recipes 0).",
)
@settings_options
@option("--publish", is_flag=True, help="Store the model and make it live, unless it is worse than the live one.")
@option("--force", is_flag=True, help="Publish even a worse model, or one with other labels.")
@option("--every", metavar="DURATION", help="Train again at this interval, such as 6h, until stopped.")
@json_option
@training_options
@target_options
def command(extra: tuple[str, ...], every: str | None, as_json: bool, target: Target, **given: Any) -> None:
    """Train a model on labelled posts, or on a teacher's answers, and score it on rows that it has not seen."""
    from moodwire.training.job import TrainingPlan

    plan = TrainingPlan(extras=tuple(map(_extra, extra)), **given)
    if every is None:
        _round(plan, target, as_json)
        return
    if not (seconds := parse_duration(every)) or "-" in plan.sources or not (plan.output or plan.publish):
        raise UsageError("--every needs a duration above 0, sources that can be read again, and -o or --publish.")
    process.set_up_logs("text")
    digest = None
    with suppress(KeyboardInterrupt):  # a model is saved and published in one step each, so any moment is safe
        while True:
            try:
                digest = _round(plan, target, as_json, digest)
            except UsageError:
                raise
            except MoodwireError as error:  # too few rows, an outage or a worse model may be over by the next round
                log.warning("%s", error, extra={"event": "round_failed"})
            time.sleep(seconds)


def _round(plan: "TrainingPlan", target: Target, as_json: bool, last_digest: str | None = None) -> str | None:
    """Trains once, unless the rows are those of the last round, and returns their digest."""
    from moodwire.training.job import NotPublishedError, Training

    training = Training(plan, lambda: target.store)
    try:
        with progress(training.progress):
            report = training.run(unless=last_digest)
    except NotPublishedError as error:
        _print(error.report, target, as_json)
        raise
    if report:
        _print(report, target, as_json)
    else:
        log.info("No new rows.", extra={"event": "unchanged"})
    return training.digest


def _print(report: "TrainingReport", target: Target, as_json: bool) -> None:
    print_notes(*report.notes)
    if as_json:
        print_json(report)
        return
    click.echo("\n\n".join([*_what_was_trained(report), *_how_good(report)]))
    if report.published:
        click.echo(f"Published: {report.id} is now live in the pipeline {target.pipeline}.")


def _what_was_trained(report: "TrainingReport") -> Iterator[str]:
    provenance = report.provenance
    counts = ", ".join(f"{count:,} {label}" for label, count in provenance["rows_by_label"].items())
    if extras := sum(extra["rows"] for extra in provenance.get("extras", ())):
        counts += f" and {extras:,} extra rows"
    kind = report.algorithm if report.recipe == "default" else report.recipe
    how = f"Adapted {provenance['adapted_from']} to" if "adapted_from" in provenance else f"Trained {kind} on"
    if teacher := report.teacher:
        kept = f", and {teacher.remembered:,} of its answers were kept from before" if teacher.remembered else ""
        yield printable(f"The teacher {teacher.model} labelled {teacher.asked:,} posts{kept}.")
    yield printable(f"{how} {counts}: {report.features:,} features.")
    if report.dropped_labels:
        yield printable(f"No row is labelled {' or '.join(report.dropped_labels)}, so the new model never says that.")
    if (trials := provenance.get("tuning")) and provenance["settings"].get("tune"):
        yield shown_tuning(trials)
    elif trials and report.algorithm == "knn":
        chosen = " ".join(f"--{name} {provenance['settings'][name]}" for name in trials[0]["settings"])
        yield f"Cross-validation chose {chosen}."


def _how_good(report: "TrainingReport") -> Iterator[str]:
    from moodwire.models.scoring.paired import verdict

    if scores := report.holdout:
        agrees = (
            f", it agrees with the teacher on {scores.accuracy:.1%}. By the teacher's labels" if report.teacher else ""
        )
        yield f"On {scores.count:,} held-out posts{agrees}:\n\n{shown_scores(scores)}"
    if report.against:
        said = verdict(report.against, "the old model", "the new one")
        yield said[0].upper() + said[1:]
    yield printable(f"Model {report.id}" + (f" is saved in {report.output}." if report.output else "."))
    if report.comparison and not (report.against and report.comparison.live == report.provenance["adapted_from"]):
        yield verdict(report.comparison, report.comparison.live, report.id)
