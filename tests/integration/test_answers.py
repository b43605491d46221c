"""A report's answers: why, what changed and what to do. And every command gives the same figures."""

import json
import re
from datetime import timedelta

import pandas as pd
import polars as pl
import pytest
from integration.test_report import MONDAY, fill, report, some

import moodwire
from moodwire.errors import UsageError
from support.pages import open_page
from support.servers import wait_for

MOODS = ("negative", "neutral", "positive")


def on(day):
    return MONDAY + timedelta(days=day, hours=12)


def test_every_command_and_page_gives_the_same_figures(cli, pipeline, tmp_path):
    texts = ["acme is awful"] * 3 + ["acme is great", "awful", "the train leaves at noon"] + ["zzqx"] * 4
    rows = [
        {"text": f"{text} {row}" if text != "zzqx" else text, "date": on(row % 5)} for row, text in enumerate(texts * 3)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False)
    found = cli.json("report", "a.csv")
    counts = {label: found["labels"][label]["count"] for label in MOODS} | {"unknown": found["unknown"]}
    shares = {label: found["labels"][label]["share"] for label in MOODS}
    assert counts["unknown"] > 0 and shares == {label: counts[label] / (30 - counts["unknown"]) for label in MOODS}

    def printed(text):
        return dict(re.findall(r"^  (negative|neutral|positive) +\d+ +([\d.]+%)", text, re.MULTILINE)[:3])

    cli("push", "a.csv")
    cli("worker", "--drain")
    assert cli.json("report")["labels"] == moodwire.report(pd.DataFrame(rows)).as_dict()["labels"] == found["labels"]
    replayed = cli.json("replay")["models"][0]
    assert (replayed["labels"], replayed["shares"]) == (counts, shares)
    [month] = cli.lines("export", "--counts", "1mo")
    assert month == {"time": "2026-03-01T00:00:00Z", "topic": "(all)", "posts": 30, **counts}
    for text in (cli("run", "a.csv", "-o", "b.csv").stderr, cli("replay").stdout, cli("status").stdout):
        assert printed(text) == {label: f"{share:.1%}" for label, share in shares.items()}
    page = open_page(cli)
    shown = wait_for(
        lambda: (one := page.get("/api/selection", params={"range": "all"}).json())["progress"] == 1 and one
    )
    assert {one["label"]: one["share"] for one in shown["figures"]["shares"]} == pytest.approx(shares)


def test_where_keeps_the_same_posts_everywhere_and_run_writes_only_a_label(cli, pipeline, tmp_path):
    rows = [("awful", "Köln", "web"), ("great", "köln", "web"), ("awful", "Bonn", "app"), ("awful", "Ulm", "web")]
    pd.DataFrame(rows, columns=["text", "Shop", "via"]).to_csv(tmp_path / "a.csv", index=False)
    cli("push", "a.csv")
    cli("worker", "--drain")
    where = ["--where", "shop=KÖLN", "--where", "shop=bonn", "--where", "via=web"]
    for command in (["export"], ["tail", "--no-follow"], ["run", "a.csv"]):
        assert [row["id"] for row in cli.lines(*command, *where)] == ["1", "2"]
    assert [one.id for one in pipeline.results(where={"shop": ["KÖLN", "bonn"], "via": "web"})] == ["1", "2"]
    assert cli.json("report", *where)["posts"] == cli.json("report", "a.csv", *where)["posts"] == 2
    assert [row["id"] for row in cli.lines("run", "a.csv", *where, "--label", "negative")] == ["1"]
    assert "'Shop'" in cli("run", "a.csv", "--where", "store=a", "-o", "b.csv", code=2).stderr
    assert "'negative'" in cli("run", "a.csv", "--label", "negativ", "-o", "b.csv", code=2).stderr
    assert not (tmp_path / "b.csv").exists()


