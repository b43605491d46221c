"""moodwire train"""

import logging
import threading
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from moodwire.cli import logs
from moodwire.cli.options import Target, json_option, option, output_option, since_option, target_options
from moodwire.cli.progress import progress
from moodwire.cli.scores import left_out, shown_scores, shown_tuning
from moodwire.cli.sources import training_options
from moodwire.cli.terminal import print_json, print_notes, printable
from moodwire.cli.train_options import parse_extra, settings_options
from moodwire.errors import MoodwireError, UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions
from moodwire.times import parse_duration

if TYPE_CHECKING:
    from moodwire.models.model import Model
    from moodwire.models.trainer.settings import TrainSettings
    from moodwire.training.job import TrainingJob


@dataclass
class Round:
    """One training, from reading the sources to publishing."""

    sources: tuple[str, ...]
    extra: tuple[str, ...]
    stream: bool
    since: str | None
    output: Path | None
    holdout: float | None
    base: str | None
    publish: bool
    force: bool
    as_json: bool
    settings: "TrainSettings"
    options: SourceOptions
    target: Target
    stage: str = ""
    last_data: str | None = None

    def run(self) -> None:
        from moodwire.models.scoring.paired import verdict
        from moodwire.store.registry import Registry
        from moodwire.training.job import TrainingJob, TrainingPlan

        registry = Registry(self.target.store) if self.publish else None
        plan = TrainingPlan(self.settings, self.holdout, self.target.model(self.base) if self.base else None)
        inputs, self.stage = Inputs(self.sources, replace(self.options, labelled=True), self.output), ""
        with TrainingJob(plan, lambda stage: setattr(self, "stage", stage)) as job:
            with progress(lambda: (self.stage or f"Reading: {inputs.tally.read:,} posts", None)):
                self._read(job, inputs)
                if job.digest == self.last_data:
                    logging.getLogger("moodwire").info("No new rows.", extra={"event": "unchanged"})
                    return
                model = job.train()
                report = {**model.describe(), "holdout": job.score(model), "left_out": job.labelled.as_dict()}
                is_first = registry and not registry.live()
                rival = plan.base or (self.target.model("default") if is_first else None)
                report["against"] = job.against(rival, model) if rival else None
            print_notes(*inputs.account(), *left_out(job.labelled.as_dict()))
            path = self.output or (None if self.publish else Path(f"{model.id}.model"))
            if path:
                model.save(path)
            report |= {"output": path and str(path), "published": False, "input": inputs.tally.as_dict()}
            if not self.as_json:
                click.echo(_shown(model, report, plan.base))
            try:
                if registry:
                    with progress(lambda: (self.stage, None)):
                        report |= {"comparison": job.publish(registry, model, self.force), "published": True}
                self.last_data = job.digest
            finally:
                if self.as_json:
                    print_json(msgspec.to_builtins(report))
                elif report["published"]:
                    compared = report["comparison"]
                    click.echo(f"{verdict(compared, compared.live, model.id)}\n" if compared else "", nl=False)
                    click.echo(f"Published: {model.id} is now live in the pipeline {self.target.pipeline}.")

    def _read(self, job: "TrainingJob", inputs: Inputs) -> None:
        from moodwire.replay.retained import Retained
        from moodwire.store.window import Window

        extras = [
            (chain.from_iterable(map(inputs.read, Inputs([source], inputs.options, self.output).sources)), weight)
            for source, weight in map(parse_extra, self.extra)
        ]
        streamed = (
            Retained(self.target.store, Window.parse(self.since, None), self.options).with_truth()
            if self.stream
            else ()
        )
        job.read(chain(inputs, streamed), extras)


@click.command("train")
@click.argument("sources", nargs=-1, metavar="SOURCE...")
@output_option("The model file to write. Without it and --publish, ID.model.")
@option("--stream", is_flag=True, help="Also train on the retained input's posts that have a `truth`.")
@since_option
@option("--extra", multiple=True, metavar="SOURCE[=WEIGHT]", help="A supporting corpus, whose rows count less (0.3).")
@option("--from", "base", metavar="MODEL", help="Adapt this model to the rows, instead of starting from nothing.")
@option("--holdout", type=float, metavar="FRACTION", help="Rows kept for scoring (0.1; 0 for the classic recipes).")
@settings_options
@option("--publish", is_flag=True, help="Store the model and make it live, unless it is clearly worse.")
@option("--force", is_flag=True, help="Publish even a worse model, or one with other labels.")
@option("--every", metavar="DURATION", help="Train again at this interval, such as 6h, until stopped.")
@json_option
@training_options
@target_options
def command(every: str | None, **given: Any) -> None:
    """Train a model on labelled posts, and score it on rows that it has not seen."""
    one = Round(**given)
    if not (one.sources or one.stream):
        raise UsageError("Give a file of labelled posts, or --stream for those on the stream.")
    if (one.force and not one.publish) or (one.since and not one.stream):
        raise UsageError("--force goes with --publish, and --since with --stream.")
    if every is None:
        one.run()
        return
    if not (seconds := parse_duration(every)) or "-" in one.sources or not (one.output or one.publish):
        raise UsageError("--every needs a duration above 0, sources that can be read again, and -o or --publish.")
    logs.set_up("text")
    try:
        while True:
            _run_or_log(one)
            threading.Event().wait(seconds)
    except KeyboardInterrupt:  # a model is saved and published in one step each, so any moment is safe
        return


def _run_or_log(one: Round) -> None:
    """On a schedule, too few rows, an outage or a worse model may all be over by the next round."""
    try:
        one.run()
    except UsageError:
        raise
    except MoodwireError as error:
        logging.getLogger("moodwire").warning("%s", error, extra={"event": "round_failed"})


def _shown(model: "Model", report: dict[str, Any], base: "Model | None") -> str:
    from moodwire.models.scoring.paired import verdict

    provenance = model.provenance
    counts = ", ".join(f"{count:,} {label}" for label, count in provenance["rows_by_label"].items())
    if extras := sum(extra["rows"] for extra in provenance.get("extras", ())):
        counts += f" and {extras:,} extra rows"
    kind = report["algorithm"] if report["recipe"] == "default" else report["recipe"]
    how = f"Adapted {base.id} to" if base else f"Trained {kind} on"
    parts = [printable(f"{how} {counts}: {report['features']:,} features.")]
    if base and (dropped := sorted(set(base.labels) - set(model.labels))):
        parts.append(printable(f"No row is labelled {' or '.join(dropped)}, so the new model never says that."))
    if provenance["settings"].get("tune") and "tuning" in provenance:
        parts.append(shown_tuning(provenance["tuning"]))
    if scores := report["holdout"]:
        parts.append(f"On {scores.count:,} held-out posts:\n\n{shown_scores(scores)}")
    if report["against"]:
        said = verdict(report["against"], "the old model" if base else "the shipped model", "the new one")
        parts.append(said[0].upper() + said[1:])
    parts.append(printable(f"Model {model.id}" + (f" is saved in {report['output']}." if report["output"] else ".")))
    return "\n\n".join(parts)
