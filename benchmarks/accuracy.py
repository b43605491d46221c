"""Scores on the public corpora. These do not vary from run to run."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean

import pandas
from sklearn.metrics import recall_score
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import moodwire
from benchmarks.harness import TEXTBOOK_KNN, Bench, Row

TITLE = "Accuracy"
REPORTING = "semeval-2017-test"
CHOOSING = ("tse-test", "vader-tweets", "dynasent-r2-test", "brands-sxsw")
TOWARD = ("mams-test", "news-test")
HARD_CASES = Path(__file__).parent.parent / "tests/unit/models/cases/hard.jsonl"


def scores(model: moodwire.Model, rows: tuple[list[str], list[str]]) -> dict:
    return moodwire.compare(rows[0], model, labels=rows[1])["models"][0]["scores"]


def vader_recall(texts: Sequence[str], labels: Sequence[str]) -> float:
    polarity = SentimentIntensityAnalyzer().polarity_scores
    compounds = (polarity(text)["compound"] for text in texts)
    said = ["positive" if score >= 0.05 else "negative" if score <= -0.05 else "neutral" for score in compounds]
    return recall_score(labels, said, average="macro")


def unknown_share(model: moodwire.Model, texts: Sequence[str]) -> float:
    return 100 * model.predict(texts).labels.count("unknown") / len(texts)


def share_error(model: moodwire.Model, texts: Sequence[str], labels: Sequence[str]) -> float:
    """The mean, over the labels, of how many points the model's share is off."""
    said = model.predict(texts).counts()
    labelled = len(texts) - said["unknown"]
    return mean(100 * abs(said[label] / labelled - labels.count(label) / len(labels)) for label in model.labels)


def figures(bench: Bench, model: moodwire.Model) -> Iterator[tuple[str, float, str]]:
    """What is measured of each shipped model, with its unit."""
    tests = {name: bench.labelled(f"labelled/{name}") for name in (REPORTING, *CHOOSING)}
    found = {name: scores(model, test) for name, test in tests.items()}
    for name in tests:
        yield f"`{name}`", 100 * found[name]["macro_recall"], "%"
    yield "the mean of those four", mean(100 * found[name]["macro_recall"] for name in CHOOSING), "%"
    yield "their mean error in label shares", mean(share_error(model, *tests[name]) for name in CHOOSING), "points"
    errors = [found[name]["calibration"]["expected_error"] for name in CHOOSING]
    yield "their mean expected calibration error", mean(errors), ""
    hard = pandas.read_json(HARD_CASES, lines=True)
    yield "hard cases, share right", 100 * (hard.label == model.predict(hard.text).labels).mean(), "%"
    for name in TOWARD:
        rows = pandas.read_csv(bench.data / "toward" / f"{name}.csv", keep_default_na=False)
        said = model.predict(rows.text, toward=rows.target if model.reads_toward else None).labels
        yield (
            f"toward a subject, `{name}`",
            100 * recall_score(rows.label, said, labels=model.labels, average="macro"),
            "%",
        )
    english = [text for texts, _ in tests.values() for text in texts]
    yield "posts of the five English sets called `unknown`", unknown_share(model, english), "%"


def rows(bench: Bench) -> Iterator[Row]:
    model, tests = moodwire.load(), {name: bench.labelled(f"labelled/{name}") for name in (REPORTING, "tse-test")}
    for (job, ours, unit), (_, linear, _) in zip(
        figures(bench, model), figures(bench, moodwire.load("bayes")), strict=True
    ):
        yield Row(f"`default`: {job}", ours, unit, "`bayes`", linear)
    recall = 100 * scores(model, tests[REPORTING])["macro_recall"]
    yield Row(f"`default`: `{REPORTING}`", recall, "%", "VADER", 100 * vader_recall(*tests[REPORTING]))
    for algorithm in ("nb", "nb-lr", "knn", "network"):
        trained = moodwire.train(*bench.labelled("labelled/semeval-train"), algorithm)
        yield Row(
            f"`{algorithm}` from `semeval-train` alone, on `{REPORTING}`",
            100 * scores(trained, tests[REPORTING])["macro_recall"],
            "%",
        )
    few = [column[::70] for column in bench.labelled("labelled/tse-train")]
    adapted, alone = (
        100 * scores(moodwire.train(*few, base=base), tests["tse-test"])["macro_recall"] for base in (model, None)
    )
    yield Row(f"default model adapted to {len(few[0])} rows, on `tse-test`", adapted, "%", "those rows alone", alone)
    for recipe, corpus, options in (
        ("classic-nb", "twitter-samples", {}),
        ("classic-knn", "movie-reviews", {}),
        ("classic-knn", "movie-reviews", TEXTBOOK_KNN),
    ):
        trained = moodwire.train(*bench.labelled(f"labelled/{corpus}-train"), recipe=recipe, **options)
        accuracy = scores(trained, bench.labelled(f"labelled/{corpus}-test"))["accuracy"]
        yield Row(f"`{recipe}`{' as in the textbook' * bool(options)}, `{corpus}`, accuracy", 100 * accuracy, "%")