def test_run_counts_repeats_and_empty_texts_and_does_not_boast_of_the_sample(offline, tmp_path):
    rows = [{"id": f"a-long-id-{row % 3:04}", "text": "good" if row % 3 else ""} for row in range(8)]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    done = offline("run", "a.jsonl")
    assert (len(done.stdout.splitlines()), offline.json("report", "a.jsonl")["repeats"]) == (8, 5)
    assert ("5 of these rows repeat" in done.stderr, "(3 empty)" in done.stderr) == (True, True)
    assert "agrees" not in offline("run", "sample", "-o", "b.csv").stderr


def test_two_shops_posts_with_the_same_numbers_are_no_repeats(cli, tmp_path):
    for name, ids in (("a", True), ("b", True), ("c", False), ("d", False)):
        table = pd.DataFrame(
            {"id": range(1, 21), "text": "great", "date": "2026-03-02", "author": name if ids else "x"}
        )
        table.drop(columns=[] if ids else "id").assign(shop=name).to_csv(tmp_path / f"{name}.csv", index=False)
        cli("push", f"{name}.csv")
    cli("worker", "--drain")
    assert cli.json("report")["posts"] == cli.json("report", "a.csv", "b.csv", "c.csv", "d.csv")["posts"] == 80


def test_two_columns_make_a_group_of_each_pair():
    posts = [*some("awful", 3, shop="a", via="web"), *some("great", 2, shop="A", via="app"), *some("ok", 1, shop="b")]
    assert list(report(posts, by=["shop", "via"]).as_dict()["groups"]) == ["a / web", "A / app", "b / (none)"]


def fortnight():
    """In its second week, Globex loses bags. Acme's worst day is another than the worst of all."""
    posts = []
    for day in range(14):
        for brand in ("Acme", "Globex"):
            lost, rude = (20 + 25 * (day == 9)) * (day >= 7 and brand == "Globex"), 5 + 40 * (brand == "Acme")
            rude += 15 * (brand == "Acme" and day == 2)
            for words, count in (("awful lost bag", lost), ("awful rude crew", rude), ("great trip", 80 - lost - rude)):
                posts += some(f"{words}, {brand} {day}", count, brand=brand, date=on(day))
    return posts


def test_a_comparison_names_the_change_and_what_made_it():
    found = report(fortnight(), by="brand", compare="7d", since="2026-03-09", until="2026-03-16")
    compared, figures = found.as_dict()["comparison"], found.as_dict()
    assert (figures["posts"], compared["before"]["posts"], compared["before"]["partial"]) == (1120, 1120, False)
    own = compared["labels"]["negative"]
    assert own["low"] < own["change"] == pytest.approx((165 - 15) / 1120) and own["verdict"] == "rose"
    assert [compared["groups"][name]["negative"]["verdict"] for name in ("Acme", "Globex")] == [
        "no clear change",
        "rose",
    ]
    assert compared["themes"]["negative"]["lost bag"]["change"] == pytest.approx(165 / 1120)
    assert re.search(
        "share rose .* 9 to 15 Mar 2026, against 2 to 8 Mar.*mainly “lost bag”.*mainly Globex", found.summary
    )
    assert set(found.changes["kind"]) == {"all", "group", "theme"}


def test_posts_that_end_just_before_midnight_are_compared_by_whole_days():
    posts = [post | {"date": post["date"].replace(hour=23, minute=50)} for post in fortnight()]
    assert "9 to 15 Mar 2026, against 2 to 8 Mar 2026" in report(posts, compare="7d").summary


def test_a_theme_that_has_gone_explains_a_fall():
    posts = [post | {"date": on(13) - (post["date"] - on(0))} for post in fortnight()]
    assert re.search("share fell .*mainly “lost bag”", report(posts, compare="7d", since="2026-03-09").summary)


def test_a_comparison_says_when_a_span_is_only_partly_covered_or_empty():
    assert "only part of the earlier span" in report(fortnight(), compare="10d").summary
    assert "only part" not in report(fortnight(), compare="7d").summary
    assert "nothing to compare" in report(fortnight(), compare="1mo").summary
    with pytest.raises(UsageError, match="no dates"):
        report(["great"], compare="7d")


