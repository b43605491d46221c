"""The report's sections."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from moodwire.files import replacing
from moodwire.report import charts
from moodwire.report.markup import Markup, table, tag
from moodwire.times import show_duration

HEAD = (
    '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">"""
)
LONGEST_TEXT = 600
MEASURES = {"accuracy": "Accuracy", "macro_recall": "Macro recall", "macro_f1": "Macro F1"}


def write_report(path: Path, title: str, report: dict[str, Any], notes: Sequence[str] = ()) -> None:
    style = Markup((files(__package__) / "report.css").read_text())
    parts = [
        tag("h1", title),
        tag("p", f"{report['count']:,} posts. ", " ".join(notes), class_="quiet"),
        *_sections(report),
    ]
    with replacing(path) as file:
        file.write((HEAD + tag("title", title) + tag("style", style) + tag("main", *parts)).encode(errors="replace"))


def _sections(report: dict[str, Any]) -> Iterator[Markup]:
    models = report["models"]
    labels, scored = list(models[0]["labels"]), [model for model in models if "scores" in model]
    yield from (
        tag("p", pair["difference"]["verdict"], class_="verdict") for pair in report["pairs"] if "difference" in pair
    )
    rows = (
        [one["name"], f"{one['algorithm']} {one['id']}", f"{one['rate']:,}", charts.share_bar(one["shares"])]
        for one in models
    )
    yield tag(
        "section",
        tag("h2", "Labels"),
        table(["Model", "Kind", "Posts a second", "Shares"], rows, "wide"),
        charts.legend(labels),
    )
    if models[0]["timeline"]["buckets"]:
        title = f"Sentiment over time: posts every {show_duration(models[0]['timeline']['seconds'])}"
        yield _side_by_side(title, models, lambda one: [charts.timeline(one["timeline"], labels)])
    if scored:
        yield tag(
            "section",
            tag("h2", f"Scores on the {scored[0]['scores']['count']:,} posts with a known label"),
            _scores(scored),
        )
        yield _side_by_side(
            "Confusion", scored, lambda one: [charts.matrix(one["scores"]["confusion"], "truth ↓ label →")]
        )
        yield _side_by_side("Calibration: how often each confidence was right", scored, _calibration)
    for pair in report["pairs"]:
        flips = charts.matrix(pair["flips"], "{} ↓ {} →".format(*pair["names"]))
        yield tag("section", tag("h2", f"Flips: the models agree on {pair['agreement']:.1%}"), flips)
    if report.get("disagreements"):
        rows = (
            [one["text"][:LONGEST_TEXT], *map(_opinion, one["labels"], one["confidences"], one["words"])]
            for one in report["disagreements"]
        )
        yield tag(
            "section",
            tag("h2", "The most confident disagreements"),
            table(["Post", *report["names"]], rows, "posts"),
        )
    if report["topics"]:
        yield tag("section", tag("h2", "By topic"), _topics(report["topics"]))
    for model in scored:
        rows = (
            [one["text"][:LONGEST_TEXT], one["truth"], _opinion(one["label"], one["confidence"], [])]
            for one in model["scores"]["mistakes"]
        )
        yield tag(
            "section",
            tag("h2", f"The most confident mistakes of {model['name']}"),
            table(["Post", "Truth", "Label"], rows, "posts"),
        )


def _side_by_side(title: str, models: list[Any], draw: Any) -> Markup:
    figures = (tag("figure", tag("figcaption", model["name"]), *draw(model)) for model in models)
    return tag("section", tag("h2", title), tag("div", *figures, class_="across"))


def _calibration(model: dict[str, Any]) -> list[Markup]:
    found = model["scores"]["calibration"]
    return [
        charts.calibration(found["bins"]),
        tag("p", f"Expected error {found['expected_error']:.3f}", class_="quiet"),
    ]


def _scores(models: list[Any]) -> Markup:
    def cell(scores: dict[str, Any], name: str) -> Markup:
        return tag("td", f"{scores[name]:.1%} ", tag("small", "{:.1%} to {:.1%}".format(*scores["intervals"][name])))

    return table(
        ["Model", *MEASURES.values()],
        ([one["name"], *(cell(one["scores"], name) for name in MEASURES)] for one in models),
    )


def _opinion(label: str, confidence: float, words: list[str]) -> Markup:
    return tag("td", f"{label} {confidence:.2f}", tag("div", ", ".join(words), class_="quiet"))


def _topics(topics: dict[str, Any]) -> Markup:
    rows = []
    for name, topic in topics.items():
        for number, model in enumerate(topic["models"]):
            start = [name, f"{topic['count']:,}"] if number == 0 else ["", ""]
            agreement = f"{topic['pairs'][number - 1]['agreement']:.1%}" if number else ""
            recall = f"{model['scores']['macro_recall']:.1%}" if "scores" in model else ""
            rows.append([*start, model["name"], agreement, recall, charts.share_bar(model["shares"])])
    return table(["Topic", "Posts", "Model", "Agreement", "Macro recall", "Shares"], rows, "wide")
