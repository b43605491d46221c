import json
import os
import shutil
from importlib.util import find_spec

import pytest

import moodwire
from moodwire.errors import ModelError, UsageError
from moodwire.models import huggingface

PUBLIC = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TEXTS = ["good", "bad bad good " * 400, None, "a bad day \ud83d", " ", "good day"]


@pytest.fixture(scope="module")
def transformers():
    if not (find_spec("torch") and find_spec("transformers")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the extra `hf` is not installed")
    import transformers

    return transformers


@pytest.fixture(scope="module")
def tiny(transformers, tmp_path_factory):
    """The folder of a classifier with random weights, whose three outputs are called LABEL_0 to LABEL_2."""
    folder, words = tmp_path_factory.mktemp("tiny"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "good", "bad", "day"]
    (folder / "vocab.txt").write_text("\n".join(words))
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = transformers.BertConfig(
        vocab_size=12, num_labels=3, max_position_embeddings=32, initializer_range=1.0, **sizes
    )
    transformers.set_seed(0)
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    transformers.BertTokenizer.from_pretrained(folder).save_pretrained(folder)
    return folder


def test_outputs_are_named_in_order_and_may_share_a_label(tiny, transformers, monkeypatch):
    monkeypatch.setitem(huggingface.TOKENS_A_BATCH, "cpu", 12)
    model = moodwire.load(f"hf:{tiny}=Positive,neutral,neg")
    found = model.predict(TEXTS)
    assert (model.labels, found.reasons[2], found.reasons[4]) == (
        ("negative", "neutral", "positive"),
        *["empty"] * 2,
    )
    own = transformers.pipeline("text-classification", str(tiny), top_k=None, device="cpu")
    for row in (0, 5):
        expected = {one["label"]: one["score"] for one in own([TEXTS[row]])[0]}
        assert found.probabilities[row] == pytest.approx([expected[f"LABEL_{at}"] for at in (2, 1, 0)], abs=1e-4)
    merged = moodwire.load(f"hf:{tiny}=up,down,down")
    assert merged.id != model.id
    assert merged.predict(TEXTS[:1]).probabilities[0, 0] == pytest.approx(found.probabilities[0, :2].sum(), abs=1e-4)
    assert len(model.predict([])) == 0
    with pytest.raises(UsageError, match="`toward`"):
        model.predict(["good"], toward=["day"])


@pytest.mark.parametrize("names", ["", "=a,b", "=a,a,a", "=a,b,unknown", "=0,1,2"])
def test_outputs_without_usable_names_ask_for_them(tiny, names):
    with pytest.raises(ModelError, match=r"LABEL_0, LABEL_1, LABEL_2\. .*=negative,neutral,positive"):
        moodwire.load(f"hf:{tiny}{names}")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"architectures": ["BertForMaskedLM"]}, "not a text classifier"),
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}, "never runs"),
        ({"hidden_size": 16}, "Cannot load"),
        ({"num_hidden_layers": 2}, "lacks weights"),
        ({"problem_type": "multi_label_classification"}, "multi-label"),
    ],
)
def test_a_model_that_cannot_be_used_says_why_and_none_of_its_code_runs(tiny, tmp_path, change, cause):
    folder = shutil.copytree(tiny, tmp_path / "copy")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(json.dumps(json.loads((tiny / "config.json").read_text()) | change))
    with pytest.raises(ModelError, match=cause):
        moodwire.load(f"hf:{folder}=a,b,c").predict(["good"])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", ["Bert", "DistilBert", "Roberta", "XLMRoberta", "DebertaV2", "GPT2", "T5"])
def test_a_folder_without_tokenizer_files_is_refused(transformers, tmp_path, kind):
    config = getattr(transformers, f"{kind}Config")(architectures=[f"{kind}ForSequenceClassification"])
    config.save_pretrained(tmp_path)
    with pytest.raises(ModelError, match=r"(?i)tokenizer"):
        moodwire.load(f"hf:{tmp_path}=negative,positive")


def test_handles_and_links_are_hidden_as_models_of_tweets_expect(tiny):
    model = moodwire.load(f"hf:{tiny}=a,b,c")
    posted = ["@good bad https://good.example/day", "@day.good.social bad www.bad.example", "@user bad http"]
    first, second, masked, address = model.predict([*posted, "good@day bad http"]).probabilities.tolist()
    assert first == second == masked != address


def test_a_missing_folder_or_extra_names_the_cure(tmp_path, monkeypatch):
    with pytest.raises(ModelError, match="There is no folder"):
        moodwire.load(f"hf:{tmp_path / 'absent'}")
    monkeypatch.setattr(huggingface, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r"pip install '\.\[hf\]'"):
        moodwire.load(PUBLIC)


def test_batches_hold_texts_of_about_one_length():
    assert list(huggingface.batches_by_length([9, 2, 30, 3, 2, 8], 18)) == [[1, 4, 3], [5, 0], [2]]


@pytest.mark.usefixtures("transformers")
def test_a_public_model_labels_a_file_through_the_pipeline(offline):
    results = offline.lines("run", "-", "--model", PUBLIC, stdin="loving this\nan awful queue\n")
    assert [result["label"] for result in results] == ["positive", "negative"]
    assert results[0]["model"].startswith(PUBLIC)