def test_the_summary_gives_the_worst_groups_own_worst_day_and_no_groups_name_is_a_theme():
    found = report(fortnight(), by="brand", title="Week 11")
    assert re.search("Acme is the most negative.* own worst day was Wednesday 4 Mar.* Wednesday 11 Mar", found.summary)
    themes = found.as_dict()["themes"]["negative"]
    assert [(one["phrase"], one["groups"].get("Globex")) for one in themes] == [("rude crew", 70), ("lost bag", 165)]
    assert (sorted(themes[1]["terms"]), themes[1]["periods"]["2026-03-11"]) == (["bag", "lost"], 45)
    page = re.sub("<style>.*</style>", "", found._repr_html_().replace("&lt;", "<").replace("&gt;", ">"), flags=re.S)
    above, method = page.split("<dt>Method")
    assert ("<h1>Week 11" in above, "--" in above, re.search(r"\d\.\d%", found.summary)) == (True, False, None)
    assert f"moodwire {moodwire.__version__}" in method and "--by brand" in method


def test_copies_and_unknown_are_mentioned_only_when_they_matter():
    posts = [*some("awful", 30), *some("great", 70)]
    assert not re.search("copies|unknown", report([*posts, "awful 0", *some("zzz", 5)]).summary)
    found = report([*posts, *["awful 0"] * 25, *some("zzz", 40), *[""] * 35])
    assert "20% are unknown and 18% are empty" in found.summary
    assert "copies, and without them 30% are negative" in found.summary
    assert found.as_dict()["distinct"]["negative"]["count"] == 30


def test_a_group_that_is_mostly_unknown_wins_no_comparison():
    posts = [*some("awful", 30, shop="a"), *some("zzz", 40, shop="a")]
    posts += [*some("awful b", 15, shop="b"), *some("ok b", 15, shop="b"), *some("great", 30, shop="c")]
    assert "b is the most negative" in report(posts, by="shop").summary


def test_a_group_that_may_be_as_bad_as_the_worst_is_named():
    posts = []
    for shop, negative in (("a", 30), ("b", 27), ("c", 3)):
        posts += [*some(f"awful {shop}", negative, shop=shop), *some(f"great {shop}", 50 - negative, shop=shop)]
    assert "against 6% for c, though not clearly above b at 54%" in report(posts, by="shop").summary


def test_labels_that_are_no_moods_are_quoted_as_names():
    model = moodwire.train(["what gate", "bag gone"] * 5, ["can't tell", "lost luggage"] * 5, algorithm="nb")
    posts = [*some("what gate", 40, airline="Delta"), *some("bag gone", 30, airline="United")]
    summary = moodwire.report(posts, model=model, by="airline").summary
    assert "are labelled “can't tell”" in summary and "Delta has the highest share of “can't tell”" in summary


def test_posts_are_written_with_their_themes_the_most_pressing_first(tmp_path):
    viral = {"text": "awful lost bag, all my clothes", "author": "ann", "url": "https://a.example/1"}
    posts = [*fortnight(), viral, *[f"RT @a: {viral['text']}"] * 9, "zzz"]
    found = report([{"text": post} if isinstance(post, str) else post for post in posts], posts_file=tmp_path / "a.csv")
    rows = pd.read_csv(tmp_path / "a.csv", keep_default_na=False)
    negative = found.figures.overall.labels["negative"].count
    assert (len(rows), set(rows["label"][:negative]), rows["theme"].iloc[-1]) == (len(posts), {"negative"}, "")
    assert rows["theme"][:negative].value_counts().to_dict() == {
        one.phrase: one.posts for one in found.figures.overall.themes["negative"]
    }
    first = found.figures.pressing[0]
    assert (first.text, first.author, first.copies, first.theme) == (rows["text"][0], "ann", 10, "lost bag")


