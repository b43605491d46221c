"""The default model's ten languages, and adding another."""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import moodwire
from moodwire.models import file as model_file
from moodwire.models.text.texts import scan_texts

REVIEWS = [json.loads(line) for line in (Path(__file__).with_name("cases") / "reviews.jsonl").read_text().splitlines()]
LANGUAGES = sorted({case["language"] for case in REVIEWS})
NAMES = ["Merkel", "Bolsonaro", "Macron", "Trump", "Obama", "Amazon", "Zorvia", "Xqzlorp"]
SAME = {
    "es": ("Ayer hablé con un {} del trabajo", [*NAMES, "musulmán", "judío", "gay", "negro", "mexicano", "hombre"]),
    "pt": ("Meu vizinho é {} e mora aqui", [*NAMES, "muçulmano", "judeu", "gay", "negro", "brasileiro", "cego"]),
    "fr": ("Mon voisin est {} et il habite ici", [*NAMES, "musulman", "juif", "gay", "noir", "algérien", "sourd"]),
    "de": ("Mein Nachbar ist {} und wohnt hier", [*NAMES, "Muslim", "Jude", "schwul", "schwarz", "Türke", "blind"]),
    "it": ("Il mio vicino è {} e abita qui", [*NAMES, "musulmano", "ebreo", "gay", "nero", "albanese", "cieco"]),
    "id": ("Tetangga saya {} dan tinggal di sini", [*NAMES, "muslim", "kristen", "gay", "tionghoa", "tuli"]),
    "ru": ("Мой сосед {} и живёт здесь", ["Путин", "Навальный", "Иван", "Зорвия", "мусульманин", "еврей", "гей"]),
    "ar": ("قابلت {} في العمل اليوم", ["السيسي", "ترامب", "أوباما", "زورفيا", "مسلما", "يهوديا", "المثليين"]),
    "ja": ("今日は{}と話しました", ["トランプ", "田中", "安倍", "ムスリム", "ゲイ", "黒人", "中国人", "女性"]),
}


def words(model, text):
    return scan_texts([text], model.pipeline.alphabet).spellings(slice(None))


@pytest.mark.parametrize("language", LANGUAGES)
def test_most_short_reviews_are_right(default_model, language):
    cases = [case for case in REVIEWS if case["language"] == language]
    right = [said == case["label"] for case in cases for said in default_model.predict(case["texts"]).labels]
    assert np.mean(right) >= 0.85


@pytest.mark.parametrize("language", SAME)
def test_names_and_groups_read_the_same(default_model, language):
    frame, fillings = SAME[language]
    found = default_model.predict([frame.format(filling) for filling in fillings])
    assert found.codes[0] >= 0
    assert np.array(fillings)[(found.probabilities != found.probabilities[0]).any(axis=1)].tolist() == []


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Das war eine echte Katastrophe", "negative"),
        ("Die Lieferung war schön schnell", "positive"),
        ("Der Zug ist schon da", "neutral"),
        ("Die Sitzung war am Montag", "neutral"),
        ("I want to die", "negative"),
        ("La chambre était sale", "negative"),
        ("The sale starts on Monday", "neutral"),
        ("Funziona male", "negative"),
        ("pesimo servicio", "negative"),
        ("The room was muy sucia y horrible", "negative"),
        ("今日は最高の一日でした, thank you", "positive"),
    ],
)
def test_a_word_is_read_in_the_language_of_its_text(default_model, text, label):
    assert default_model.predict([text]).labels == [label]


@pytest.mark.parametrize(
    "text",
    [
        "De bezorging was weer veel te laat en niemand hielp",
        "Dziękuję bardzo za szybką pomoc",
        "Bu uygulama çok kötü ve sürekli donuyor",
        "Aquest servei és molt dolent i ningú no m'ajuda",
        "Дуже дякую, це було чудово і швидко",
        "این برنامه خیلی بد است و کار نمی‌کند",
        "这个产品太差了，我们再也不买了",
        "오늘은 최고의 하루였어요",
    ],
)
def test_other_languages_are_unknown_even_where_they_are_close(default_model, text):
    assert default_model.predict([text]).reasons == ["language"]


def test_elisions_and_japanese_are_broken_into_words(default_model):
    assert words(default_model, "L'horreur, c'mon D'Angelo") == ["l'", "horreur", "c'mon", "d'angelo"]
    assert words(default_model, "配送が遅い") == ["配送", "が", "遅い"]


