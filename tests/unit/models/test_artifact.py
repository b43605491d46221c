import hashlib

import msgpack
import numpy as np
import pytest

from moodwire.errors import ModelError
from moodwire.models import file as model_file


def resealed(model, change):
    envelope = msgpack.unpackb(model.to_bytes())
    content = msgpack.unpackb(envelope["content"])
    change(content)
    packed = msgpack.packb(content)
    return msgpack.packb(envelope | {"content": packed, "checksum": hashlib.sha256(packed).hexdigest()})


def fill(array, value):
    array["data"] = np.full(array["shape"], value, array["type"]).tobytes()


def test_a_saved_model_comes_back_the_same(tiny_model, six_rows, tmp_path):
    tiny_model.save(tmp_path / "a.model")
    loaded = model_file.load(str(tmp_path / "a.model"))
    assert loaded.describe() == tiny_model.describe()
    assert loaded.to_bytes() == (tmp_path / "a.model").read_bytes()
    assert np.array_equal(loaded.predict(six_rows[0]).probabilities, tiny_model.predict(six_rows[0]).probabilities)


def test_a_missing_or_foreign_file_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"Cannot read the model .*absent"):
        model_file.load(tmp_path / "absent")
    (tmp_path / "posts.csv").write_text("id,text\n")
    with pytest.raises(ModelError, match=r"posts\.csv is not a moodwire model"):
        model_file.load(tmp_path / "posts.csv")


def test_a_cut_or_a_flipped_bit_anywhere_is_refused(tiny_model):
    data = tiny_model.to_bytes()
    for place in [*range(130), *range(130, len(data), len(data) // 20), len(data) - 1]:
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]):
            with pytest.raises(ModelError):
                model_file.from_bytes(damaged)


def test_a_later_version_asks_for_an_upgrade():
    with pytest.raises(ModelError, match="Upgrade"):
        model_file.from_bytes(msgpack.packb({"format": "moodwire model", "version": 3, "anything": []}))


def test_resealing_alone_does_no_harm(tiny_model):
    assert model_file.from_bytes(resealed(tiny_model, lambda content: None)).id == tiny_model.id


@pytest.mark.parametrize(
    "change",
    [
        lambda content: content["labels"].append("third"),
        lambda content: content["labels"].reverse(),
        lambda content: content.update(algorithm="oracle"),
        lambda content: content.update(provenance={"note": b"not JSON"}),
        lambda content: content.pop("scorer"),
        lambda content: content["text"]["terms"].pop(),
        lambda content: content["text"]["settings"].update(pair_value=float("nan")),
        lambda content: content["text"]["words"].pop("role"),
        lambda content: content["text"]["pages"].update(type="|O"),
        lambda content: content["text"]["pages"].update(shape=[2, -1]),
        lambda content: content["scorer"]["weights"].update(type="<i4"),
        lambda content: content["scorer"]["weights"].update(data=b""),
        lambda content: fill(content["scorer"]["weights"], np.nan),
        lambda content: fill(content["text"]["pages"], 60_000),
        lambda content: fill(content["text"]["characters"], 240),
        lambda content: fill(content["text"]["word_keys"], 7),
        lambda content: fill(content["text"]["words"]["term"], -2),
        lambda content: fill(content["text"]["words"]["grade"], 6),
    ],
)
def test_parts_that_do_not_fit_never_reach_a_kernel(tiny_model, change):
    with pytest.raises(ModelError, match="inconsistent"):
        model_file.from_bytes(resealed(tiny_model, change))


@pytest.mark.parametrize("kind", ["nb", "knn", "network", "adapted network"])
def test_random_damage_under_a_fresh_checksum_is_refused_or_harmless(six_rows, trained, kind):
    model, random, refused = trained(kind), np.random.default_rng(1), 0

    def damage(node):
        key = list(node)[random.integers(len(node))]
        if isinstance(node[key], dict) and node[key]:
            damage(node[key])
        elif isinstance(node[key], bytes) and node[key]:
            at = random.integers(len(node[key]))
            node[key] = node[key][:at] + random.bytes(1) + node[key][at + 1 :]
        else:
            node[key] = [0, -1, 2**40, 1e30, None, "", [], [7]][random.integers(8)]

    for _ in range(150):
        try:
            loaded = model_file.from_bytes(resealed(model, damage))
        except ModelError:
            refused += 1
        else:
            assert loaded.predict([*six_rows[0], "é😍 not"]).probabilities.sum() == pytest.approx(7, abs=1e-3)
    assert 50 < refused < 150
