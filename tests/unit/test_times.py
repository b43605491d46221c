import time

import pytest

from moodwire.errors import UsageError
from moodwire.times import LAST_SEQUENCE, to_id


@pytest.mark.parametrize("text", ["2026-03-01", "2026-03-01T00:00", "2026-03-01 01:00+01:00", "2026-03-01t00:00:00z"])
def test_a_time_is_utc_unless_it_has_a_zone(text):
    assert to_id(text) == (1772323200000, 0)
    assert to_id(text, end=True) == (1772323199999, LAST_SEQUENCE)


def test_an_id_is_itself_and_an_age_counts_back():
    assert to_id("1772323200000-7") == to_id("1772323200000-7", end=True) == (1772323200000, 7)
    assert to_id("1h30m")[0] / 1000 == pytest.approx(time.time() - 5400, abs=60)


@pytest.mark.parametrize("text", ["yesterday", "90", "2026-03", "03/01/2026", "", "5x"])
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(UsageError, match="90m"):
        to_id(text)
