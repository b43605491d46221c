import psutil
import pytest

from moodwire.errors import SourceError
from moodwire.posts import Posts
from moodwire.producer import inputs
from moodwire.producer.inputs import Inputs
from moodwire.producer.options import SourceOptions
from moodwire.producer.sources import read_sources

ROWS = "id,text,date\n7,très bien,2026-03-01\n,no id,2026-03-02\n\n8,too,many,cells\n"


@pytest.fixture(autouse=True)
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(inputs, "LARGE_BYTES", 0)


@pytest.fixture
def file(tmp_path):
    def written(text, name="posts.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return str(tmp_path / name)

    return written


@pytest.fixture
def half_read(file):
    """The remaining batches of a long file, and the child that is reading it."""
    batches = iter(Inputs([file("text\n" + "a long enough post\n" * 1_000_000)], SourceOptions()))
    next(batches)
    [child] = [one for one in psutil.Process().children() if "moodwire.producer.ahead" in one.cmdline()]
    return batches, child


def test_a_child_gives_the_same_posts_and_account(file):
    here, there = (Inputs([file(ROWS)], SourceOptions()) for _ in range(2))
    assert Posts.join(list(there)) == Posts.join(list(read_sources(here.sources, here.options, here.tally)))
    assert there.tally == here.tally
    assert (there.tally.read, there.tally.rejected) == (2, 1)


def test_an_error_comes_after_the_posts_before_it(file):
    batches = iter(Inputs([file(ROWS), file('{"text": \n', "broken.jsonl")], SourceOptions()))
    assert next(batches).texts == ["très bien", "no id"]
    with pytest.raises(SourceError, match=r"broken\.jsonl"):
        next(batches)


def test_a_child_that_dies_is_no_end_of_the_file(half_read):
    batches, child = half_read
    child.kill()
    with pytest.raises(SourceError, match="has died"):
        list(batches)


def test_the_child_goes_when_its_posts_are_no_longer_wanted(half_read):
    batches, child = half_read
    batches.close()
    assert not child.is_running()


def test_sources_that_are_read_in_turn_with_changed_options_share_one_tally(file):
    given = Inputs([file(ROWS), file(ROWS, "more.csv")], SourceOptions())
    tally = given.tally
    texts = [posts.texts for source in given.sources for posts in given.read(source, exclude=("bien",))]
    assert (texts, tally.read, tally.filtered, tally.rejected) == ([["no id"]] * 2, 2, 2, 2)
