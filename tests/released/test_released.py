"""What users stored with each release must open, whole, in this one. make.py writes the fixtures."""

import csv
import gzip
import json
import time
from collections import Counter

import pytest
from xxhash import xxh3_128_digest

import moodwire
from moodwire.producer.options import SourceOptions
from moodwire.producer.publish.known_files import SourceFile, digest_of
from moodwire.wire.deletions import text_digest
from support.feeds import Jetstream
from support.pages import metrics, open_page
from support.servers import KINDS, wait_for

SHIPPED_AS = {"0.1.0": "bayes"}
"""The name under which a release's default model is shipped today, if it is."""
MODELS = [
    *(("0.1.0", name) for name in ("default", "nb", "nb-lr", "knn", "classic-nb", "classic-knn")),
    *(("0.2.0", name) for name in ("nb-lr", "network", "adapted")),
]


def like(found, expected):
    """The rows with only the fields that the release knew."""
    return [{name: row.get(name) for name in old} for row, old in zip(found, expected, strict=True)]


@pytest.mark.parametrize(("version", "name"), MODELS)
def test_a_model_gives_the_same_probabilities(version, release, expected, name):
    model = moodwire.load(SHIPPED_AS[version] if name == "default" else release / f"{name}.model")
    for old in expected["classified"][name]:
        new = moodwire.classify(old["text"], model)
        reason = "empty" if "reason" in old and not old["text"].strip() else old.get("reason")  # was `no_evidence`
        assert (new.model, new.label, new.reason) == (old["model"], old["label"], reason)
        assert new.probabilities == pytest.approx(old["probabilities"], abs=3e-6)  # processors round differently


def test_results_counts_letters_and_models_are_read(cli, expected):
    status = cli.json("status")
    assert {name: status[name] for name in expected["status"]} == expected["status"]
    assert [(letter["id"], "UTF-8" in letter["reason"]) for letter in cli.lines("dead", "list", "--json")] == [
        ("broken", True)
    ]
    assert [model["id"] for model in cli.json("model", "list")] == expected["models"]
    assert cli.json("model", "rollback")["id"] == expected["models"][0]
    cli("worker", "--drain", "--claim-after", 0.01)
    old = expected["results"]
    assert like(cli.lines("export")[: len(old)], old) == old
    assert like(cli.lines("export", "--counts", "1d")[:2], expected["counts"][:2]) == expected["counts"][:2]


def test_the_dashboard_reads_the_old_rollups_and_finds_their_posts_beside_new_ones(cli, expected):
    cli("worker", "--drain", "--claim-after", 0.01)
    page, exported = open_page(cli), cli.lines("export")
    view = wait_for(lambda: (found := page.get("/api/selection?range=all").json())["progress"] == 1 and found)
    bars = [bar for bar in view["chart"]["bars"] if bar["counts"]]
    assert sum((Counter(bar["counts"]) for bar in bars), Counter()) == Counter(row["label"] for row in exported)
    for bar in (bars[0], bars[-1]):
        listed = page.get("/api/posts", params={"from": bar["since"], "to": bar["until"], "count": 100}).json()
        assert Counter(post["label"] for post in listed["posts"]) == bar["counts"]
    counted = Counter()
    for sample in metrics(page):
        if sample.name == "moodwire_topic_posts_total":
            counted[sample.labels["topic"]] += sample.value
    assert (
        counted == Counter(topic for row in exported if row.get("topics") for topic in row["topics"].split(",")) != {}
    )


@pytest.mark.parametrize("kind", KINDS)
def test_pending_and_unread_posts_are_finished_once_by_the_live_model(cli, pipeline, expected):
    cli("worker", "--drain", "--claim-after", 0.01)
    results, before = list(pipeline.results()), expected["status"]
    new = results[before["processed"] :]
    assert len({result.text for result in new}) == len(new) == before["pending"] + before["unread"] == 6
    assert {result.model for result in new} == {before["live_model"]}
    status = pipeline.status()
    assert (status["labels"], status["lost"]) == (Counter(result.label for result in results), 0)


def test_old_results_have_keys(pipeline, expected):
    assert len({result.key for result in pipeline.results()} - {None}) == len(expected["results"])


def test_a_readers_group_carries_on(cli, expected):
    assert (
        like(cli.lines("tail", "--group", "billing", "--no-follow"), expected["results"][40:])
        == (expected["results"][40:])
    )


@pytest.mark.parametrize(
    ("name", "added"),
    [("posts.csv", "100000000000000999,one more,2026-03-02T00:00:00Z,,neutral\r\n"), ("lines.txt", "one more\n")],
)
def test_a_file_resumes_at_its_checkpoint(cli, release, tmp_path, name, added):
    (tmp_path / name).write_bytes((release / name).read_bytes())
    assert cli.json("push", name)["pushed"] == 0
    (tmp_path / name).write_bytes((release / name).read_bytes() + added.encode())
    assert cli.json("push", name)["pushed"] == 1


