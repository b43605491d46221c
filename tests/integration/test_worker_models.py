"""Workers with models that are slow to load, slow to answer, or stuck; and the registry's limits."""

import logging
import threading
import time
from contextlib import closing

import pytest

import moodwire
from moodwire.errors import MoodwireError
from moodwire.store import registry as registry_module
from moodwire.store.registry import Registry
from moodwire.store.store import Store
from moodwire.training.publishing import make_live
from moodwire.worker import live, worker
from support.ledger import Ledger
from support.workers import StandIn, work, working


@pytest.fixture
def ledger(server):
    return Ledger(server.url)


@pytest.fixture
def registry(server):
    with closing(Store(server.url)) as store:
        yield Registry(store)


def test_a_slow_model_keeps_its_entries_past_the_claim_time_and_the_watchdog(server, ledger, caplog, monkeypatch):
    monkeypatch.setattr(worker, "STUCK_SECONDS", 0)
    caplog.set_level(logging.INFO, "moodwire")
    ledger.push(1000)
    with working(server.url, StandIn(lambda texts: time.sleep(len(texts) / 200)), claim_after=2):
        ledger.wait(lambda now: now["pending"])
        work(server.url, StandIn(), drain=True, claim_after=2)
    assert "Took over" not in caplog.text
    ledger.check()


def test_a_stuck_worker_gives_up_and_another_finishes_its_entries(server, ledger, monkeypatch):
    monkeypatch.setattr(worker, "STUCK_SECONDS", 0.5)
    released = threading.Event()
    ledger.push(10)
    with pytest.raises(MoodwireError, match="gives up"):
        work(server.url, StandIn(lambda texts: len(texts) > 1 and released.wait()), claim_after=0.2)
    work(server.url, StandIn(), drain=True, claim_after=0.2)
    released.set()
    ledger.check()


def test_a_worker_beats_and_labels_while_it_loads_a_promoted_model(server, ledger, registry, monkeypatch):
    loading, loaded = threading.Event(), threading.Event()
    model = moodwire.train(["good", "bad"], ["positive", "negative"], "nb")
    with working(server.url):
        ledger.wait(lambda now: now["workers"])
        monkeypatch.setattr(live, "_tried", lambda model: loading.set() or (loaded.wait(60) and model))
        make_live(registry, model)
        assert loading.wait(60)
        ledger.push(5)
        ledger.wait(lambda now: [one["processed"] for one in now["workers"]] == [5], 30)
        loaded.set()
        ledger.wait(lambda now: [one["model"] for one in now["workers"]] == [model.id])


@pytest.mark.parametrize("limit", [{"KEEP_MODELS": 4}, {"KEEP_BYTES": 400}])
def test_the_registry_drops_its_oldest_models_but_not_the_live_one_or_the_one_before(
    registry, ledger, monkeypatch, limit
):
    monkeypatch.setattr(registry_module, *limit.copy().popitem())
    for name in "abcdefg":
        registry.add(name, name.encode() * 100, {})
        if name in "abc":
            registry.promote(name)
        time.sleep(0.002)  # models are ordered by the millisecond in which they were added
    assert [model["id"] for model in registry.models()] == list("bcfg")
    assert (registry.history(), ledger.status()["models_dropped"]) == (["b", "c"], 3)
