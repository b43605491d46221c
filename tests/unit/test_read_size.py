import pytest

from moodwire.worker.inbox import MOST_ENTRIES, ReadSize


@pytest.mark.parametrize(("fixed", "each", "settled"), [(0.02, 0, MOST_ENTRIES), (0, 0.004, 8), (0, 1, 1)])
def test_reads_grow_until_a_batch_takes_its_time(fixed, each, settled):
    pace = ReadSize(0.03)
    for _ in range(30):
        pace.learn(pace.count, pace.count, 100 * pace.count, fixed + each * pace.count, packs_ahead=False)
    assert pace.count == settled


def test_only_a_read_of_plain_entries_before_packed_ones_may_be_large():
    size, risks = ReadSize(1), []
    for entries, posts, packs_ahead in ((1000, 1000, False), (8, 8, True), (4, 4000, True)):
        size.learn(entries, posts, 100 * posts, 0.001, packs_ahead)
        risks.append(size.may_be_large)
    assert risks == [False, True, False]
