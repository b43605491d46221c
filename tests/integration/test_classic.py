import pytest

from support.servers import wait_for


@pytest.fixture
def nltk_data(shared, cli):
    cli.environment["NLTK_DATA"] = str(shared / "data/nltk_data")
    return shared / "data/labelled"


def test_classic_nb_counts_as_the_textbook_does(cli, nltk_data, tmp_path):
    rows = ["positive,i am happy", *(f"negative,i am {word}" for word in ("tricked", "sad", "tired", "tired"))]
    (tmp_path / "book.csv").write_text("\n".join(["label,text", *rows]))
    cli("train", "book.csv", "--recipe", "classic-nb", "-o", "book.model")
    words = {
        one["word"]: (one["positive"], one["negative"])
        for one in cli.json("model", "words", "book.model", "--ratio", 2)
    }
    assert words == {"happi": (1, 0), "trick": (0, 1), "sad": (0, 1), "tire": (0, 2)}
    assert [one["word"] for one in cli.json("model", "words", "book.model", "--ratio", 3)] == ["tire"]


def test_classic_nb_reaches_its_reference_values(cli, nltk_data):
    trained = cli.json("train", nltk_data / "twitter-samples-train.csv", "--recipe", "classic-nb", "-o", "nb.model")
    scores = cli.json("evaluate", nltk_data / "twitter-samples-test.csv", "--model", "nb.model", "--mistakes", "all")
    assert (trained["features"], scores["accuracy"], len(scores["mistakes"])) == (9159, 0.9955, 9)
    smiled = cli.json("classify", "She smiled.", "--model", "nb.model", "--explain")
    assert smiled["explanation"]["log_odds"] == pytest.approx(1.5575, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "accuracy"),
    [
        ("--threshold 0.06 --weighting boolean --metric euclidean", 0.562),
        ("--threshold 0.1 --weighting boolean --metric euclidean", 0.721),
        ("--select variance --threshold 0.001 --weighting tfidf --metric cosine", 0.759),
    ],
)
def test_classic_knn_reaches_its_reference_values(cli, nltk_data, options, accuracy):
    given = ["--recipe", "classic-knn", "--k", 15, *options.split()]
    cli("train", nltk_data / "movie-reviews-train.csv", *given, "-o", "knn.model")
    scores = cli.json("evaluate", nltk_data / "movie-reviews-test.csv", "--model", "knn.model")
    assert scores["accuracy"] == pytest.approx(accuracy, abs=0.005)


def test_classic_knn_tunes_the_settings_that_were_not_given(cli, nltk_data):
    given = ["--recipe", "classic-knn", "--k", 45]
    said = cli("train", nltk_data / "movie-reviews-train.csv", *given, "-o", "knn.model").stdout
    assert ("Cross-validation chose --metric" in said, "--k" in said) == (True, False)
    assert cli.json("evaluate", nltk_data / "movie-reviews-test.csv", "--model", "knn.model")["accuracy"] > 0.75
    assert cli.json("classify", "a wonderful moving film", "--model", "knn.model")["label"] == "positive"


@pytest.mark.parametrize("options", ["classic-nb", "classic-knn --k 1"])
def test_a_worker_serves_a_classic_model_without_nltks_data(cli, nltk_data, pipeline, tmp_path, options):
    (tmp_path / "rows.csv").write_text(
        "label,text\n" + "positive,a goose and a party\nnegative,the wolf and the tax\n" * 2
    )
    cli("train", "rows.csv", "--recipe", *options.split(), "--publish", "--force")
    del cli.environment["NLTK_DATA"]
    pipeline.push(["geese, parties", "wolves, taxes", "これ"])
    cli.start("worker")
    wait_for(lambda: pipeline.status()["processed"])
    happy, sad, strange = (result.label for result in pipeline.results())
    assert (happy, sad, strange != "unknown") == ("positive", "negative", True)
