"""What 0.2.0 was the first to store, and what it answered. Each part has a pipeline of its own: see make.py."""

import csv
from collections import Counter

import pytest
from released.questions import MODELS, TOPICS, TRACKING, answers_on_file, answers_on_pipeline, selected

import moodwire
from support.databases import PostgresProcess, SqliteFile
from support.feeds import TOKEN, Jetstream, Mastodon, X
from support.pages import open_page
from support.servers import wait_for

pytestmark = pytest.mark.parametrize("version", ["0.2.0"])

NOT_HELD = {"about", "notes", "themes", "strongest", "examples", "disagreements", "verdict", "rate", "tracked"}
"""Wording, timings, and the choice of phrases and posts to show, which may get better. Every figure is held."""


def differences(found, old, where="answer"):
    """Where `found` lacks or contradicts a part of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(found, dict):
        for name in old.keys() - NOT_HELD:
            yield from differences(found.get(name, "(missing)"), old[name], f"{where}/{name}")
    elif isinstance(old, list) and isinstance(found, list) and len(found) == len(old):
        for place, pair in enumerate(zip(found, old, strict=True)):
            yield from differences(*pair, f"{where}/{place}")
    elif found != (pytest.approx(old, abs=1e-4) if isinstance(old, float) else old):
        yield f"{where} is {found!r}, and was {old!r}"


def assert_same(found, old):
    assert not (changes := sorted(differences(found, old))), "\n".join(changes[:30])


def as_changed(answers, cli, *source):
    """The answers of 0.2.0, with what was changed on purpose in a replay's.

    Shares now leave out `unknown`. Two models are no longer scored on rows that one was trained on, as these were on
    some, so the scores are held to a replay of each model alone.
    """
    replay = answers["replay"]
    for number, model in enumerate(MODELS[1::2]):
        alone = cli.json("replay", *source, "--model", model)
        for old, new in [
            (replay, alone),
            *((topic, alone["topics"][name]) for name, topic in replay["topics"].items()),
        ]:
            own = old["models"][number]
            assert_same(new["models"][0].get("scores"), own.pop("scores", None))
            known = {label: count for label, count in own["labels"].items() if label != "unknown"}
            own["shares"] = {label: count / sum(known.values()) for label, count in known.items()}
            for pair in (old, *old["pairs"]):
                pair.pop("difference", None)
    return answers


def use(cli, name):
    cli.environment["MOODWIRE_PIPELINE"] = name


def finish(cli):
    """The results, once every post has one."""
    cli("worker", "--drain", "--model", "network.model")
    return cli.lines("export")


def mentions(release):
    with (release / "mentions.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_file_gets_the_same_answers(offline, expected):
    assert_same(answers_on_file(offline), as_changed(expected["brands"]["on_file"], offline, "mentions.csv", *TRACKING))


def test_the_stored_pipeline_gives_the_same_answers(cli, expected):
    use(cli, "brands")
    old = as_changed(expected["brands"]["on_pipeline"], cli)
    found = answers_on_pipeline(cli, open_page(cli))
    assert_same(found, without_audits(old))


def test_a_new_pipeline_gives_the_same_answers(cli, expected):
    use(cli, "new")
    cli("track", "add", *TOPICS)
    cli("push", "mentions.csv")
    cli("worker", "--drain", "--model", "network.model")
    assert_same(answers_on_pipeline(cli, open_page(cli)), as_changed(expected["brands"]["on_pipeline"], cli))


def without_audits(answers):
    """They were saved before the labels were given."""
    for answer in answers.values():
        for name in ("random_labels", "audited", "labels_needed") if "findings" in answer else ():
            del answer["findings"][name]
    return answers


def test_topics_keep_their_terms_and_start_and_are_added_to_new_posts(cli, expected):
    use(cli, "brands")
    assert_same(cli.json("track", "list"), expected["brands"]["topics"])
    cli("push", "-", stdin="one more coffee on Skylumo\n")
    [new] = [row for row in finish(cli) if row["text"].startswith("one more coffee on")]
    assert set(new["topics"].split(",")) == {"food", "skylumo"}


def test_fingerprints_still_tell_repeats_in_another_file(cli, release):
    use(cli, "brands")
    rows = mentions(release)
    with (release / "overlap.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows([*rows[::-2], rows[0] | {"id": 3 * 10**17}])
    assert cli.json("push", "overlap.csv")["pushed"] == 1
    assert cli.json("push", "mentions.csv")["pushed"] == 0
    assert len(finish(cli)) == len(rows) + 1


def test_a_half_pushed_file_is_finished(cli, expected):
    use(cli, "half")
    assert cli.json("push", "half.csv")["pushed"] == 200 - expected["half"] > 0
    assert Counter(row["text"] for row in finish(cli)) == Counter(f"note number {row}" for row in range(200))


def test_the_dashboards_labels_are_shown_and_audit_the_shares(cli, expected):
    use(cli, "brands")
    page, shown, cursor = open_page(cli), {}, ""
    while cursor is not None:
        listed = page.get("/api/posts", params={"range": "all", "count": 100, "cursor": cursor}).json()
        shown |= {post["key"]: post["corrected"] for post in listed["posts"] if post["corrected"]}
        cursor = listed["older"]
    assert shown == expected["brands"]["labels"]
    assert_same(selected(page, {"range": "all"})["findings"], expected["brands"]["audit"])


def test_an_alert_is_still_shown_and_its_examples_can_be_erased(server, cli, expected):
    def quotes():
        hashes = server.client.scan_iter("*alerted*", _type="hash")
        stored = b"".join(value for key in hashes for value in server.client.hvals(key))
        return [text for text in old["examples"] if text.encode() in stored]

    use(cli, "alerted")
    old = expected["alert"]
    overview = open_page(cli).get("/api/overview").json()
    [alert] = [one for one in overview["alerts"] + overview["cleared"] if one["kind"] == "mood"]  # it clears with age
    assert_same(alert, {name: old[name] for name in ("topic", "message", "raised", "began", "posts", "share", "usual")})
    assert len(quotes()) == 3
    cli("forget", "--author", "ann")
    assert quotes() == []


def test_a_stopped_feeds_unsent_posts_are_pushed_and_its_deletes_applied(server, cli):
    cli.environment |= {"MOODWIRE_REDIS": server.socket_url, "MOODWIRE_MASTODON_TOKEN": TOKEN}
    use(cli, "feeds")
    with Mastodon() as mastodon:
        feed = cli.start("push", "mastodon", "--url", mastodon.url, "--limit", 1)
        wait_for(mastodon.streams)
        mastodon.post(104, "unsent 104")
        assert feed.wait(60) == 0
    assert sorted(row["text"] for row in finish(cli) if "unsent" in row["text"]) == [
        f"unsent {number}" for number in (100, 102, 103, 104)
    ]
    assert not [path for path in (cli.folder / "data/moodwire").rglob("mastodon-*") if path.is_file()]


def test_the_posts_that_x_has_billed_still_count_towards_the_limit(cli):
    cli.environment["MOODWIRE_X_TOKEN"] = TOKEN
    use(cli, "feeds")
    with X() as x:
        feed = cli.start("push", "x", "--url", x.url, "--track", "acme", "--limit", 7)
        wait_for(x.streams)
        for number in (5, 6):
            x.post(number, f"acme {number}")
        assert feed.wait(60) == 0
    assert sorted(row["text"] for row in finish(cli)) == [f"acme {number}" for number in range(7)]


def test_erased_posts_stay_hidden_and_refused(server, cli, release, expected):
    use(cli, "erased")
    assert_same(cli.lines("export"), expected["erased"])
    rows = mentions(release)
    cli("push", "mentions.csv", "--again")
    with moodwire.Pipeline(server.url, "erased") as pipeline:
        pipeline.push([{"text": "new", "author": "USER5"}, {"text": "new text", "id": rows[30]["id"]}])
    kept = {row["id"] for row in rows if row["author"] not in ("user5", "user7")} - {rows[30]["id"]}
    assert {row["id"] for row in finish(cli) if not row["id"].startswith("at://")} == kept


def test_the_directory_finds_an_old_post_that_a_feed_deletes(cli):
    def from_the_feed():
        cli("worker", "--drain", "--model", "network.model")
        return sorted(row["text"] for row in cli.lines("export", "--partial") if row["id"].startswith("at://"))

    use(cli, "erased")
    with Jetstream(2, 6) as sky:
        sky.delete("k2")
        sky.post("bad coffee 3", "k3", operation="update")
        sky.delete("k5")
        sky.post("good coffee 7", "k7")
        cli.start("push", "bluesky", "--url", sky.url)
        wait_for(lambda: "good coffee 7" in (texts := from_the_feed()) and "good coffee 5" not in texts)
    assert from_the_feed() == ["bad coffee 3", *(f"good coffee {number}" for number in (1, 4, 6, 7))]


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, release):
    if request.param == "sqlite":
        yield SqliteFile(release / "sink.db")
        return
    with PostgresProcess() as started:
        started.query((release / "sink.sql").read_text())
        yield started


def test_a_sink_carries_on_in_its_tables_and_applies_the_erasures_that_wait(cli, expected, database):
    use(cli, "erased")
    done = cli.json("sink", database.url, "--drain")
    assert (done["written"], done["deleted"]) == (1, 5)
    assert sorted(database.query("SELECT key, id, text, label FROM results")) == sorted(
        (row["key"], row["id"], row["text"], row["label"]) for row in expected["erased"]
    )
