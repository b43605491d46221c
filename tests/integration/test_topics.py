"""A pipeline's own topics, and each topic's own label."""

import csv
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import moodwire
from moodwire import lookup
from moodwire.errors import UsageError
from moodwire.posts import Posts
from moodwire.producer.options import SourceOptions
from moodwire.replay.comparison import Comparison
from moodwire.reports.source import Request, Source
from moodwire.store import rollups, topics
from moodwire.store.store import Store
from support.servers import wait_for
from support.workers import StandIn, work, working

TWEETS, RESULTS = "moodwire:{main}:tweets", "moodwire:{main}:results"
MIXED = "#RoadRunner good, Globex lost my bag"
TOWARD = {"acme": "positive", "globex": "negative"}


@pytest.fixture
def store(server):
    with closing(Store(server.url)) as opened:
        yield opened


@pytest.mark.parametrize("form", [[], ["--plain"]])
def test_each_topic_of_a_post_has_its_own_label_wherever_it_is_read(server, cli, pipeline, store, tmp_path, form):
    (tmp_path / "posts.csv").write_text(f'text,toward\n"{MIXED}",mine\nGlobex alone,\n')
    cli("push", "posts.csv", "--track", "acme=road runner", "--track", "globex", *form)
    work(server.url, StandIn(), drain=True)
    mixed, alone = sorted(pipeline.results(), key=lambda result: result.id)
    assert (mixed.label, mixed.toward, alone.toward) == ("neutral", TOWARD, None)
    assert mixed.fields == {"topics": "acme,globex", "input_toward": "mine"}
    assert {line["id"]: line.get("toward") for line in cli.lines("export")} == {"1": TOWARD, "2": None}
    cli("export", "-o", "out.csv", "--topic", "acme")
    [row] = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert json.loads(row["toward"]) == TOWARD
    assert [result.text for result in pipeline.results(topic="globex", label="negative")] == [MIXED]
    assert not list(pipeline.results(topic="acme", label=["negative", "neutral"]))
    by_topic = {"acme": {"positive": 1}, "globex": {"negative": 1, "neutral": 1}}
    assert rollups.totals(store.partitions) == {"": {"neutral": 2}, **by_topic}


def test_running_workers_give_every_producers_posts_the_topics_of_the_moment(server, cli, pipeline):
    def labelled(**fields):
        entry = server.client.xadd(TWEETS, {"text": MIXED, **fields}).decode()
        return wait_for(lambda: [result for result in pipeline.results() if result.id == entry])[0]

    with working(server.url, StandIn()):
        assert "topics" not in labelled().fields
        cli("track", "add", "acme=acme,road runner", "globex")
        wait_for(lambda: labelled().toward == TOWARD)
        assert labelled(topics="bag").fields["topics"] == "bag,acme,globex"
        cli("track", "remove", "ACME")
        wait_for(lambda: labelled().fields["topics"] == "globex")
        pipeline.push([{"id": "packed", "text": MIXED, "topics": "own"}])
        [packed] = wait_for(lambda: [result for result in pipeline.results() if result.id == "packed"])
    assert packed.fields["topics"] == "own,globex"
    assert b"moodwire_mentions" not in repr(server.client.xrange(RESULTS)).encode()


def test_topics_are_listed_changed_and_limited(cli, store):
    assert cli.json("track", "list") == []
    [first] = cli.json("track", "add", "Acme")
    cli("track", "add", "acme=coyote, road  runner")
    assert cli.json("track", "list") == [first | {"terms": ["coyote", "road runner"]}]
    assert "has no topic 'acne'" in cli("track", "remove", "acme", "acne", code=2).stderr
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: topics.track(store, {f"topic {number}": []}), range(99)))
    assert len(topics.tracked(store)) == 100
    for wrong in ({"one more": []}, {"a,b": []}, {"": []}, {"acme": ["x" * 201]}, {"acme": ["\ud83d"]}):
        with pytest.raises(UsageError):
            topics.track(store, wrong)


def test_replay_gives_past_posts_todays_topics_and_their_own_labels(pipeline):
    pipeline.push([MIXED, "about neither"])
    pipeline.track("acme", "road runner")
    pipeline.track("globex")
    assert [topic.terms for topic in pipeline.topics()] == [("road runner",), ("globex",)]
    found = pipeline.replay(StandIn())["topics"]
    assert [found[topic]["models"][0]["labels"][label] for topic, label in TOWARD.items()] == [1, 1]


def test_a_topics_themes_and_scores_go_by_the_right_label():
    mixed = [f"Acme good, Globex broke guitar {number}" for number in range(30)]
    calm = [f"Acme good, Globex good, early landing {number}" for number in range(30)]
    found = moodwire.report([*mixed, *calm], track=["Acme", "Globex"], model=StandIn()).figures.topics
    assert [theme.phrase for theme in found["Globex"].themes["negative"]] == ["broke guitar"]
    assert found["Acme"].themes["negative"] == []

    comparison = Comparison([StandIn()])
    comparison.read([Posts({"text": mixed, "topics": ["Acme,Globex"] * 30, "truth": ["neutral"] * 30})])
    [opinion] = comparison.findings().topics["Acme"].models
    assert (opinion.labels["positive"], opinion.scores.accuracy) == (30, 1)  # a truth is the whole post's


def test_topics_that_a_report_gives_a_pipelines_posts_get_their_own_labels(server, pipeline, store, monkeypatch):
    pipeline.push([MIXED])
    work(server.url, StandIn(), drain=True)
    monkeypatch.setattr(lookup, "find_stored_model", lambda *_: StandIn())
    options = SourceOptions(track={"acme": ("road runner",), "globex": ("globex",)})
    [[result]] = Source.of_pipeline(store, Request(options)).batches
    assert result.toward == TOWARD
