"""Accuracy beside speed, for moodwire and its peers. It also draws the README's picture."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.metrics import recall_score
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import moodwire
from benchmarks.accuracy import REPORTING, vader_recall
from benchmarks.harness import Bench, Row
from benchmarks.peers import bayes
from benchmarks.predict import fastest_transformer, tokenized, trained_fasttext

TITLE = "Accuracy beside speed"
PICTURE = Path(__file__).parent.parent / "docs/accuracy-and-speed.svg"
ROBERTA_RECALL = 71.3
"""Published for the fine-tuned model in TweetEval (Barbieri and others, 2020). Only its speed is measured."""
OURS, THEIRS = "#0b63c5", "#6b7280"


class Point(NamedTuple):
    name: str
    recall: float
    rate: float


def points(bench: Bench) -> Iterator[Point]:
    texts, labels = bench.labelled(f"labelled/{REPORTING}")

    def recall(said: list[str]) -> float:
        return 100 * recall_score(labels, said, labels=sorted(set(labels)), average="macro")

    for name, shown in (("default", "moodwire"), ("bayes", "moodwire, bayes")):
        model = moodwire.load(name)
        rate = bench.rate(lambda texts, model=model: model.predict(texts).labels, bench.tweets)
        yield Point(shown, recall(model.predict(texts).labels), rate)
    fast = trained_fasttext(bench)
    said = [best.removeprefix("__label__") for (best,) in fast.predict(list(map(tokenized, texts)))[0]]
    yield Point("fastText", recall(said), bench.rate(fast.predict, list(map(tokenized, bench.tweets))))
    counts = bayes.fit(*bench.labelled("labelled/semeval-train"))
    yield Point("scikit-learn Bayes", recall(counts.predict(texts)), bench.rate(counts.predict_proba, bench.tweets))
    polarity = SentimentIntensityAnalyzer().polarity_scores
    rate = bench.rate(lambda texts: list(map(polarity, texts)), bench.tweets[::5])
    yield Point("VADER", 100 * vader_recall(texts, labels), rate)
    yield Point("RoBERTa-base (published score)", ROBERTA_RECALL, fastest_transformer(bench)[1])


def draw(found: list[Point]) -> None:
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, recall, rate in found:
        colour = OURS if name.startswith("moodwire") else THEIRS
        axes.plot(rate, recall, "o", color=colour, markersize=8)
        axes.annotate(name, (rate, recall), (8, 0), textcoords="offset points", va="center", color=colour)
    axes.set(
        xscale="log", xlim=(10, 3e7), xlabel="Posts a second on one core", ylabel="Macro recall on SemEval-2017, %"
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(y=0.1)
    axes.grid(color="#e5e7eb")
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "moodwire"}):
        figure.savefig(PICTURE, metadata={"Date": None})


def rows(bench: Bench) -> Iterator[Row]:
    found = list(points(bench))
    draw(found)
    for point in found:
        yield Row(f"{point.name}: {point.recall:.1f}% macro recall", point.rate, "posts/s")
