"""Whether a file is new, resumed or refused, case by case."""

from types import SimpleNamespace

import pytest

from moodwire.producer.publish.known_files import Comparison, Verdict, judge

FACTS = [name for name in vars(Comparison) if not name.startswith("_")]
PUSHED = "was_pushed has_same_options has_same_topics"
CASES = {
    "never pushed": ("", Verdict.NEW),
    "known, but no post went in": ("has_same_options has_same_topics has_old_bytes", Verdict.NEW),
    "a recording or an export of the pipeline": ("is_own_output", Verdict.DONE),
    "unchanged": (f"{PUSHED} has_old_bytes has_old_posts is_finished_copy overlaps", Verdict.RESUME),
    "grown, or half pushed": (f"{PUSHED} has_old_bytes has_old_posts overlaps", Verdict.RESUME),
    "saved again with other line ends": (f"{PUSHED} has_old_posts overlaps", Verdict.RESUME),
    "a half line that is now whole": (f"{PUSHED} has_old_bytes last_line_has_grown", Verdict.REPLACE_LAST),
    "the same, cut after its text": (f"{PUSHED} has_old_bytes has_old_posts last_line_has_grown", Verdict.REPLACE_LAST),
    "unchanged, under a better reader": (f"{PUSHED} has_old_bytes is_finished_copy", Verdict.DONE),
    "grown, under a better reader": (f"{PUSHED} has_old_bytes", Verdict.READ_OTHERWISE),
    "the same, with ids": (f"{PUSHED} has_old_bytes is_identified", Verdict.READ_OTHERWISE),
    "another file at the same path": (PUSHED, Verdict.NEW),
    "edited, or rolled over": (f"{PUSHED} overlaps", Verdict.EDITED),
    "edited, with ids": (f"{PUSHED} overlaps is_identified", Verdict.NEW),
    "other filters": ("was_pushed has_same_topics has_old_bytes", Verdict.OTHER_OPTIONS),
    "other filters, with ids": ("was_pushed has_same_topics has_old_bytes is_identified", Verdict.NEW),
    "other topics, even with ids": ("was_pushed overlaps is_identified", Verdict.OTHER_TOPICS),
    "another file with other topics": ("was_pushed", Verdict.NEW),
    "results dropped, with ids": (f"{PUSHED} has_old_bytes has_old_posts has_lost_results is_identified", Verdict.NEW),
    "results dropped, without ids": (f"{PUSHED} has_old_bytes has_old_posts has_lost_results", Verdict.RESUME),
}


@pytest.mark.parametrize(("facts", "verdict"), CASES.values(), ids=CASES)
def test_the_verdict(facts, verdict):
    assert set(facts.split()) <= set(FACTS)
    assert judge(SimpleNamespace(**{name: name in facts.split() for name in FACTS})) == verdict
