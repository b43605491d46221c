import csv
import gzip
import json
from collections import Counter

import pandas as pd
import pyarrow.parquet
import pytest

import moodwire
from moodwire.export.writers import write_tables
from support.commands import json_lines
from support.servers import wait_for

TWEETS = "moodwire:{main}:tweets"
AWKWARD = [
    "=1+1",
    "+good",
    "-bad",
    "@a nice",
    "'=quoted",
    'a,"b"\nc',
    "<r>&<t>x</t></r>",
    "<script>alert(1)</script> awful",
]


def contents(server):
    return {key: server.client.dump(key) for key in server.client.scan_iter()}


@pytest.fixture
def other(cli):
    return cli.json("train", "sample", "--algorithm", "nb", "--limit", 40, "-o", "other.model")["id"]


@pytest.mark.parametrize("algorithm", ["nb", "nb-lr", "knn"])
def test_replay_gives_exactly_the_scores_of_evaluate(cli, shared, algorithm):
    labelled = shared / "data/labelled"
    cli("train", labelled / "semeval-train.csv", "--algorithm", algorithm, "--limit", 8000, "-o", "a.model")
    cli("push", labelled / "semeval-2017-test.csv", "--limit", 3000, "--plain")
    cli("push", labelled / "semeval-2017-test.csv")
    replayed = cli.json("replay", "--model", "a.model")["models"][0]["scores"]
    evaluated = cli.json("evaluate", labelled / "semeval-2017-test.csv", "--model", "a.model")
    assert replayed == {name: evaluated[name] for name in replayed}
    assert replayed["count"] == 12_284


def test_replay_gives_the_live_labels_and_changes_nothing(server, cli, pipeline, other):
    cli("push", "sample")
    pipeline.push([{"text": "super", "lang": "nl"}, "good", {"text": "fine", "truth": "joy"}], plain=True)
    server.client.xadd(TWEETS, {"packed": "broken"})
    cli("worker", "--drain")
    before = contents(server)
    report = cli.json("replay", "--since", "1h", "--model", "live", "--model", "other.model")
    assert contents(server) == before
    assert +Counter(report["models"][0]["labels"]) == Counter(result.label for result in pipeline.results())
    assert (report["count"], report["undecodable"], report["unscored_truths"]) == (333, 1, 1)
    assert report["agreement"] == sum(row[label] for label, row in report["flips"].items()) / 333 < 1
    assert (report["difference"]["better"], report["topics"]["skylumo"]["count"]) == ("first", 90)
    assert all(len(set(post["labels"])) == 2 for post in report["disagreements"])
    assert any(any(post["words"]) for post in report["disagreements"])
    assert pipeline.replay("live", "live")["difference"]["verdict"].startswith("Too close to call")
    assert "is better than" in cli("replay", "--model", "live", "--model", "other.model").stdout


def test_what_cannot_be_replayed_is_explained(server, cli, tmp_path):
    assert "window is empty" in cli("replay", code=1).stderr
    assert server.client.keys() == []
    cli("push", "sample")
    assert "abc123" in cli("replay", "--model", "abc123", code=1).stderr
    moodwire.train(["a", "b"], ["up", "down"]).save(tmp_path / "updown.model")
    assert "different labels" in cli("replay", "--model", "live", "--model", "updown.model", code=1).stderr


def test_what_is_past_its_window_is_no_hole_but_is_mentioned(cli, pipeline):
    cli("init", "--window", "1s")
    cli.start("worker")
    pipeline.push(["good"])
    wait_for(lambda: pipeline.status()["retention"]["input"]["trimmed_by_window"])
    cli("init", "--window", "1h")
    pipeline.push(["bad"])
    assert "past the retention window" in cli("replay", "--since", "1h").stderr


def test_a_recording_keeps_ids_fields_and_times(server, cli, pipeline, tmp_path):
    server.client.xadd(TWEETS, {"text": "a &amp; b", "__twarc": "x"}, id="1700000000000-0")
    server.client.xadd(TWEETS, {"id": "b", "text": "bad", "truth": "negative"}, id="1700000002500-0")
    cli("record", "-o", "day.jsonl.gz")
    assert cli.json("replay", "day.jsonl.gz")["models"][0]["labels"] == cli.json("replay")["models"][0]["labels"]
    cli("push", "day.jsonl.gz", "--speed", 5, "--pipeline", "copy")
    first, second = (int(entry.split(b"-")[0]) for entry, _ in server.client.xrange("moodwire:{copy}:tweets"))
    assert second - first >= 450
    cli("record", "-o", "again.jsonl.gz", "--pipeline", "copy")
    day, again = (
        json_lines(gzip.decompress((tmp_path / f"{name}.jsonl.gz").read_bytes())) for name in ("day", "again")
    )
    assert (again, day[1]["text"], day[2]["moodwire_time"]) == (day, "a &amp; b", 1700000002.5)
    assert "--rate" in cli("push", "sample", "--speed", 5, code=1).stderr


