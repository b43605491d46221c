"""The report, its sheets and its audits, on made-up posts. A stand-in model makes every label known in advance."""

import csv
import json
import re
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import moodwire
from moodwire.analysis import frame, shares, themes
from moodwire.errors import IncompleteError, UsageError
from moodwire.models.scoring.intervals import wilson
from moodwire.reports import source
from moodwire.results import EMPTY, NO_EVIDENCE, Predictions
from support.ledger import push_live
from support.servers import wait_for
from support.workers import work

LABELS = ("negative", "neutral", "positive")
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)


class ByFirstWord:
    id, labels, reads_toward = "stand-in", LABELS, False

    def predict(self, texts, langs=None):
        words = [text.removeprefix("RT @a: ").partition(" ")[0] for text in texts]
        codes = np.array(
            [{"awful": 0, "ok": 1, "great": 2, "": EMPTY}.get(word, NO_EVIDENCE) for word in words], np.int16
        )
        return Predictions(self.id, LABELS, codes, np.where(codes[:, None] == np.arange(3), 0.8, 0.1))


def report(posts, **options):
    return moodwire.report(posts, model=ByFirstWord(), **options)


def some(word, count, **fields):
    return [{"text": f"{word} {number}", **fields} for number in range(count)]


def fill(path, truth_of):
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"label": truth_of(row["text"].removeprefix("'")).title()} for row in rows)
    return rows


@pytest.fixture
def hidden(tmp_path):
    """The sample's true labels by text. posts.csv has its posts without them."""
    posts = pd.read_csv(files("moodwire.producer") / "sample.csv")
    posts[["id", "text"]].to_csv(tmp_path / "posts.csv", index=False)
    return dict(zip(posts["text"], posts["label"], strict=True))


def test_unknown_is_no_part_of_a_share_and_copies_are_one_cluster():
    distinct = [*some("awful", 300), *some("great", 700), *some("zzz", 50)]
    found = report(distinct).as_dict()
    low, high = wilson(0.3, 1000)
    assert found["labels"]["negative"] == pytest.approx({"count": 300, "share": 0.3, "low": low, "high": high})
    assert (found["posts"], found["unknown"], found["first"], found["periods"]) == (1050, 50, None, {})

    found = report([*distinct, *["RT @a: awful 0"] * 500]).as_dict()
    sizes, hits = np.array([501] + [1] * 999), np.array([501] + [1] * 299 + [0] * 700)
    share = 800 / 1500
    independent = share * (1 - share) * 1500**2 / ((hits - share * sizes) ** 2).sum()
    assert [found["labels"]["negative"][end] for end in ("low", "high")] == pytest.approx(wilson(share, independent))
    assert found["without_reposts"]["negative"]["high"] == pytest.approx(high)


@pytest.mark.parametrize("held_bytes", [frame.PART_BYTES, 40_000], ids=["in memory", "in files"])
def test_a_post_counts_once_across_repeats_topics_and_chunks(monkeypatch, held_bytes):
    posts = [
        {
            "id": str(number),
            "text": f"{('awful', 'great')[number % 2]} {number}",
            "created_at": "2026-03-01 10:00",
            "topics": f"all,t{number % 3},own{number},too{number}",
        }
        for number in range(2400)
    ]
    whole = report(posts).as_dict()
    monkeypatch.setattr(frame, "PART_BYTES", held_bytes)
    monkeypatch.setattr(source, "HELD_BYTES", 0)
    monkeypatch.setattr(shares, "ROWS_AT_ONCE", 500)
    monkeypatch.setattr(themes, "FEWEST_SAMPLED", 100)
    found = report([*posts, *posts[:1500]]).as_dict()
    assert (found["posts"], found["repeats"], found["topics"]) == (2400, 1500, whole["topics"])
    sizes = {name: one["posts"] for name, one in found["details"]["topics"].items()}
    assert (len(sizes), sizes["all"], sizes["t1"], sizes["(other)"]) == (101, 2400, 800, 2400)
    assert report([{"id": "1", "text": "great"}] * 2).as_dict()["posts"] == 2  # a short id with no date says nothing


def test_groups_are_cut_to_the_largest_and_a_missing_column_lists_the_others():
    posts = [
        *some("awful", 40, Airline=" big"),
        *some("ok", 5),
        *({"text": "great", "Airline": n} for n in range(3000)),
    ]
    groups = report(posts, by="airline").groups.groupby("group", sort=False)["count"].sum()
    assert (len(groups), groups.sum(), list(groups.index[[0, 1, -1]])) == (101, 3045, ["big", "(none)", "(other)"])
    with pytest.raises(UsageError, match="'Airline'"):
        report(posts, by="carrier")


def test_groups_that_differ_in_letter_case_are_one_under_the_commonest_spelling():
    posts = [*some("ok", 2, shop="KÖLN"), *some("awful", 5, shop="Köln"), *some("great", 6, shop="Bonn")]
    groups = report(posts, by="shop").as_dict()["details"]["groups"]
    assert [(name, one["posts"]) for name, one in groups.items()] == [("Köln", 7), ("Bonn", 6)]


