from types import SimpleNamespace

import pytest

from moodwire.posts import TIME_FIELD
from moodwire.producer.options import SourceOptions
from moodwire.producer.sources import read_posts
from moodwire.producer.tally import Tally


@pytest.fixture
def read_source():
    def read(source, **options):
        tally = Tally()
        batches = list(read_posts(str(source), SourceOptions(**options), tally))
        posts = [post for batch in batches for post in batch.rows()]
        times = [post.pop(TIME_FIELD, None) for post in posts]
        assert tally.read == len(posts)
        return SimpleNamespace(
            posts=posts,
            texts=[post["text"] for post in posts],
            ids=[post["id"] for post in posts],
            truths=[post.get("truth") for post in posts],
            rejected={rejection.line: rejection.reason for rejection in tally.rejections},
            times=times,
            batches=batches,
            tally=tally,
        )

    return read


@pytest.fixture
def read(read_source, tmp_path):
    """Saves the content under a name, and reads it."""

    def save_and_read(name, content, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_source(path, **options)

    return save_and_read
