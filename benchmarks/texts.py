"""Other kinds of text, in bytes a second beside plain tweets, and the classic recipes."""

import random
from collections.abc import Iterator

from nltk import PorterStemmer, TweetTokenizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import moodwire
from benchmarks.harness import TEXTBOOK_KNN, Bench, Row

TITLE = "Kinds of text"
NLTK = "NLTK's tokenizer and stemmer alone"


def stemmed(texts: list[str]) -> list[list[str]]:
    tokenize, stem = (
        TweetTokenizer(preserve_case=False, strip_handles=True, reduce_len=True).tokenize,
        PorterStemmer().stem,
    )
    return [list(map(stem, tokenize(text))) for text in texts]


def rows(bench: Bench) -> Iterator[Row]:
    model, chance = moodwire.load(), random.Random(0)

    def megabytes(texts: list[str]) -> float:
        return bench.rate(model.predict, texts) * len("".join(texts).encode()) / len(texts) / 1e6

    def drawn(first: int, last: int, length: int) -> str:
        return "".join(chr(chance.randrange(first, last)) for _ in range(length))

    reviews, plain = bench.labelled("labelled/movie-reviews-test")[0], megabytes(bench.tweets)
    kinds = {
        "tweets with 20 emoji each": [f"{text[:60]} {drawn(0x1F600, 0x1F650, 20)}" for text in bench.tweets],
        "random Chinese characters": [drawn(0x4E00, 0x6000, 60) for _ in range(15_000)],
        "reviews of 4 kB": reviews,
        "reviews of 100 kB": [" ".join(reviews[at : at + 25]) for at in range(0, len(reviews), 25)],
    }
    for name, texts in kinds.items():
        yield Row(name, megabytes(texts), "MB/s", "plain tweets", plain)
    tweets = bench.tweets[::8]
    bayes = moodwire.train(*bench.labelled("labelled/twitter-samples-train"), recipe="classic-nb")
    yield Row("`classic-nb` on tweets", bench.rate(bayes.predict, tweets), "posts/s", NLTK, bench.rate(stemmed, tweets))
    training = bench.labelled("labelled/movie-reviews-train")
    knn = moodwire.train(*training, recipe="classic-knn", **TEXTBOOK_KNN)
    usual = make_pipeline(CountVectorizer(binary=True, stop_words="english"), KNeighborsClassifier(15)).fit(*training)
    theirs = bench.rate(usual.predict, reviews)
    yield Row("`classic-knn` on reviews", bench.rate(knn.predict, reviews), "posts/s", "scikit-learn KNN", theirs)
