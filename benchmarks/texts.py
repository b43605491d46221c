"""Other kinds of text, in bytes a second beside plain tweets, and the classic recipes."""

import random
from collections.abc import Iterator

import moodwire
from benchmarks.harness import Bench, Row

TITLE = "Kinds of text"


def rows(bench: Bench) -> Iterator[Row]:
    model, chance = moodwire.load(), random.Random(0)

    def megabytes(texts: list[str]) -> float:
        return bench.rate(model.predict, texts) * len("".join(texts).encode()) / len(texts) / 1e6

    def drawn(first: int, last: int, length: int) -> str:
        return "".join(chr(chance.randrange(first, last)) for _ in range(length))

    reviews, plain = bench.labelled("labelled/movie-reviews-test")[0], megabytes(bench.tweets)
    kinds = {
        "tweets with 20 emoji each": [f"{text[:60]} {drawn(0x1F600, 0x1F650, 20)}" for text in bench.tweets],
        "Arabic tweets": bench.labelled("languages/arabic-val")[0] * 60,
        "random Chinese characters": [drawn(0x4E00, 0x6000, 60) for _ in range(15_000)],
        "reviews of 4 kB": reviews,
        "reviews of 100 kB": [" ".join(reviews[at : at + 25]) for at in range(0, len(reviews), 25)],
    }
    for name, texts in kinds.items():
        yield Row(name, megabytes(texts), "MB/s", "plain tweets", plain)
    for recipe, corpus, texts in (
        ("classic-nb", "twitter-samples", bench.tweets[::8]),
        ("classic-knn", "movie-reviews", reviews),
    ):
        trained = moodwire.train(*bench.labelled(f"labelled/{corpus}-train"), recipe=recipe)
        yield Row(f"`{recipe}` on its kind of text", bench.rate(trained.predict, texts), "posts/s")