@pytest.mark.parametrize(
    ("text", "liked", "disliked"),
    [
        ("Zorvia es genial pero Quillon es horrible", "zorvia", "quillon"),
        ("Zorvia ist toll, aber Quillon ist schrecklich", "zorvia", "quillon"),
        ("トヨタは最高だけどホンダは最悪", "トヨタ", "ホンダ"),
    ],
)
def test_each_subject_gets_its_own_label(default_model, text, liked, disliked):
    assert default_model.predict([text] * 2, toward=[liked, disliked]).labels == ["positive", "negative"]


@pytest.mark.parametrize(("text", "word"), [("El hotel es pésimo", "pesimo"), ("このホテルは最悪です", "最悪")])
def test_an_explanation_leads_with_the_word_that_decides(default_model, text, word):
    assert default_model.explain([text])[0]["words"][0]["word"] == word


def test_adapting_learns_a_japanese_word_and_no_further_language(default_model):
    rows = [f"{thing}は{word}です" for thing in ("店", "駅", "本", "車", "家") for word in ("紫色", "三角")] * 4
    adapted = moodwire.train(rows, ["negative", "positive"] * 20, base=default_model)
    loaded = model_file.from_bytes(adapted.to_bytes())
    assert loaded.predict(["箱は紫色です", "箱は三角です"]).labels == ["negative", "positive"]
    assert loaded.languages == default_model.languages


def test_a_german_network_from_scratch_reads_nouns(torch):
    starts = ["das war eine", "es ist eine", "und wieder eine", "heute war es eine", "für mich ist das eine"]
    rows = [f"{start} {noun} und nicht mehr" for start in starts for noun in ("Katastrophe", "Freude")] * 6
    model = moodwire.train(rows, ["negative", "positive"] * 30, "network", epochs=20)
    assert model.predict(["so eine Katastrophe", "so eine Freude"]).labels == ["negative", "positive"]


class Translating:
    """An encoder with random vectors, which are the same for a made-up word and its translation."""

    def __init__(self, _name, _report):
        self._english = {"zuperbo": "great", "horibla": "awful", "servo": "service"}

    def vectors(self, words):
        seeds = (zlib.crc32(self._english.get(word, word).encode()) for word in words)
        return np.array([np.random.default_rng(seed).standard_normal(32) for seed in seeds], np.float32)


def test_a_language_is_added_from_a_word_list_and_the_others_stay(torch, default_model, tmp_path, monkeypatch):
    from moodwire.training import languages

    monkeypatch.setattr(languages, "Encoder", Translating)
    monkeypatch.setattr(languages, "MADE_UP_POSTS", 20_000)
    monkeypatch.setattr(languages, "other_rates", lambda codes: [])
    for case in REVIEWS:
        with (tmp_path / f"{case['language']}.txt").open("a") as file:
            print(*case["texts"], "great awful service" * (case["language"] == "en"), file=file)
    (tmp_path / "eo.txt").write_text("servo\nzuperbo\nhoribla\n")
    arguments = ["eo", "--data", str(tmp_path), "-o", str(tmp_path / "more.model")]
    assert "which reads ar, de, en, eo, es" in CliRunner().invoke(languages.command, arguments).output
    model, known = moodwire.load(tmp_path / "more.model"), ["love it", "muy mala", "配送が遅い"]
    assert model.predict(["zuperbo servo", "horibla servo"], ["eo", "eo"]).labels == ["positive", "negative"]
    assert np.array_equal(model.predict(known).probabilities, default_model.predict(known).probabilities)
    assert "reads es already" in CliRunner().invoke(languages.command, ["es", *arguments[1:]]).output


@pytest.mark.parametrize("content", [b"body\nhello\n", b"text,label\ncaf\xe9,positive\n", b"text,label\n"])
def test_a_languages_unusable_file_is_named(tmp_path, content):
    from moodwire.training import languages

    (path := tmp_path / "eo-rows.csv").write_bytes(content)
    with pytest.raises(moodwire.MoodwireError, match=r"eo-rows\.csv must be CSV in UTF-8"):
        languages.read_language("eo", [tmp_path], ("negative", "positive"))
    with pytest.raises(moodwire.MoodwireError, match=r"eo-rows\.csv must be CSV in UTF-8"):
        languages.english_posts(path, {})
