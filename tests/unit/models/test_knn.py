import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import KNeighborsClassifier

import moodwire
from moodwire.models.rows import Rows
from moodwire.models.trainer.corpus import Examples
from moodwire.models.trainer.knn import fit_neighbours
from moodwire.models.trainer.settings import TrainSettings


def fitted(features, classes, **settings):
    ones = np.ones(len(classes), np.float32)
    examples = Examples(sparse.csr_array(features), classes, 0 * classes, ones, classes, ones > 0)
    return fit_neighbours(examples, 3, TrainSettings(recipe="classic-knn", select="none", **settings))


def as_rows(features):
    matrix = sparse.csr_array(features)
    return Rows.of(matrix.indptr, matrix.indices, matrix.data)


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    features = random.random((750, 40)) * (random.random((750, 40)) < np.geomspace(0.9, 0.02, 40))
    return features[:700].astype(np.float32), random.integers(0, 3, 700), features[700:].astype(np.float32)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("k", [1, 15, 700])
def test_search_agrees_with_scikit_learns_brute_force(data, metric, k):
    features, classes, queries = data
    scorer = fitted(features, classes, k=k, metric=metric, weighting="count")
    oracle = KNeighborsClassifier(k, algorithm="brute", metric=metric).fit(features, classes)
    assert scorer.score(as_rows(queries)) == pytest.approx(oracle.predict_proba(queries), abs=1e-5)
    for text, (distances, rows) in enumerate(zip(*oracle.kneighbors(queries), strict=True)):
        found, far = scorer.nearest(as_rows(queries), text)
        assert (sorted(found), far) == (sorted(rows), pytest.approx(distances, abs=1e-4))


def test_every_row_tied_with_the_kth_votes(data):
    features, classes, queries = data
    scorer, ties = fitted(features, classes, k=15, metric="euclidean", weighting="boolean"), 0
    for text, distances in enumerate(pairwise_distances(1.0 * (queries > 0), 1.0 * (features > 0), "manhattan")):
        found, _ = scorer.nearest(as_rows(queries), text)
        assert sorted(found) == np.flatnonzero(distances <= np.sort(distances)[14]).tolist()
        ties += len(found) > 15
    assert ties


@pytest.mark.parametrize("keep_text", [False, True])
def test_neighbours_show_their_text_only_if_it_was_kept(six_rows, keep_text):
    model = moodwire.train(*six_rows, "knn", keep_text=keep_text)
    nearest = moodwire.explain("awful day", model)["neighbours"][0]
    assert (nearest["row"], nearest["label"], nearest["distance"]) == (5, "negative", 0)
    assert ("text" in nearest) == (b"awful day" in model.to_bytes()) == keep_text