def test_the_terminal_shows_the_latest_periods_and_an_empty_sheet_is_named_as_the_cause(offline, tmp_path):
    days = [f"{MONDAY + timedelta(days=number):%Y-%m-%d}" for number in range(45)]
    pd.DataFrame({"text": [f"good {day}" for day in days], "date": days}).to_csv(tmp_path / "a.csv", index=False)
    shown = offline("report", "a.csv", "--every", "1d").stdout
    assert re.findall(r"^  (2026-\S+)", shown, re.MULTILINE) == days[5:]
    assert "and 5 earlier" in shown
    offline("report", "a.csv", "--to-label", 10, "-o", "sheet.csv")
    assert "fill in its column `label`" in offline("evaluate", "sheet.csv", code=1).stderr


def test_a_frames_missing_text_is_unknown_and_names_of_files_are_not_taken_for_texts():
    table = pd.DataFrame({"text": ["great", None, "awful"]})
    assert [report(posts).as_dict()["unknown"] for posts in (table, table["text"])] == [1, 1]
    with pytest.raises(UsageError, match="Path"):
        report([__file__])


def test_periods_follow_the_zone_and_weeks_start_on_monday():
    hours = [{"text": f"ok {n}", "date": MONDAY + timedelta(days=26, hours=n)} for n in range(72)]

    def counts(**options):
        return report(hours, **options).periods.groupby("period", sort=False)["count"].sum().to_dict()

    days = {"2026-03-28": 23, "2026-03-29": 23, "2026-03-30": 24, "2026-03-31": 2}  # the clocks go forward on the 29th
    assert counts(every="1d", tz="Europe/Berlin") == days
    assert counts(every="1w") == {"2026-03-23": 48, "2026-03-30": 24}
    assert counts(every="1mo", since="2026-03-29", until="2026-03-30", tz="Europe/Berlin") == {"2026-03-01": 23}
    assert next(iter(counts(every="1h", tz="+05:30"))) == "2026-03-28T05:00:00+05:30"


def test_the_bad_day_stands_out_with_its_theme_and_a_stray_date_changes_nothing():
    def day(number, awful, about="day"):
        when = MONDAY + timedelta(days=number)
        return [
            *some(f"awful {about} {number},", awful, date=when),
            *some(f"great day {number},", 100 - awful, date=when),
        ]

    calm = [post for number in range(9) for post in day(number, 28 + number % 4)]
    assert report(calm).figures.timeline.standouts == []
    found = report([*calm, *day(9, 70, "lost bag"), {"text": "ok", "date": "1999-01-01"}])
    [standout] = found.figures.timeline.standouts
    assert (standout.period, standout.label, standout.themes[0].phrase) == ("2026-03-11", "negative", "lost bag")
    assert "Wednesday 11 Mar 2026 stands out" in found.summary
    assert "1 post dated far from the others" in found._repr_html_()


def test_unknown_posts_count_in_an_audit_as_far_as_they_were_labelled(tmp_path):
    posts = [*some("great", 150), *some("zzz", 150)]
    labels = ["positive"] * 150 + ["negative", ""] * 75
    pd.DataFrame(posts).assign(label=labels, drawn="random").to_csv(tmp_path / "sheet.csv", index=False)
    audited = report(posts, audit=tmp_path / "sheet.csv").audited
    assert audited["share"]["negative"] == pytest.approx(75 / 225, abs=0.01)


def test_only_a_sheets_random_rows_audit_and_judge(offline, hidden, tmp_path):
    offline("report", "posts.csv", "--to-label", 200, "--seed", 1, "-o", "sheet.csv")
    rows = fill(tmp_path / "sheet.csv", hidden.get)
    assert Counter(row["drawn"] for row in rows) == {"random": 100, "doubtful": 100}
    found = offline.json("report", "posts.csv", "--audit", "sheet.csv")
    assert found["audit"]["rows"] == offline.json("evaluate", "sheet.csv")["count"] == 100
    assert found["audited"]["negative"]["low"] < 1 / 3 < found["audited"]["negative"]["high"]

    trained = offline.json("train", "sheet.csv", "--from", "default", "-o", "mine.model")
    assert 30 <= trained["against"]["count"] <= 100
    unseen = offline.json("evaluate", "sheet.csv", "--model", "mine.model")
    assert unseen["count"] < 30
    assert "cannot tell" in unseen["notes"][-1]
    assert "trained on at least 1" in offline("evaluate", "sample", "--model", "mine.model").stderr
    posts, sheet = tmp_path / "posts.csv", tmp_path / "sheet.csv"
    with pytest.raises(UsageError, match="was trained on the rows"):
        moodwire.report(posts, audit=sheet, model=tmp_path / "mine.model")
    for other in (some("great", 330), [*hidden, *(f"great {number}" for number in range(330))]):
        with pytest.raises(UsageError, match="from other data"):
            moodwire.report(other, audit=sheet)

    pd.read_csv(sheet, sep=";").query("drawn == 'doubtful'").to_csv(tmp_path / "hard.csv", index=False)
    assert "cannot tell" in offline("evaluate", "hard.csv", code=1).stderr
    done = offline("train", "hard.csv", "--from", "default", "-o", "hard.model")
    assert ("cannot tell" in done.stderr, "better" in done.stdout) == (True, False)


