import random
from collections import Counter

import polars as pl
import pytest

from moodwire.admission.mentions import MentionFinder
from moodwire.analysis.frame import CLUSTER
from moodwire.analysis.themes import Themes, find_themes

REASONS = {
    "english": [
        ["the battery drains overnight", "my battery is draining so fast", "batteries drained by noon"],
        ["still waiting for my refund", "they refused the refund", "no refunds after a month"],
        ["the courier lost my parcel", "my parcel was lost", "parcels get lost by this courier"],
        ["my password reset never arrives", "cannot reset the password", "passwords do not reset"],
    ],
    "spanish": [
        ["la batería se agota enseguida", "mi batería está agotada otra vez", "las baterías se agotan"],
        ["sigo esperando el reembolso", "me negaron el reembolso", "ningún reembolso en un mes"],
        ["el mensajero perdió mi paquete", "mi paquete está perdido", "los paquetes se pierden con el mensajero"],
        ["no puedo cambiar la contraseña", "la contraseña no se cambia", "piden cambiar las contraseñas"],
    ],
    "japanese": [
        ["バッテリーの消耗が激しい", "バッテリーがすぐ消耗する", "消耗したバッテリーを交換"],
        ["返金がまだです", "返金を拒否された", "一か月も返金がない"],
        ["宅配で荷物を紛失された", "荷物が紛失した", "また宅配の荷物がない"],
        ["パスワードの変更ができない", "パスワードを変更しろと", "パスワードがだめ"],
    ],
}


def labelled(texts, label="negative"):
    return pl.DataFrame({"text": texts}).with_columns(label=pl.lit(label, pl.Categorical), cluster=CLUSTER)


def plant(language, background, each=120):
    """Posts that give a reason and go on with the start of another post, and other posts, whose reason is None."""
    chance = random.Random(0)
    reasons = [*range(len(REASONS[language]))] * each + [None] * (4 * each)
    others = chance.sample(background, len(reasons))
    texts = [
        other if reason is None else f"{chance.choice(REASONS[language][reason])}. {other[:30]}"
        for reason, other in zip(reasons, others, strict=True)
    ]
    return reasons, labelled(texts)


def assert_recovered(reasons, posts):
    """Most posts of each reason share a theme of their own, whose terms would track them."""
    themes = Themes(posts, ["negative"])
    assigned, terms = themes.assign(posts)["theme"], {theme.phrase: theme.terms for theme in themes.of("negative")}
    found = []
    for reason in set(reasons) - {None}:
        rows = [row for row, own in enumerate(reasons) if own == reason]
        [(phrase, count)] = Counter(assigned.gather(rows)).most_common(1)
        assert count >= 0.8 * len(rows), (reason, Counter(assigned.gather(rows)))
        assert len(MentionFinder({phrase: terms[phrase]}).find(posts["text"].gather(rows).to_list())) >= 0.8 * len(rows)
        found.append(phrase)
    assert len(set(found)) == len(found)


@pytest.mark.parametrize("language", REASONS)
def test_planted_reasons_are_recovered_among_made_up_words(language):
    chance = random.Random(1)
    words = ["".join(chance.choices("bcdfgklmprtvz", k=6)) for _ in range(800)]
    assert_recovered(*plant(language, [" ".join(chance.sample(words, 5)) for _ in range(1000)]))


@pytest.mark.parametrize(
    ("language", "path"),
    [
        ("english", "labelled/brands-sxsw.csv"),
        ("spanish", "multilingual/train/es-airlines.csv"),
        ("japanese", "multilingual/train/ja-5ch.csv"),
    ],
)
def test_planted_reasons_are_recovered_among_real_posts(shared, language, path):
    assert_recovered(*plant(language, pl.read_csv(shared / "data" / path, infer_schema=False)["text"].to_list()))


def test_themes_name_subjects_and_not_moods_or_the_topic():
    troubles = ["been on hold for {} hours", "cancelled flight {}, now what", "not one word on my lost bag {}"]
    inside = [f"@acme awful flight! {trouble.format(n)} {{link}} #AcmeFail" for n in range(30) for trouble in troubles]
    outside = [f"@acme the gate {n} for the flight, not late" for n in range(30)] + [f"nice {n}" for n in range(70)]
    themes = find_themes([*inside, *["RT @a: a viral joke about penguins"] * 10], outside, ["acme"])
    assert {theme.phrase for theme in themes} == {"on hold", "cancelled flight", "lost bag"}
    assert {(theme.posts, theme.share) for theme in themes} == {(30, 0.3)}
    assert all(theme.phrase in example for theme in themes for example in theme.examples)


@pytest.mark.parametrize("texts", [[], [""], ["the", "a"], ["bag"] * 5, ["bag 1", "bag 2", "bag 3"], ["😡"] * 9])
def test_few_or_wordless_texts_are_no_error(texts):
    assert [theme.phrase for theme in find_themes(texts, [])] == ["bag"] * ("bag 3" in texts)


@pytest.mark.parametrize("ignore", [[], ["zenairs"]])
def test_a_brand_is_no_theme(ignore):
    chance = random.Random(0)
    words = ["".join(chance.choices("bcdfgklmprtvz", k=6)) for _ in range(2000)]
    name = "zenair's" if ignore else "Zenair"

    def posts(text, count):
        return [f"{text} {chance.choice(words)}" for _ in range(count)]

    inside = posts(f"so much for {name} and", 30) + posts("they lost my bag", 60) + posts("where is my refund", 60)
    outside = posts(f"so much for {name} and", 15) + posts("it is a", 135)
    assert {theme.phrase for theme in find_themes(inside, outside, ignore)} == {"lost my bag", "refund"}


def test_no_theme_gathers_long_posts_that_share_nothing():
    chance = random.Random(0)
    words = ["".join(chance.choices("bcdfgklmprtvz", k=6)) for _ in range(600)]
    chatter = [" ".join(chance.sample(words, 25)) for _ in range(1000)]
    texts = [*chatter, *(f"lost bag {word}" for word in words[:200])]
    largest = find_themes(texts, [])[0]
    assert largest.phrase == "lost bag"
    assert largest.posts < 220


def test_the_root_of_a_japanese_verb_names_no_theme():
    texts = [text.format(n) for n in range(20) for text in ("{}と考えて", "{}の音がだめ")]
    assert [theme.phrase for theme in find_themes(texts, [])] == ["音"]


def test_subjects_that_only_a_chain_of_words_links_stay_apart():
    chain = ["app outage login", "app boarding pass hours", "hours hold music"]
    others = ["lost bag", "rude crew", "cold meal", "broken seat", "dirty cabin"]
    texts = [f"{words} {n}" for words in chain + others for n in range(10)]
    assert max(theme.posts for theme in find_themes(texts, [])) <= 20
