from collections import Counter

import polars as pl
import pytest

from moodwire.words import WORD, Vocabulary

SAMPLES = {
    "en": ("the deliveries were awful and they did not care", "deliveries", "delivery", "awful"),
    "es": ("las entregas son pésimas y no hay nadie", "entregas", "entrega", "pésimas"),
    "pt": ("as entregas são péssimas e não tem ninguém", "entregas", "entrega", "péssimas"),
    "fr": ("les livraisons sont mauvaises et c'est toujours pareil", "livraisons", "livraison", "mauvaises"),
    "de": ("die lieferungen sind schlechter und das ist immer so", "lieferungen", "lieferung", "schlechter"),
    "it": ("le consegne sono pessime e non è mai colpa loro", "consegne", "consegna", "pessime"),
    "id": ("pengirimannya sangat buruk dan tidak ada yang peduli", "pengirimannya", "pengiriman", "buruk"),
    "ru": ("эти доставки ужасные и так всегда", "доставки", "доставка", "ужасные"),
    "ar": ("هذا التوصيل سيء جدا في كل مرة", "التوصيل", "توصيل", "سيء"),
    "ja": ("私は今日の配送が最悪だと思いました", "配送", "配送", "最悪"),
}


def words(text):
    return pl.Series([text]).str.extract_all(WORD)[0].to_list()


@pytest.mark.parametrize("language", SAMPLES)
def test_a_sample_gives_its_language_stems_and_mood_words(language):
    text, subject, other_form, mood = SAMPLES[language]
    vocabulary = Vocabulary.of(Counter(words(text)))
    content = [word for word in words(text) if not vocabulary.is_stopword(word)]
    assert (vocabulary.languages[0], content[:2]) == (language, [subject, mood])
    assert vocabulary.stem(subject) == vocabulary.stem(other_form)
    assert (vocabulary.is_mood_word(subject), vocabulary.is_mood_word(mood)) == (False, True)


def test_a_stopword_of_another_language_is_a_subject_in_english():
    vocabulary = Vocabulary.of({"the": 500, "of": 300, "war": 4, "die": 2, "talks": 600})
    assert (vocabulary.languages, vocabulary.is_stopword("war")) == (("en",), False)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("l'été d'un café, aujourd'hui", ["l'", "été", "d'", "un", "café", "aujourd'hui"]),
        ("don't check-in", ["don't", "check-in"]),
        ("iphoneのバッテリーが熱い", ["iphone", "の", "バッテリー", "が", "熱い"]),
    ],
)
def test_word_breaks(text, expected):
    assert words(text) == expected
