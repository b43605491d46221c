import pytest

from moodwire.posts import Posts
from moodwire.store.log import PAGE_ENTRIES
from moodwire.wire.packed import pack_posts
from moodwire.worker.inbox import Batch, next_read_size


@pytest.mark.parametrize(("fixed", "each", "settled"), [(0.02, 0, PAGE_ENTRIES), (0, 0.004, 8), (0, 1, 1)])
def test_reads_grow_until_a_batch_takes_its_time(fixed, each, settled):
    size = 1
    for _ in range(30):
        size = next_read_size(size, size, fixed + each * size, 0.03)
    assert size == settled


def test_a_page_is_cut_into_batches_by_its_posts():
    many = [b"packed", pack_posts(Posts({"text": ["a"] * 3000}))]
    plain, broken = [b"text", b"packed"], [b"packed", b"?"]
    page = Batch([[(b"1", plain), (b"2", None)], [(b"3", many), (b"4", broken), (b"5", many), (b"6", many)]])
    assert [[entry[0] for entry in part.entries] for part in page.split()] == [[b"1", b"2", b"3", b"4", b"5"], [b"6"]]