def test_a_feed_resumes_at_its_cursor_and_repeats_nothing(cli, pipeline):
    with Jetstream(2, 20) as sky:
        feed = cli.start("push", "bluesky", "--url", sky.url, "--track", "coffee", "--limit", 20)
        assert feed.wait(60) == 0
    assert sky.cursors[0] > 1
    cli("worker", "--drain", "--claim-after", 0.01)
    assert Counter(result.text for result in pipeline.results(topic="coffee")) == Counter(
        f"good coffee {number}" for number in range(1, 21)
    )


def test_a_recording_keeps_its_posts(offline, release):
    old = [json.loads(line) for line in gzip.decompress((release / "recording.jsonl.gz").read_bytes()).splitlines()[1:]]
    for post in old:
        del post["moodwire_time"]
    assert like(offline.lines("classify", "--input", release / "recording.jsonl.gz", "--json"), old) == old


def test_a_filled_sheet_teaches_a_model(offline, release):
    trained = offline.json("train", release / "sheet.csv", "--from", "default", "--holdout", 0, "-o", "new.model")
    assert trained["provenance"]["rows"] == 12


@pytest.mark.parametrize("version", ["0.1.0"])
def test_a_file_resumes_although_its_titles_are_now_read_as_part_of_its_texts(cli, release):
    with (release / "posts.csv").open(newline="") as file:
        rows = [row | {"title": f"Review {number}"} for number, row in enumerate(csv.DictReader(file))]
    with (release / "titled.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows([*rows, rows[0] | {"id": 7, "text": "one more"}])
    assert cli.lines("classify", "--input", "titled.csv", "--limit", 1, "--json")[0]["text"].startswith("Review 0")
    assert cli.json("push", "titled.csv")["pushed"] == 1


@pytest.mark.parametrize("version", ["0.2.0"])
@pytest.mark.parametrize(
    ("name", "content", "old_texts"),
    [
        (
            "chat.txt",
            "".join(f"[13/03/2026, 09:3{n}:00] Pat: kettle {n}\n" for n in range(3)),
            [f"[13/03/2026, 09:3{n}:00] Pat: kettle {n}" for n in range(3)],
        ),
        ("tags.jsonl", '{"text": "<p>A \\"fine\\" one</p>"}\n' * 2, ['<p>A "fine" one</p>'] * 2),
        ("tags.csv", 'text\n"<p>Good, and cheap</p>"\n<p>Bad</p>\n', ["<p>Good, and cheap</p>", "<p>Bad</p>"]),
        (
            "links.jsonl",
            "".join(
                f'{{"title": "Kettle {n} is a fine one to own", "caption": "{n}.example.com"}}\n' for n in "abcdef"
            ),
            [f"Kettle {n} is a fine one to own\n\n{n}.example.com" for n in "abcdef"],
        ),
    ],
    ids=["lines", "json", "csv", "joined"],
)
def test_a_copy_that_now_reads_as_other_texts_is_known_at_another_path(server, cli, release, name, content, old_texts):
    (release / name).write_text(content)
    copy = digest_of(xxh3_128_digest(b"." + content.encode()), old_texts)
    known = {"v": 1, "checkpoint": "file:old", "topics": digest_of([]), "options": digest_of(SourceOptions().identity)}
    at_path = known | {"versions": [copy], "opening": list(map(text_digest, old_texts))}
    records = {"at:elsewhere": json.dumps(at_path), f"copy:{copy}": json.dumps(known)}
    records["file:old"] = f"{len(old_texts)} {'0' * 24} - -"
    stamped = {field: f"{time.time() * 1000:.0f} {value}" for field, value in records.items()}
    server.client.hset("moodwire:{main}:checkpoints", mapping=stamped)
    assert cli.json("push", name)["pushed"] == 0
    (release / f"other-{name}").write_text(content + content.splitlines(keepends=True)[-1])
    assert cli.json("push", f"other-{name}")["pushed"] == len(old_texts) + 1


@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_file_that_now_reads_as_other_posts_is_known_if_it_is_untouched_and_otherwise_refused(server, cli, release):
    key = "moodwire:{main}:checkpoints"
    records = [value.partition(b" ")[2] for name, value in server.client.hgetall(key).items() if name[:3] == b"at:"]
    [record] = [one for one in records if json.loads(one)["ended"][0]["position"] == 30]  # of lines.txt
    for name, seconds in (("untouched.txt", 60), ("touched.txt", -60)):
        (release / name).write_text(f"{name}, which today's readers make other posts of\n")
        place = SourceFile(str(release / name), SourceOptions()).place
        server.client.hset(key, place, b"%d %b" % ((time.time() + seconds) * 1000, record))
    assert cli.json("push", "untouched.txt")["pushed"] == 0
    assert "earlier release" in cli("push", "touched.txt", code=1).stderr
    assert cli.json("push", "touched.txt", "--again")["pushed"] == 1