def test_one_sheet_is_drawn_evenly_and_audits_each_group(offline, tmp_path):
    sizes = {"big": 900, "small": 100}
    posts = [{"text": f"train {name} {row}", "line": name} for name, size in sizes.items() for row in range(size)]
    pd.DataFrame(posts).to_csv(tmp_path / "a.csv", index=False)
    offline("report", "a.csv", "--by", "line", "--to-label", 80, "--random", "--seed", 1, "-o", "sheet.csv")
    rows = fill(tmp_path / "sheet.csv", lambda text: "negative" if "small" in text else "positive")
    assert sum("small" in row["text"] for row in rows) == 40
    found = moodwire.report(tmp_path / "a.csv", by="line", audit=tmp_path / "sheet.csv").as_dict()
    audited = {name: one["audited"]["negative"]["share"] for name, one in found["details"]["groups"].items()}
    assert audited == pytest.approx({"big": 0, "small": 1}, abs=0.06)
    whole = moodwire.report(tmp_path / "a.csv", audit=tmp_path / "sheet.csv").audited["share"]["negative"]
    own = found["audited"]["negative"]
    assert own["share"] == whole and own["low"] < 0.1 < own["high"] < 0.3

    offline("report", "a.csv", "--track", "big,small", "--to-label", 60, "--random", "--seed", 1, "-o", "topics.csv")
    rows = fill(tmp_path / "topics.csv", lambda text: "negative" if "small" in text else "positive")
    assert sum("small" in row["text"] for row in rows) == 30
    found = moodwire.report(tmp_path / "a.csv", track="big,small", audit=tmp_path / "topics.csv").as_dict()
    assert found["details"]["topics"]["small"]["audited"]["negative"]["share"] > 0.9


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_is_read_as_its_file_would_be(library):
    table = library.DataFrame({"said": ["awful a", "great b", "ok c"], "stars": [1, 5, 1], "note": ["x y z"] * 3})
    found = report(table, text_column="said", label_column="stars", label_map={1: "negative", 5: "positive"}).figures
    assert (found.truth.given.counts()["negative"], found.truth.agreement) == (2, pytest.approx(2 / 3))
    assert report(library.DataFrame({"text": ["ok"], "label": ["negative"]})).figures.truth.agreement == 0


def test_a_page_shows_entities_as_text_and_keeps_right_to_left_names_apart(tmp_path):
    posts = [*some("awful fish &amp; chips", 30, shop="متجر 5"), *some("great", 30, shop="b")]
    report(posts, by="shop").save(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert ("fish &amp; chips" in page, "&amp;amp;" in page) == (True, False)
    assert not re.search("(?<!<bdi>)(?<!\u2068)متجر", page)


def test_a_verdict_leaves_out_training_rows_or_is_void_and_comes_first(offline, tmp_path):
    offline("train", "sample", "--algorithm", "nb", "--limit", 100, "--holdout", 0, "-o", "some.model")
    offline("train", "sample", "--algorithm", "nb", "--holdout", 0, "-o", "all.model")
    found = offline.json("replay", "sample", "--model", "bayes", "--model", "some.model")
    assert found["difference"]["count"] == found["models"][1]["scores"]["count"] <= 230
    done = offline("replay", "sample", "--model", "bayes", "--model", "all.model", "--report", "a.html")
    assert done.stdout.split("\n\n")[1].startswith("The verdict is void. A model was trained on")
    page = (tmp_path / "a.html").read_text()
    assert (page.index("is void") < page.index("Macro recall"), "is better" in page) == (True, False)
    for bar in re.findall('<g><title>.*?</g>|<svg class="shares".*?</svg>', page, re.S):
        order = [["#cf4f14", "#b4b9c2", "#0072b2", "#5d6572"].index(one) for one in re.findall('fill="(#.{6})"', bar)]
        assert order == sorted(order)


def test_pythons_own_types_mean_what_a_files_cells_would():
    table = pd.DataFrame({"text": ["awful", "great", "ok"], "stars": [1, 5, None], "date": [on(0), on(1), on(1)]})
    assert list(report(table, by="stars").as_dict()["groups"]) == ["(none)", "1", "5"]
    assert report(table, where={"stars": 1}).figures.overall.posts == 1
    assert report(table, compare=timedelta(days=1)).figures.comparison.after.posts == 2
    assert report(table.join(moodwire.classify_frame(table["text"]))).figures.truth is None