def test_a_csv_sheet_that_is_saved_as_a_workbook_still_audits(offline, tmp_path):
    pd.DataFrame({"text": [f"@acme awful delay {number}" for number in range(80)]}).to_csv(
        tmp_path / "a.csv", index=False
    )
    offline("report", "a.csv", "--to-label", 40, "--random", "--seed", 1, "-o", "sheet.csv")
    pd.read_csv(tmp_path / "sheet.csv").assign(label="Neutral").to_excel(tmp_path / "sheet.xlsx", index=False)
    found = moodwire.report(tmp_path / "a.csv", audit=tmp_path / "sheet.xlsx")
    assert (found.figures.audit.rows, found.audited["share"].idxmax()) == (40, "neutral")


def test_a_sheet_takes_unknown_posts_when_most_are_and_says_why_it_is_short(offline, tmp_path):
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(post) + "\n" for post in some("heel goed", 30, lang="nl")))
    done = offline("report", "a.jsonl", "--to-label", 40)
    said = Counter(json.loads(line)["moodwire_said"] for line in done.stdout.splitlines())
    assert said == {"": 20, "unknown": 10}
    assert "short, with 30 of 40" in done.stderr


def test_a_pipelines_report_goes_by_when_posts_were_written(cli, pipeline):
    dates = ["2026-03-01 10:00", "2026-03-02 10:00", "2026-03-03 10:00"]
    pipeline.push([{"text": f"RT @a: awful {date}" if date == dates[2] else "great", "date": date} for date in dates])
    pipeline.push([{"id": "7", "text": "great", "date": "2026-02-27 10:00"}] * 2, plain=True, again=True)
    cli("worker", "--drain")
    found = cli.json("report", "--since", "2026-03-02", "--every", "1d")
    assert (list(found["periods"]), found["first"]) == (["2026-03-02", "2026-03-03"], "2026-03-02T10:00:00Z")
    assert pipeline.report(until="2026-03-02").as_dict()["posts"] == 2
    done = cli("export", "--since", "2026-03-02", "--no-reposts")
    assert (len(done.stdout.splitlines()), "written before it" in done.stderr) == (4, True)
    assert [row["time"][:10] for row in cli.lines("export", "--counts", "1w")] == ["2026-02-23", "2026-03-02"]


def test_a_report_on_a_window_with_a_hole_names_a_cure_that_works(server, cli, pipeline):
    cli("init", "--results-cap", "1mb")
    for _ in range(4):
        push_live(server.url, (f"awful {number} {'x' * 400}" for number in range(1000)))
        work(server.url, drain=True)
    with pytest.raises(IncompleteError) as refused:
        pipeline.report()
    since = re.search(r"`since` (\S+),", str(refused.value))[1]
    wait_for(lambda: time.time() > datetime.fromisoformat(since).timestamp())
    pipeline.push("great")
    work(server.url, drain=True)
    assert pipeline.report(since).as_dict()["labels"]["positive"]["count"] == 1


def test_true_labels_stand_beside_the_models(offline, tmp_path):
    found = report([*some("awful", 6, truth="negative"), *some("ok", 4, truth="negative"), *some("great", 9)]).figures
    assert (found.truth.given.counts()["negative"], found.truth.model.counts()["negative"]) == (10, 6)
    truth = json.loads(offline("run", "sample", "-o", "out.csv", "--json").stdout)["truth"]
    assert (truth["labels"], sum(truth["model"].values())) == (dict.fromkeys(LABELS, 110), 330)


def test_posts_stay_text_and_only_web_addresses_are_linked(tmp_path):
    hostile = "<script>alert(1)</script>"
    posts = [
        *some(f"awful {hostile}", 5, url="javascript:alert(1)", shop=hostile),
        *some("great", 5, url="https://a.example/1"),
    ]
    report(posts, by="shop").save(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert ("<script" in page, "javascript:" in page, "&lt;script&gt;" in page) == (False, False, True)
    assert 'href="https://a.example/1"' in page


def test_three_models_are_ranked_and_keep_names_that_tell_them_apart(offline, tmp_path):
    for folder, rows in (("a", 20), ("b", 150)):
        (tmp_path / folder).mkdir()
        offline("train", "sample", "--algorithm", "nb", "--limit", rows, "-o", f"{folder}/mine.model")
    models = ["--model=a/mine.model", "--model=default", "--model=b/mine.model"]
    ranking = (found := offline.json("replay", "sample", *models, "--report", "a.html"))["ranking"]
    assert [one["name"] for one in ranking] == ["default", "b/mine.model", "a/mine.model"]
    assert ranking[-1]["against_best"] == "worse than the first"
    assert found["verdict"].startswith("default is better than b/mine.model")
    offline("evaluate", "sample", models[0], "--mistakes", 23, "--report", "b.html")
    assert (tmp_path / "b.html").read_text().count("<blockquote") == 23
