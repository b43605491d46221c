"""Ordinary mistakes and odd data, none of which may lose, leak or distort anything."""

import csv
import time
from datetime import date, timedelta

import pytest

import moodwire
from moodwire.alerts.rises import HISTORY_MINUTES, minutes_of
from moodwire.posts import TIME_FIELD
from moodwire.store import rollups
from moodwire.store.store import Store
from support.commands import descendants
from support.feeds import http_service
from support.servers import wait_for


def test_one_feeds_token_never_goes_to_anothers_server(offline):
    offline.environment |= {"MOODWIRE_X_TOKEN": "secret-x", "MOODWIRE_MASTODON_TOKEN": "secret-m"}
    with http_service(lambda request: (401, [])) as (url, requests):
        assert "mastodon=" in offline("run", "mastodon", "x", "--url", url, "--limit", 1, code=2).stderr
        offline.environment["MOODWIRE_URL"] = url
        assert "MOODWIRE_URL" in offline("run", "x", "--limit", 1, code=2).stderr
        assert requests == []
        offline("classify", "--input", "x", "--url", f"x={url}", "--limit", 1, code=1)
        assert requests[0].headers["Authorization"] == "Bearer secret-x"


def test_posts_that_have_too_many_fields_only_between_them_are_all_labelled(cli, pipeline):
    pipeline.push([{"text": "good", f"field{number}": 1} for number in range(600)])
    cli("worker", "--drain")
    assert (pipeline.status()["processed"], pipeline.status()["dead"]) == (600, 0)


def test_far_flung_dates_do_not_blind_the_alerts(server, cli, pipeline):
    now = int(time.time())
    dates = [*range(now - 300 * 3600 + 1800, now, 3600), now + 10**9]
    pipeline.push([{"text": "I hate it", TIME_FIELD: moment} for moment in dates])
    cli("worker", "--drain")
    now = time.time()
    series = rollups.read(Store(server.url).partitions, 60, now - 60 * HISTORY_MINUTES, now)
    assert minutes_of(series, "", now, reposts=True).sum(axis=0).tolist() == [5, 5]


def test_results_are_selected_by_when_their_posts_arrived(server, cli, pipeline):
    first, second = (server.client.xadd("moodwire:{main}:tweets", {"text": text}).decode() for text in "ab")
    cli("worker", "--drain")
    assert [result["text"] for result in cli.lines("export", "--until", first)] == ["a"]
    assert [result.text for result in pipeline.results(since=second)] == ["b"]
    assert len(list(pipeline.results(timedelta(hours=1), date(2099, 1, 1)))) == 2
    with pytest.raises(moodwire.MoodwireError, match="no filter 'labels'"):
        pipeline.results(labels="positive")


def test_a_filled_sheet_is_kept_and_the_next_one_has_other_posts(cli, tmp_path):
    def rows(name):
        return list(csv.reader((tmp_path / name).read_text().splitlines()))

    (tmp_path / "posts.txt").write_text("".join(f"the bus {number} was fine\n" for number in range(20)))
    cli("push", "posts.txt")
    cli("worker", "--drain")
    assert "5 posts" in cli("export", "--to-label", 5, "-o", "one.csv").stderr
    header, *posts = rows("one.csv")
    filled = "\n".join([",".join(header), *(",".join([*post[:2], "neutral", *post[3:]]) for post in posts)])
    (tmp_path / "one.csv").write_text(filled)
    assert "--except" in cli("export", "--to-label", 5, "-o", "one.csv", code=2).stderr
    cli("export", "--to-label", 5, "-o", "two.csv", "--except", "one.csv")
    assert (tmp_path / "one.csv").read_text() == filled
    assert len({row[1] for row in posts + rows("two.csv")[1:]}) == 10


def test_training_neither_overwrites_an_extra_nor_learns_a_slip(offline, tmp_path):
    rows = "".join(f"good {number},positive\nbad {number},negative\n" for number in range(30))
    (tmp_path / "a.csv").write_text(f"text,label\n{rows}fine,postive\n")
    assert "overwritten" in offline("train", "sample", "--extra", "a.csv", "-o", "a.csv", code=2).stderr
    assert "postive=positive" in offline("train", "a.csv", code=1).stderr


def test_a_folder_keeps_files_that_only_start_like_a_licence(offline, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("LICENSE.txt", "license_renewals.txt"):
        (tmp_path / "in" / name).write_text(name)
    assert [one["text"] for one in offline.lines("classify", "--input", "in", "--json")] == ["license_renewals.txt"]


def test_a_worker_that_someone_stops_is_replaced(cli, pipeline):
    parent = cli.start("worker", "--processes", 2)
    names = wait_for(
        lambda: (found := {one["name"] for one in pipeline.status()["workers"]}) and len(found) == 2 and found
    )
    descendants(parent)[0].terminate()
    wait_for(lambda: {one["name"] for one in pipeline.status()["workers"]} - names)


def test_python_takes_models_by_name_and_labels_as_people_spell_them():
    texts, labels = ["so good", "a joy", "so bad", "a mess"], ["Positive", "pos", "NEGATIVE", "Neg"]
    model = moodwire.train(texts, labels, base="default")
    assert model.labels == ("negative", "positive")
    assert moodwire.compare(texts, model, labels=labels)["models"][0]["scores"]["accuracy"] == 1
    assert moodwire.classify("so good", "default").label == "positive"
