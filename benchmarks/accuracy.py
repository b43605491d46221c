"""Scores on the public corpora. These do not vary from run to run."""

from collections.abc import Iterator, Sequence

from sklearn.metrics import recall_score
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

import moodwire
from benchmarks.harness import Bench, Row

TITLE = "Accuracy"
TESTS = ("semeval-2017-test", "tse-test", "vader-tweets")


def scores(model: moodwire.Model, rows: tuple[list[str], list[str]]) -> dict:
    return moodwire.compare(rows[0], model, labels=rows[1])["models"][0]["scores"]


def vader_recall(texts: Sequence[str], labels: Sequence[str]) -> float:
    polarity = SentimentIntensityAnalyzer().polarity_scores
    compounds = (polarity(text)["compound"] for text in texts)
    said = ["positive" if score >= 0.05 else "negative" if score <= -0.05 else "neutral" for score in compounds]
    return recall_score(labels, said, average="macro")


def foreign_share(model: moodwire.Model, texts: Sequence[str]) -> float:
    return 100 * model.predict(texts).reasons.count("language") / len(texts)


def rows(bench: Bench) -> Iterator[Row]:
    model, tests = moodwire.load(), {name: bench.labelled(f"labelled/{name}") for name in TESTS}
    for name, test in tests.items():
        found = scores(model, test)
        yield Row(
            f"default model, `{name}`, macro recall",
            100 * found["macro_recall"],
            "%",
            "VADER",
            100 * vader_recall(*test),
        )
        yield Row("its expected calibration error", found["calibration"]["expected_error"], "")
        yield Row("English posts called foreign", foreign_share(model, test[0]), "%")
    for path in sorted((bench.data / "languages").glob("*-val.csv")):
        yield Row(
            f"{path.stem[:-4].title()} posts called foreign",
            foreign_share(model, bench.labelled(f"languages/{path.stem}")[0]),
            "%",
        )
    for algorithm in ("nb", "nb-lr", "knn"):
        trained = moodwire.train(*bench.labelled("labelled/semeval-train"), algorithm)
        yield Row(
            f"`{algorithm}` from `semeval-train` alone, on `{TESTS[0]}`",
            100 * scores(trained, tests[TESTS[0]])["macro_recall"],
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
        ("classic-knn", "movie-reviews", {"tune": True}),
    ):
        trained = moodwire.train(*bench.labelled(f"labelled/{corpus}-train"), recipe=recipe, **options)
        accuracy = scores(trained, bench.labelled(f"labelled/{corpus}-test"))["accuracy"]
        yield Row(f"`{recipe}{' --tune' * bool(options)}`, `{corpus}`, accuracy", 100 * accuracy, "%")
