"""The default model's other languages: their scores, and their speed beside English and a multilingual transformer."""

import json
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np
from sklearn.metrics import f1_score

import moodwire
from benchmarks.harness import Bench, Row
from benchmarks.peers import roberta

TITLE = "Other languages"
XLM_R = "FacebookAI/xlm-roberta-base"
REVIEWS = Path(__file__).parent.parent / "tests/unit/models/cases/reviews.jsonl"
TIMED_POSTS = 20_000


def corpora(bench: Bench, pattern: str) -> dict[str, tuple[list[str], list[str]]]:
    paths = sorted(bench.data.glob(f"{pattern}.csv"))
    return {path.stem: bench.labelled(str(path.relative_to(bench.data).with_suffix(""))) for path in paths}


def macro_f1(model: moodwire.Model, texts: list[str], labels: list[str]) -> float:
    """The model chooses among the labels that the set has, and an `unknown` is a miss."""
    found, names = model.predict(texts), np.array(model.labels)
    said = np.where(found.codes < 0, "unknown", names[(found.probabilities * np.isin(names, labels)).argmax(axis=1)])
    return 100 * f1_score(labels, said, labels=sorted(set(labels)), average="macro")


def unknown_share(model: moodwire.Model, texts: list[str]) -> float:
    return 100 * model.predict(texts).counts()["unknown"] / len(texts)


def accuracy_rows(bench: Bench, model: moodwire.Model) -> Iterator[Row]:
    validation = corpora(bench, "languages/*-val")
    known = validation | corpora(bench, "multilingual/choose/*")
    scores = {name: macro_f1(model, *rows) for name, rows in known.items()}
    for name, score in scores.items():
        yield Row(f"macro F1, `{name}`", score, "%")
    yield Row("macro F1, the mean of the six `-val` sets", mean(scores[name] for name in validation), "%")
    most = max(unknown_share(model, texts) for texts, _ in known.values())
    yield Row("the largest share of `unknown` in those sets", most, "%")
    for name, (texts, _) in corpora(bench, "multilingual/other/*").items():
        yield Row(f"`unknown` in `{name}`", unknown_share(model, texts), "%")
    right: dict[str, list[bool]] = {}
    for case in map(json.loads, REVIEWS.read_text(encoding="utf-8").splitlines()):
        said = model.predict(case["texts"]).labels
        right.setdefault(case["language"], []).extend(label == case["label"] for label in said)
    yield Row("short reviews, share right in the worst language", 100 * min(map(mean, right.values())), "%")


def speed_rows(bench: Bench, model: moodwire.Model) -> Iterator[Row]:
    def megabytes(texts: list[str], rate: float) -> float:
        return rate * len("".join(texts).encode()) / len(texts) / 1e6

    by_language: dict[str, list[str]] = {}
    for name, (texts, _) in corpora(bench, "multilingual/train/*").items():
        by_language.setdefault(name[:2], []).extend(texts)
    for language, texts in by_language.items():
        posts = (texts * (TIMED_POSTS // len(texts) + 1))[:TIMED_POSTS]
        ours, english = bench.rates((model.predict, posts), (model.predict, bench.tweets))
        job = f"`model.predict`, posts in `{language}`"
        yield Row(job, megabytes(posts, ours), "MB/s", "English", megabytes(bench.tweets, english))
    mixed = [text for texts in by_language.values() for text in texts[:: len(texts) // 2000]]
    runtimes = roberta.runtimes(bench.scratch, XLM_R)
    rates = {name: bench.rate(predict, mixed[:: len(mixed) // 512]) for name, predict in runtimes.items()}
    fastest = max(rates, key=rates.__getitem__)
    peer = f"XLM-R base, batched by length ({fastest})"
    yield Row("`model.predict`, the nine mixed", bench.rate(model.predict, mixed), "posts/s", peer, rates[fastest])


def rows(bench: Bench) -> Iterator[Row]:
    yield from accuracy_rows(bench, moodwire.load())
    yield from speed_rows(bench, moodwire.load())
