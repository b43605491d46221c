import contextlib

import msgpack
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from moodwire.connection.server import as_dict
from moodwire.errors import PayloadError
from moodwire.posts import Posts
from moodwire.results import Predictions
from moodwire.store import results
from moodwire.wire import entries, packed
from moodwire.wire.letters import Letter

quick = settings(max_examples=300)
scalars = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats()
    | st.text(max_size=8)
    | st.binary(max_size=8)
)
anything = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
)
names = st.sampled_from(["text", "id", "json", "packed", "label", "entry", "lang", "topics", "x", ""])
SOUND = packed.pack_posts(Posts({"id": ["1", "2"], "text": ["good é", "bad"], "stars": [5, None]}))


def damaged(sound):
    edits = st.lists(st.tuples(st.integers(0, len(sound) - 1), st.binary(max_size=3)), min_size=1, max_size=3)

    def apply(changes):
        data = bytearray(sound)
        for at, new in changes:
            data[at : at + 1] = new
        return bytes(data)

    return edits.map(apply)


blobs = damaged(SOUND) | st.builds(
    lambda columns, raw: msgpack.packb({"v": 1, "columns": columns}, use_bin_type=raw),
    st.dictionaries(names, st.lists(anything, min_size=2, max_size=2) | anything) | anything,
    st.booleans(),
)
flats = blobs.map(lambda blob: [b"packed", blob]) | st.lists(
    st.tuples(names.map(str.encode) | st.binary(max_size=2), st.binary(max_size=20) | st.text().map(str.encode)),
    min_size=1,
    max_size=4,
).map(lambda pairs: [part for pair in pairs for part in pair])


@quick
@given(st.lists(flats, max_size=4))
def test_every_entry_has_an_outcome_and_spares_its_neighbour(odd):
    batch = [[b"%d-0" % number, flat] for number, flat in enumerate([[b"text", b"healthy"], *odd])]
    decoded = entries.decode(batch)
    posts = [post for parcel in decoded.parts for post in parcel.posts.rows()]
    assert {"id": "0-0", "text": "healthy", "entry": "0-0"} in posts
    assert all(isinstance(post["id"], str) and isinstance(post["text"], str) for post in posts)
    accounted = {post["entry"] for post in posts} | {letter.entry for letter in decoded.letters}
    assert len(accounted) + decoded.skipped == len(batch)
    for letter in decoded.letters:
        stored = [*map(str.encode, letter.fields()), b"original", letter.packed_original()]
        assert Letter.from_fields(as_dict(stored)) == letter


FOUND = Predictions("m", ("bad", "good"), np.array([1, -2], np.int16), np.array([[0.000001, 0.999999], [0.5, 0.5]]))
RESULT = packed.pack_results("1-0", {"id": ["a", "b"], "text": ["x", ""]}, FOUND)


def test_packed_results_come_back_exactly():
    first, second = packed.unpack_results(RESULT)
    assert (first.label, first.probabilities, first.entry) == ("good", {"bad": 0.000001, "good": 0.999999}, "1-0")
    assert (second.label, second.reason, second.confidence) == ("unknown", "no_evidence", 0)


@quick
@given(damaged(RESULT))
def test_a_damaged_result_is_refused_or_readable(blob):
    with contextlib.suppress(PayloadError):
        assert len(list(packed.unpack_results(blob))) == 2


@quick
@given(flats)
def test_a_foreign_entry_among_the_results_is_passed_over(flat):
    assert [len(batch) for batch in results.decode([[b"1-0", flat], [b"2-0", [b"packed", RESULT]]], 0)] == [2]
