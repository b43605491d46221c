"""moodwire replay"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec

from moodwire.cli.options import (
    Target,
    json_option,
    option,
    output_option,
    partial_option,
    report_option,
    since_option,
    target_options,
    until_option,
)
from moodwire.cli.progress import progress
from moodwire.cli.scores import shown_scores
from moodwire.cli.sheets import except_option, new_sheet, to_label_option
from moodwire.cli.sources import source_options
from moodwire.cli.terminal import coloured, label_bars, print_json, print_notes, printable, table
from moodwire.errors import SourceError, UsageError
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions


@click.command("replay")
@click.argument("sources", nargs=-1, metavar="[SOURCE...]")
@option(
    "--model", "models", multiple=True, default=["live"], metavar="MODEL", help="Repeat it to compare with the first."
)
@since_option
@until_option
@partial_option
@report_option
@to_label_option("Write the N most disputed posts to -o, to label.")
@except_option
@output_option("The sheet for --to-label: .csv or .xlsx.")
@json_option
@source_options
@target_options
def command(
    sources: tuple[str, ...], models: tuple[str, ...], since: str | None, until: str | None, partial: bool,
    report: Path | None,
    to_label: int | None, earlier: tuple[str, ...], output: Path | None, as_json: bool, options: SourceOptions,
    target: Target,
) -> None:  # fmt: skip
    """Label the retained input again, or a recording or other SOURCE, with one or more models. Changes nothing."""
    from moodwire.export.writers import format_of, write_tables
    from moodwire.replay.comparison import Comparison
    from moodwire.replay.retained import Retained, replay
    from moodwire.report.page import write_report
    from moodwire.store.window import Window

    if bool(to_label) != bool(output) or (sources and (since or until)):
        raise UsageError("--to-label and -o go together, and --since and --until are for the stream, not for a SOURCE.")
    if output:
        format_of(output)
    sheet = new_sheet(to_label, output, earlier)
    comparison = Comparison(
        [target.model(name) for name in models], sheet, [printable(Path(name).name) for name in models]
    )
    if sources:
        inputs = Inputs(sources, replace(options, needs_dates=bool(report)), output or report)
        with progress(lambda: (f"{comparison.all.count:,} posts", inputs.share_read)):
            found = comparison.run(inputs)
        notes = inputs.account()
        if not found["count"]:
            raise SourceError(" ".join(["There are no posts to replay.", *notes]))
    else:
        retained = Retained(target.store, Window.parse(since, until, partial), options)
        with progress(lambda: (f"{retained.posts:,} posts", retained.share)):
            found = replay(retained, comparison)
        notes = retained.notes()
    if odd := found["unscored_truths"]:
        notes.append(f"{odd:,} posts have a truth that the models lack, and are not scored. See --label-map.")
    if report:
        write_report(report, "Replay", found, notes)
    if sheet and output:
        write_tables(output, [sheet.table()])
    print_notes(*notes)
    if as_json:
        print_json(found)
    else:
        click.echo("\n\n".join(_sections(found)))


def _sections(found: dict[str, Any]) -> Iterator[str]:
    from moodwire.models.scoring.scores import Scores

    yield f"Replayed {found['count']:,} posts."
    for model in found["models"]:
        yield f"Model {model['name']} ({model['id']}, {model['algorithm']}, {model['rate']:,} posts a second)"
        yield label_bars(model["labels"])
        if "scores" in model:
            yield shown_scores(msgspec.convert(model["scores"], Scores))
    for pair in found["pairs"]:
        rows = [(coloured(name), *(f"{count:,}" for count in row.values())) for name, row in pair["flips"].items()]
        flips = table([("", *map(printable, pair["flips"])), *rows], "<" + ">" * len(rows))
        yield f"{pair['names'][0]} (down) and {pair['names'][1]} (across) agree on {pair['agreement']:.1%}\n\n{flips}"
    if found.get("disagreements"):
        yield "The most confident disagreements\n\n" + "\n".join(map(_disagreement, found["disagreements"]))
    if found["topics"]:
        yield f"By topic\n\n{_topics(found['topics'])}"
    yield from (pair["difference"]["verdict"] for pair in found["pairs"] if "difference" in pair)


def _disagreement(post: dict[str, Any]) -> str:
    sides = (
        f"{coloured(label)} {confidence:.2f}" + (printable(f" ({', '.join(words)})") if words else "")
        for label, confidence, words in zip(post["labels"], post["confidences"], post["words"], strict=True)
    )
    return f"  {printable(post['text'], 110)}\n      {'  against  '.join(sides)}"


def _topics(topics: dict[str, Any]) -> str:
    labels = list(next(iter(topics.values()))["models"][0]["shares"])
    rows = [("Topic", "Posts", "Model", *map(printable, labels), "Macro recall", "")]
    for name, topic in topics.items():
        for number, model in enumerate(topic["models"]):
            start = ("", "") if number else (printable(name), f"{topic['count']:,}")
            recall = f"{model['scores']['macro_recall']:.1%}" if "scores" in model else "-"
            remark = _against_first(topic["pairs"][number - 1]) if number else ""
            rows.append(
                (*start, model["name"], *(f"{share:.1%}" for share in model["shares"].values()), recall, remark)
            )
    return table(rows, "<><" + ">" * (len(labels) + 1) + "<")


def _against_first(pair: dict[str, Any]) -> str:
    outcomes = {"first": ", worse", "second": ", better", None: ", too close to call"}
    return f"agrees on {pair['agreement']:.1%}" + (
        outcomes[pair["difference"]["better"]] if "difference" in pair else ""
    )
