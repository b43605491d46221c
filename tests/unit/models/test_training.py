import numpy as np
import pytest
from nltk.stem.porter import PorterStemmer
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from moodwire.errors import ModelError, UsageError
from moodwire.models.trainer import corpus, linear
from moodwire.models.trainer.corpus import Examples
from moodwire.models.trainer.lists import read_lists
from moodwire.models.trainer.settings import TrainSettings
from moodwire.models.trainer.train import train
from moodwire.models.trainer.vocabulary import stemmer

each_algorithm = pytest.mark.parametrize("algorithm", ["nb", "nb-lr", "knn"])


@pytest.mark.parametrize("algorithm", ["nb", "nb-lr"])
def test_six_rows_teach_words_that_they_do_not_contain(six_rows, algorithm):
    model = train([six_rows], TrainSettings(algorithm))
    assert model.predict(six_rows[0]).labels == six_rows[1]
    assert model.predict(["wonderful", "disgusting", "😍", "😡"]).labels == ["positive", "negative"] * 2
    assert model.languages == ("en",)


@each_algorithm
def test_any_labels_and_any_number_of_classes_work(algorithm):
    labels = ["billing", "delivery", "login", "password", "refund", "screen", "サポート"]
    model = train([([f"about the {label}" for label in labels], labels)], TrainSettings(algorithm))
    assert model.labels == tuple(labels)
    assert model.predict(labels).labels == labels


@each_algorithm
def test_batch_boundaries_do_not_change_the_bytes(six_rows, algorithm, monkeypatch):
    monkeypatch.setattr(corpus, "PART_ROWS", 4)
    singly = (([text], [label]) for text, label in zip(*six_rows, strict=True))
    settings = TrainSettings(algorithm)
    assert train(singly, settings).to_bytes() == train([six_rows, ([], [])], settings).to_bytes()


@pytest.mark.slow
def test_the_number_of_threads_does_not_change_the_bytes():
    random = np.random.default_rng(0)
    words = list(read_lists().spellings.values())
    rows = [" ".join(random.choice(words, 12)) for _ in range(600)], random.choice(list("abc"), 600).tolist()
    found = set()
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            found.add(train([rows]).id)
    assert len(found) == 1


def test_bayes_agrees_with_scikit_learn(six_rows):
    texts, labels = six_rows
    model = train([six_rows], TrainSettings("nb"))
    rows = model.pipeline.rows(texts)
    features = sparse.csr_array((rows.used["value"].copy(), rows.used["column"].copy(), rows.offsets)).toarray()
    features = features[:, features.any(axis=0)]
    expected = MultinomialNB(fit_prior=False).fit(features, labels).predict_proba(features)
    expected **= model.provenance["sharpness"]
    assert model.predict(texts).probabilities == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=1e-5)


def test_the_regression_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    features = (random.random((300, 20)) < 0.3).astype(np.float32)
    classes = (features[:, :3] + random.random((300, 3)) * [2, 1, 1]).argmax(axis=1)
    ones = np.ones(300, np.float32)
    examples = Examples(sparse.csr_array(features), classes, 0 * classes, ones, classes, ones > 0)
    found = linear.fit_logistic(examples, np.ones((20, 3)), c=0.5)
    expected = LogisticRegression(C=0.5, class_weight="balanced", tol=1e-8).fit(features, classes)
    assert found.weights == pytest.approx(expected.coef_.T, abs=0.03)


def complaints(count, seed):
    """Posts whose class shows in one word, which may be negated, among moods that mean nothing."""
    random = np.random.default_rng(seed)
    nouns = [f"{first}{second}x" for first in "bcdfghjkl" for second in ("am", "ep", "il", "ot", "un", "ar")]
    moods = ["awful", "great", "sad", "nice", "hate", "love", "okay", "worst", "fine", "sorry", "thanks", "angry"]
    picks = random.integers(0, len(nouns), count)
    texts = [f"{' '.join(random.choice(moods, 4))}, {random.choice(['no', 'the'])} {nouns[pick]}" for pick in picks]
    return texts, [nouns[pick][0] for pick in picks]


def test_a_few_rows_with_topics_for_labels_teach_as_much_as_they_teach_tf_idf():
    rows, (texts, labels) = complaints(200, 0), complaints(1000, 1)
    model, peer = train([rows]), make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(*rows)
    assert model.provenance["settings"]["topical"]
    assert np.mean(np.array(model.predict(texts).labels) == labels) >= peer.score(texts, labels)


def test_moods_under_other_names_are_still_read_with_their_negation():
    texts = [f"it is {word} {end}" for word in ("good", "not good") for end in "abcdefghijklmnopqrst"]
    model = train([(texts, ["up"] * 20 + ["down"] * 20)])
    assert model.predict(["wonderful", "not wonderful"]).labels == ["up", "down"]


def test_a_model_trained_on_spanish_labels_spanish():
    texts = ["me encanta este lugar", "la comida es muy buena", "no me gusta nada", "el servicio es muy malo"]
    model = train([(texts, ["bien", "bien", "mal", "mal"])])
    assert model.languages == ("es",)
    found = model.predict(["me encanta la comida", "this is what they said about it"], ["es", None])
    assert found.labels == ["bien", "unknown"]


def test_given_languages_replace_the_detected_ones(six_rows):
    assert train([six_rows], TrainSettings(languages=("fr-CA", "en"))).languages == ("en", "fr")


def test_a_setting_of_zero_is_recorded(six_rows):
    model = train([six_rows], TrainSettings("knn", select="variance", threshold=0))
    assert model.provenance["settings"]["threshold"] == 0


def test_the_file_holds_no_text_handle_link_or_long_number():
    texts = ["superb kettle @quincyfox https://example.com/zebrapath", "dire kettle zed@mailhost.org 5550100123\ud83d"]
    data = train([(texts, ["a", "b"])]).to_bytes()
    assert b"kettl" in data
    assert not [secret for secret in (b"quincy", b"zebra", b"mailhost", b"5550100", b"superb kettl") if secret in data]


@pytest.mark.parametrize(
    ("texts", "labels", "error", "cause"),
    [
        ([], [], ModelError, "no labelled rows"),
        (["a", "b"], ["x", "x"], ModelError, "second class"),
        (["a", "b"], ["x", "unknown"], ModelError, "'unknown'"),
        (["", "@someone"], ["x", "y"], ModelError, "no words"),
        (["a", "b"], [0, 1], UsageError, "must be a str"),
        (["a", "b"], ["x"], UsageError, "2 texts and 1 labels"),
    ],
)
def test_unusable_rows_are_refused_with_their_cause(texts, labels, error, cause):
    with pytest.raises(error, match=cause):
        train([(texts, labels)])


@pytest.mark.parametrize(
    "wrong",
    [
        {"algorithm": "svm"},
        {"smoothing": 0},
        {"min_count": -1},
        {"languages": "en"},
        {"k": 3},
        {"algorithm": "knn", "k": 2.5},
        {"freedom": "1"},
        {"bias": {"a": "much"}},
        {"bias": {"a": float("nan")}},
        {"recipe": "classic-nb", "algorithm": "knn"},
        {"algorithm": "knn", "threshold": 0.1},
    ],
)
def test_unusable_settings_are_refused(wrong):
    with pytest.raises(UsageError):
        TrainSettings(**wrong)


def test_the_stemmers_short_cuts_change_no_stem():
    words = [word for word in read_lists().spellings.values() if word.isascii() and word.isalpha()]
    assert len(words) > 5000
    assert list(map(stemmer(english=True), words)) == list(map(PorterStemmer().stem, words))