@pytest.mark.parametrize("ending", ["jsonl", "csv", "parquet", "xlsx"])
def test_every_export_reads_back_unchanged(cli, pipeline, ending):
    posts = [{"id": str(2**62 + row), "text": text} for row, text in enumerate(AWKWARD)]
    pipeline.push(posts[:4], plain=True)
    cli("worker", "--drain")
    pipeline.push([post | {"stars": stars} for post, stars in zip(posts[4:], [1, "n/a", None, 2.5], strict=True)])
    cli("worker", "--drain")
    cli("export", "-o", f"out.{ending}")
    back = cli.lines("classify", "--input", f"out.{ending}", "--json")
    assert sorted((post["id"], post["text"]) for post in back) == [(post["id"], post["text"]) for post in posts]


def test_results_are_filtered_counted_and_framed(cli, pipeline, tmp_path):
    rows = [
        "acme is great,2026-03-01 09:10",
        "acme is awful,2026-03-01 09:50",
        "globex and acme are awful,2026-03-01 10:00",
    ]
    (tmp_path / "a.csv").write_text("\n".join(["text,date", *rows, ""]))
    cli("push", "a.csv", "--track", "acme,globex")
    cli("worker", "--drain")
    only = ["--label", "Negative", "--topic", "globex", "--min-confidence", 0.4]
    assert (
        [one["id"] for one in cli.lines("export", *only)]
        == [one["id"] for one in cli.lines("tail", "--no-follow", *only)]
        == ["3"]
    )
    counts = [
        (row["time"][11:16], row["topic"], row["positive"], row["negative"])
        for row in cli.lines("export", "--counts", "1h")
    ]
    assert counts == [
        ("09:00", "(all)", 1, 1),
        ("09:00", "acme", 1, 1),
        *(("10:00", name, 0, 1) for name in ("(all)", "acme", "globex")),
    ]
    frame = pipeline.frame(label="negative")
    assert (list(frame["id"]), frame["time"][0]) == (["2", "3"], pd.Timestamp("2026-03-01 09:50Z"))
    assert (frame["p_negative"] == frame["confidence"]).all()
    assert "No results" in cli("export", "--max-confidence", 0.1).stderr


def test_a_failed_export_leaves_no_file(cli, pipeline, tmp_path):
    pipeline.push(["good", "long " * 10_000])
    cli("worker", "--drain")
    assert "32,767" in cli("export", "-o", "out.xlsx", code=2).stderr
    assert not list(tmp_path.glob("*out.xlsx*"))


def test_the_labelling_loop(cli, pipeline, other, tmp_path):
    truths = {result["text"]: result["truth"] for result in cli.lines("classify", "--input", "sample", "--json")}
    pipeline.push([*truths, *(f"RT @a: {text}" for text in truths)])
    cli("worker", "--drain")
    cli("export", "--to-label", 150, "--seed", 1, "-o", "sheet.csv")
    cli("replay", "--model", "live", "--model", "other.model", "--to-label", 5, "-o", "disputed.jsonl")
    assert all(
        len(set(json.loads(line)["moodwire_said"].split(" / "))) == 2 for line in (tmp_path / "disputed.jsonl").open()
    )
    with (tmp_path / "sheet.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    texts = [row["text"].removeprefix("'") for row in rows]
    assert ({row["label"] for row in rows}, Counter(row["drawn"] for row in rows)) == (
        {""},
        {"random": 75, "doubtful": 75},
    )
    assert (
        len({text for text, row in zip(texts, rows, strict=True) if row["drawn"] == "doubtful"} & truths.keys()) == 75
    )
    with (tmp_path / "filled.csv").open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(
            row | {"label": truths[text.removeprefix("RT @a: ")].title() if at else ""}
            for at, (row, text) in enumerate(zip(rows, texts, strict=True))
        )
    assert cli.json("train", "filled.csv", "--from", "live", "--holdout", 0)["provenance"]["rows"] == 149
    assert cli.json("evaluate", "filled.csv")["count"] == 74


def test_markup_in_a_post_stays_text_in_a_report(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": AWKWARD[-1], "label": "positive", "topics": "<img src=x>"}))
    cli("evaluate", "a.jsonl", "--report", "a.html")
    page = (tmp_path / "a.html").read_text()
    assert ("<script" in page, "<img" in page, "&lt;script&gt;" in page, "&lt;img" in page) == (
        False,
        False,
        True,
        True,
    )


def test_a_pandas_column_gives_a_frame_with_its_index():
    column = pd.Series(["great", None, "awful", float("nan")], index=list("wxyz"))
    frame = moodwire.classify_frame(column)
    assert frame["label"].to_dict() == {"w": "positive", "x": "unknown", "y": "negative", "z": "unknown"}
    assert (
        moodwire.compare(column, moodwire.load(), labels=["positive", None, "positive", None])["models"][0]["scores"][
            "accuracy"
        ]
        == 0.5
    )


def test_parquet_takes_columns_and_types_that_come_late(tmp_path):
    tables = [{"a": [1, 2], "b": [None, None], "d": [True, None]}, {"a": [2.5], "b": [7], "c": ["x"]}, {"c": ["y", 3]}]
    write_tables(tmp_path / "a.parquet", tables)
    assert pyarrow.parquet.read_table(tmp_path / "a.parquet").to_pydict() == {
        "a": ["1", "2", "2.5", None, None],
        "b": [None, None, 7, None, None],
        "d": [True, None, None, None, None],
        "c": [None, None, "x", "y", "3"],
    }
    with pytest.raises(moodwire.MoodwireError, match="too large"):
        write_tables(tmp_path / "b.parquet", [{"a": [2**63]}])
