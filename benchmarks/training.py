"""Training on the SemEval tweets, with imports done and kernels compiled."""

from collections.abc import Callable, Iterator
from functools import partial

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import moodwire
from benchmarks.harness import Bench, Row, seconds
from benchmarks.peers import bayes

TITLE = "Training"


def regression(texts: list[str], labels: list[str]) -> None:
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    make_pipeline(vectorizer, LogisticRegression(class_weight="balanced", max_iter=300)).fit(texts, labels)


def rows(bench: Bench) -> Iterator[Row]:
    texts, labels = bench.labelled("labelled/semeval-train")

    def timer(train: Callable[[list[str], list[str]], object]) -> Callable[[], float]:
        train(texts[:200], labels[:200])
        return lambda: seconds(lambda: train(texts, labels))

    for algorithm, name, theirs in (
        ("nb", "scikit-learn Bayes, words only", bayes.fit),
        ("nb-lr", "scikit-learn TF-IDF and logistic regression", regression),
    ):
        own, other = bench.in_turns(timer(partial(moodwire.train, algorithm=algorithm)), timer(theirs))
        yield Row(f"`{algorithm}`, {len(texts):,} tweets", own, "s", name, other)
