from types import SimpleNamespace

import numpy as np
import pytest

from moodwire.models.seen import MOST_KEPT, Overlap, Seen, is_held_out, text_hashes


def posts(start, end):
    return [f"post {number}" for number in range(start, end)]


def trained_on(texts):
    return SimpleNamespace(seen=Seen().plus(text_hashes(texts)))


@pytest.fixture(scope="module")
def large():
    """Like the default model, it remembers under one in a hundred of its rows."""
    return trained_on(posts(0, 2_500_000))


def test_a_holdout_is_fixed_by_the_text_and_a_model_knows_what_it_saw():
    found = text_hashes(posts(0, 100_000))
    held = is_held_out(found, 0.1)
    assert held.mean() == pytest.approx(0.1, abs=0.01)
    assert text_hashes([" Post 7\n"])[0] == found[7]
    seen = Seen().plus(found[~held])
    assert len(seen.lowest) == MOST_KEPT
    assert np.array_equal(seen.surely_lacks(found), held)


def test_a_small_model_points_out_every_row_that_it_learned():
    overlap = Overlap([trained_on(posts(0, 3)), object()])
    assert overlap.add(posts(1, 5)).tolist() == [True, True, False, False]
    assert (overlap.remembered, overlap.warning) == (2, None)
    assert overlap.unseen(posts(1, 5)).tolist() == [False, False, True, True]


def test_a_large_models_sample_speaks_for_the_rest(large):
    overlap = Overlap([trained_on([]), large], ["small", "large"])
    for start in (0, 1000):
        overlap.add(posts(start, start + 1000))
    assert overlap.remembered < 40
    assert overlap.warning.startswith("large was trained on about 100% of these posts")
    assert not overlap.unseen(posts(0, 2000)).any()


def test_copies_of_one_common_text_do_not_make_new_data_look_learned(large):
    common = next(text for text in posts(0, 9999) if large.seen.surely_has(text_hashes([text]))[0])
    texts, overlap = [common] * 500 + posts(-2000, 0), Overlap([large])
    overlap.add(texts)
    assert (overlap.warning, overlap.unseen(texts).sum()) == (None, 2000)


def test_an_adapted_model_answers_for_its_own_rows_and_for_a_sample_of_its_bases(large):
    own = posts(-3000, 0)
    adapted = SimpleNamespace(seen=trained_on(own).seen.on_top_of(large.seen))
    for texts, warns in ((own, False), (posts(-9000, -2000), False), (posts(0, 3000), True)):
        overlap = Overlap([adapted])
        overlap.add(texts)
        assert bool(overlap.warning) == warns
        assert overlap.unseen(texts).sum() == (0 if warns else len(set(texts) - set(own)))
