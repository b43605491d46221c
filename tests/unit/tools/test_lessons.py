import runpy
from pathlib import Path
from types import SimpleNamespace

lessons = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "tools/lessons.py"))  # tools/ is not installed


def test_the_lessons_expand_whole_and_near_copies_of_cases_are_told():
    lines = ["adj+: good", "adj-: bad", "either 20: {it|this} was <adj!>, now <adj=>"]
    assert all(("now good" in text) == (label == "positive") for text, label in lessons.Grammar(lines, {}).rows())
    kept_apart = lessons.Cases(["I wish I could say I enjoyed it"])
    assert kept_apart.has_near_copy("Honestly I wish I could say I enjoyed the soup, but no")
    assert not kept_apart.has_near_copy("I wish the soup were warm")
