"""Labelling in one process, on one core."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import fasttext
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import moodwire
from benchmarks.harness import Bench, Row
from benchmarks.peers import bayes, roberta

TITLE = "Labelling in Python"
FASTTEXT = "fastText, on text tokenized beforehand"


def tokenized(text: str) -> str:
    return " ".join(re.findall(r"[\w']+|[^\w\s]", re.sub(r"https?://\S+|@\w+", " ", text.lower())))


def trained_fasttext(bench: Bench) -> Any:
    texts, labels = bench.labelled("labelled/semeval-train")
    corpus = bench.scratch / "fasttext.txt"
    corpus.write_text(
        "".join(f"__label__{label} {tokenized(text)}\n" for text, label in zip(texts, labels, strict=True))
    )
    return fasttext.train_supervised(str(corpus), dim=10, wordNgrams=2, thread=1, verbose=0)


@cache
def fastest_transformer(bench: Bench) -> tuple[str, float]:
    few = bench.tweets[:: len(bench.tweets) // 512]
    rates = {name: bench.rate(predict, few) for name, predict in roberta.runtimes(bench.scratch).items()}
    fastest = max(rates, key=rates.__getitem__)
    return f"RoBERTa-base, batched by length ({fastest})", rates[fastest]


def rows(bench: Bench) -> Iterator[Row]:
    texts, labels = bench.labelled("labelled/semeval-train")
    fast = trained_fasttext(bench)
    vader, few = SentimentIntensityAnalyzer(), bench.tweets[::5]
    model, linear = moodwire.load(), moodwire.load("bayes")
    ours, linear_rate, fast_rate, singly, vader_rate = bench.rates(
        (lambda texts: model.predict(texts).labels, bench.tweets),
        (lambda texts: linear.predict(texts).labels, bench.tweets),
        (fast.predict, list(map(tokenized, bench.tweets))),
        (lambda texts: list(map(moodwire.classify, texts)), few),
        (lambda texts: list(map(vader.polarity_scores, texts)), few),
    )
    peers = {
        FASTTEXT: fast_rate,
        "scikit-learn Bayes": bench.rate(bayes.fit(texts, labels).predict_proba, bench.tweets),
        "VADER": vader_rate,
    }
    for name, rate in peers.items():
        yield Row("`model.predict`", ours, "posts/s", name, rate)
    yield Row("`model.predict`", ours, "posts/s", *fastest_transformer(bench))
    yield Row("`model.predict` with `bayes`", linear_rate, "posts/s", FASTTEXT, peers[FASTTEXT])
    yield Row("`moodwire.classify`, a text at a time", singly, "posts/s", "VADER", vader_rate)
    knn = moodwire.train(texts, labels, "knn")
    brute = make_pipeline(TfidfVectorizer(), KNeighborsClassifier(100, algorithm="brute", metric="cosine"))
    ours, theirs = bench.rates(
        (knn.predict, bench.tweets), (brute.fit(texts, labels).predict_proba, bench.tweets[::10])
    )
    yield Row(f"`knn`, {len(texts):,} training rows", ours, "posts/s", "scikit-learn brute-force cosine", theirs)
