from types import SimpleNamespace

import pytest

from moodwire.posts import Posts
from moodwire.producer.publish import pace


@pytest.mark.parametrize("write_seconds", [0.001, 0.07, 0.5])
def test_a_rate_is_kept_however_slow_each_write_is(monkeypatch, write_seconds):
    clock = SimpleNamespace(now=100.0)

    def pass_time(seconds):
        clock.now += seconds

    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: clock.now))
    paced, sent = pace.Pace(800, None, SimpleNamespace(wait=pass_time, is_set=bool)), 0
    while clock.now < 130:
        count = paced.due(Posts({"text": ["a"] * 1000}))
        pass_time(write_seconds)
        paced.sent(count)
        sent += count
    assert 0.97 < sent / (clock.now - 100) / 800 < 1.01
