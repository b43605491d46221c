import pytest

from moodwire.worker.inbox import MOST_ENTRIES, ReadSize


@pytest.mark.parametrize(("fixed", "each", "settled"), [(0.02, 0, MOST_ENTRIES), (0, 0.004, 8), (0, 1, 1)])
def test_reads_grow_until_a_batch_takes_its_time(fixed, each, settled):
    pace = ReadSize(0.03)
    for _ in range(30):
        pace.learn(pace.count, pace.count, 100 * pace.count, fixed + each * pace.count, packs_ahead=False)
    assert pace.count == settled
