"""The routes behind the page: what they count must be what `export` writes."""

import csv
import io
import random
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx
import polars as pl
import pytest

from moodwire.analysis.frame import sample
from moodwire.dashboard import cache
from moodwire.dashboard.server import DashboardSettings, serving
from moodwire.dashboard.view import View
from moodwire.store import labels
from moodwire.store.erasure.forget import forget
from moodwire.store.store import Store
from moodwire.web.routes import Api
from support.ledger import push_live
from support.servers import wait_for
from support.workers import work, working

DAY, START = 86_400, 1_200_000_000
TEXTS = {
    "negative": ["awful, on hold for an hour", "terrible, they lost my bag", "I hate the delays"],
    "positive": ["wonderful crew, thank you", "I love the new lounge"],
    "neutral": ["the flight leaves at nine"],
}


@pytest.fixture
def page(server):
    store, settings = Store(server.url), DashboardSettings("127.0.0.1", 0, "t", 60, None)
    with (
        serving([View(store)], Api(lambda: store), settings, threading.Event()) as link,
        httpx.Client(base_url=link, headers={"Authorization": "Bearer t"}, timeout=60) as client,
    ):
        yield client


@pytest.fixture
def small_segments(monkeypatch):
    """A few thousand results are then cached as ten million would be: in many segments, and in files."""
    for name, rows in {"ROWS_IN_MEMORY": 0, "ROWS_A_SEGMENT": 1000, "FEW_ROWS": 10}.items():
        monkeypatch.setattr(cache, name, rows)


def made_posts(count, apart, start=START):
    chance, texts = random.Random(1), [text for some in TEXTS.values() for text in some]
    return [
        {
            "id": f"p{start}-{number}",
            "text": f"{chance.choice(texts)} n{number}",
            "created_at": datetime.fromtimestamp(start + number * apart, UTC).isoformat(),
            "topics": chance.choice(["acme", "zenith", ""]),
        }
        for number in range(count)
    ]


def selected(page, **query):
    return wait_for(lambda: (view := page.get("/api/selection", params=query).json())["progress"] == 1 and view)


def counts_of(view):
    return +Counter({share["label"]: share["count"] for share in view["figures"]["shares"]})


def listed(page, **query):
    posts, cursor = [], ""
    while cursor is not None:
        found = page.get("/api/posts", params=query | {"cursor": cursor, "count": 37}).json()
        if found["progress"] == 1:
            posts, cursor = posts + found["posts"], found["older"]
    return posts


def seconds(result):
    return datetime.fromisoformat(result["created_at"]).timestamp()


def test_every_selection_has_the_posts_that_export_has(server, cli, pipeline, page, small_segments):
    cli("init", "--partitions", 3)
    posts = made_posts(9000, 63_000)  # 18 years
    for start in range(0, len(posts), 1000):
        pipeline.push(posts[start : start + 1000], plain=start % 3000 == 0)
    work(server.url, drain=True)
    exported = cli.lines("export")

    everything = selected(page)
    bars = everything["chart"]["bars"]
    assert (everything["range"], everything["chart"]["step_name"]) == ("all", "3 months")
    assert sum(sum(bar["counts"].values()) for bar in bars) == everything["figures"]["posts"] == 9000

    queries = [
        {"range": "all", "from": bars[30]["since"], "to": bars[31]["until"]},
        {"range": f"{START + 1234}-{START + 40 * DAY + 77}", "topic": "acme"},
        {"from": START + 500 * DAY, "to": START + 900 * DAY, "q": 'AWFUL "on hold"', "topic": "zenith"},
        {"range": "all", "q": "n8999"},
    ]
    for query in queries:
        view = selected(page, **query)
        since, until = view["span"]["since"], view["span"]["until"] or time.time()
        wanted = [
            result
            for result in exported
            if since <= seconds(result) < until
            and query.get("topic") in (None, result.get("topics"))
            and all(word in result["text"] for word in query.get("q", "").lower().replace('"', "").split())
        ]
        assert wanted
        assert counts_of(view) == Counter(result["label"] for result in wanted)
        drawn = (bar for bar in view["chart"]["bars"] if bar["until"] > since and bar["since"] < until)
        assert sum(sum(bar["counts"].values()) for bar in drawn) == len(wanted) or "range" not in query
        assert sorted(post["key"] for post in listed(page, **query)) == sorted(result["key"] for result in wanted)
        rows = csv.DictReader(io.StringIO(page.get("/api/posts.csv", params=query).text))
        assert sorted(row["id"] for row in rows) == sorted(result["id"] for result in wanted)
    assert {post["label"] for post in listed(page, **queries[0], label="positive")} == {"positive"}
    assert "on hold" in [theme["phrase"] for theme in everything["findings"]["themes"]["negative"]]
    assert "topic acme" in page.get("/api/report.html", params=queries[1]).text


def test_a_stray_post_squashes_no_chart_and_lines_stop_where_posts_do(server, cli, pipeline, page):
    pipeline.push(made_posts(1000, 120))
    work(server.url, drain=True)
    cli("train", "sample", "--algorithm", "nb", "--holdout", 0, "--publish", "--force")
    pipeline.push([*made_posts(1000, 120, START + 40 * 3600), {"text": "good", "topics": "rare"}])
    work(server.url, drain=True)
    view = selected(page)
    bars, topics = view["chart"]["bars"], {topic["name"]: topic for topic in view["topics"]}
    assert (view["range"], view["chart"]["step_name"], view["figures"]["posts"]) == ("all", "hour", 2001)
    assert [bar["after_break"] for bar in bars] == [False] * (len(bars) - 1) + [True]
    assert [bar["since"] for bar in bars if bar["new_model"]] == [(START + 40 * 3600) // 3600 * 3600]
    assert [point is None for point in topics["acme"]["line"]] == [not bar["counts"] for bar in bars[:-1]] + [True]
    recent = selected(page, range="15m")
    assert 890 <= time.time() - recent["span"]["since"] < 960
    assert {topic["name"]: topic["figures"]["posts"] for topic in recent["topics"]} == {
        "rare": 1,
        "acme": 0,
        "zenith": 0,
    }


def test_shares_leave_out_unknown_and_are_also_given_without_reposts(server, cli, pipeline, page):
    reposts = [{"text": "awful", "repost": "true"}, "RT @a: awful"] * 3
    pipeline.push([*reposts, "awful", "wonderful", "lovely", "great", {"text": "hola", "lang": "nl"}])
    work(server.url, drain=True)
    view, report = selected(page), cli.json("report")
    negative = next(share for share in view["figures"]["shares"] if share["label"] == "negative")
    assert (view["figures"]["posts"], view["figures"]["unknown"], view["figures"]["reposts"]) == (11, 1, 6)
    assert (negative["share"], negative["without_reposts"]) == (0.7, 0.25)
    interval = view["findings"]["intervals"]["negative"]
    assert interval == pytest.approx({name: report["labels"]["negative"][name] for name in interval})


def test_posts_that_are_gone_are_still_counted_and_said_to_be_gone(server, cli, pipeline, page):
    cli("init", "--results-cap", "1mb")
    for _ in range(8):
        push_live(server.url, (f"awful {number} {'x' * 400}" for number in range(1000)))
        work(server.url, drain=True)
        assert page.get("/api/posts").is_success  # so that the cache has results when they are trimmed
    view, retained = selected(page, range="all"), len(cli.lines("export", "--partial"))
    assert page.get("/api/posts").json()["total"] == retained
    assert (view["figures"]["posts"], view["findings"]["not_retained"]) == (8000, 8000 - retained)
    assert (retained < 8000, view["findings"]["intervals"]) == (True, {})
    assert "rolling" in [trouble["cause"] for trouble in page.get("/api/overview").json()["trouble"]]


def test_workers_that_are_starting_are_not_reported_missing(server, pipeline):
    pipeline.push(["good"])
    view = View(Store(server.url), starts_workers=True)

    def state():
        overview = view.overview([])
        return overview.starting, [trouble.cause for trouble in overview.trouble if trouble.is_stall]

    assert state() == (True, [])
    with working(server.url):
        wait_for(lambda: state() == (False, []))
    pipeline.push(["bad"])
    assert state() == (False, ["no_workers"])


def test_bad_input_gets_its_cause(server, pipeline, page):
    pipeline.push([{"text": "good", "topics": "acme"}])
    work(server.url, drain=True)
    mistakes = {
        "from=20&to=10": "must end after it starts",
        "range=20-20": "must end after it starts",
        "from=0&to=99999999999999": "between the years 1970 and 2100",
        "from=-5": "between the years",
        "from=１２": "between the years",
        "range=ever": "is one of 15m",
        "topic=acne": "no topic 'acne'. It has acme",
        "label=sad": "no label 'sad'",
        f"q={'a' * 201}": "may have 200 characters",
    }
    for route in ("selection", "posts", "posts.csv", "sample"):
        for query, cause in mistakes.items():
            answer = page.get(f"/api/{route}?{query}")
            assert (answer.status_code, cause in answer.json()["error"]) == (400, True), query
    for query in (
        "range=0-4102444800",
        "from=4102444000",
        "to=1",
        "range=1-2",
        "q=%22%22+(+[+%5C+%00",
        "label=unknown",
    ):
        assert len(selected(page, **dict(httpx.QueryParams(query)))["chart"]["bars"]) <= 131, query
        assert page.get(f"/api/posts?{query}").status_code == 200
    assert [page.get(f"/api/posts?{query}").status_code for query in ("cursor=x", "count=0", "pipeline=no")] == [
        400,
        400,
        404,
    ]
    ref = page.get("/api/posts").json()["posts"][0]["ref"]
    bodies = [{"post": ref, "label": "sad"}, {"post": "x", "label": None}, {"post": "0 1-1 1-2 k", "label": None}, []]
    assert [page.post("/api/labels", json=body).status_code for body in bodies] == [400, 400, 410, 400]
    assert [
        page.post("/api/try", content=body).status_code for body in ("plain text", "[" * 99_999, "a" * 300_000)
    ] == [400, 400, 413]


def test_only_random_labels_audit_and_only_where_they_were_drawn_but_all_teach(server, cli, pipeline, page):
    pipeline.push([post | {"author": f"a{at}"} for at, post in enumerate(made_posts(900, 60))])
    work(server.url, drain=True)
    for post in page.get("/api/posts", params={"count": 40}).json()["posts"]:
        page.post("/api/labels", json={"post": post["ref"], "label": "positive"}).raise_for_status()
    assert page.get("/api/posts").json()["posts"][0]["corrected"] == "positive"
    assert selected(page)["findings"]["random_labels"] == 0

    # To this person, only a lost bag is negative.
    for _ in range(6):
        drawn = wait_for(lambda: (found := page.get("/api/sample?topic=acme").json())["progress"] == 1 and found)
        for post in drawn["posts"]:
            label = "negative" if "lost my bag" in post["text"] else "positive" if "love" in post["text"] else "neutral"
            page.post(
                "/api/labels", json={"post": post["ref"], "label": label, "draw": drawn["draw"]}
            ).raise_for_status()
    acme = selected(page, topic="acme")
    texts = [result.text for result in pipeline.results(topic="acme")]
    audited, truth = acme["findings"]["audited"]["negative"], sum("lost my bag" in text for text in texts) / len(texts)
    assert acme["findings"]["random_labels"] == 120
    assert abs(audited["share"] - truth) < 0.15 < acme["figures"]["shares"][0]["share"] - truth
    assert [selected(page, **query)["findings"]["audited"] for query in ({}, {"topic": "zenith"})] == [{}, {}]

    store = Store(server.url)
    given = labels.all_labels(store)
    trained = cli.json("train", "--stream", "--algorithm", "nb", "--holdout", 0, "-o", "taught.model")
    assert trained["provenance"]["rows"] == len(given) > 120
    assert forget(store, authors=[given[0].author])[0].quotes == 1
    assert labels.all_labels(store) == given[1:]


def test_an_audit_leaves_out_unknown_posts_as_the_shares_do(server, pipeline, page):
    english = [f"{'I love it, wonderful' if number % 5 == 0 else 'awful, I hate it'} {number}" for number in range(60)]
    pipeline.push([*english, *({"text": f"hola {number}", "lang": "nl"} for number in range(240))])
    work(server.url, drain=True)
    draw = wait_for(lambda: (found := page.get("/api/sample").json())["progress"] == 1 and found)["draw"]
    for post in listed(page):
        if post["text"] in english:
            page.post("/api/labels", json={"post": post["ref"], "label": post["label"], "draw": draw})
    assert selected(page)["findings"]["audited"]["negative"]["share"] == pytest.approx(0.8, abs=0.02)


def test_a_search_and_its_themes_lose_a_post_that_is_erased(server, cli, pipeline, page):
    pipeline.push([{"text": f"RT @a: awful secret plan {number}", "author": "ann"} for number in range(5)] + ["good"])
    work(server.url, drain=True)
    assert [post["is_repost"] for post in listed(page, q="secret")] == [True] * 5
    assert "secret plan" in str(selected(page, range="all", q="awful"))
    cli("forget", "--author", "ann")
    assert "secret plan" not in str(selected(page, range="all", q="awful"))
    assert selected(page, range="all", q="awful")["figures"]["posts"] == 0


def test_the_list_loses_a_repost_of_an_author_who_is_forgotten(server, cli, pipeline, page):
    boost = {"text": "secret plan", "author": "bob", "repost": "true", "reposted_author": "ann"}
    pipeline.push([boost, "good"])
    work(server.url, drain=True)
    assert len(listed(page, range="all")) == 2
    cli("forget", "--author", "ann")
    assert (
        [post["text"] for post in listed(page, range="all")] == [one["text"] for one in cli.lines("export")] == ["good"]
    )


def open_files_with(text):
    found = []
    for path in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            if path.is_file() and (data := path.read_bytes()).startswith(b"PAR1"):
                found += [str(path.readlink())] * pl.read_parquet(data)["text"].str.contains(text).any()
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_the_cache_has_no_named_file_and_loses_an_erased_post_with_no_page_open(server, pipeline, page, small_segments):
    secrets = [{"text": "xyzzy is awful", "username": "@Ann"}, {"text": "RT @ann: xyzzy is awful", "author": "bob"}]
    pipeline.push([*made_posts(100, 60), *secrets])
    work(server.url, drain=True)
    assert selected(page, range="all", q="xyzzy")["figures"]["posts"] == 2
    assert [name.endswith("(deleted)") for name in open_files_with("xyzzy")] == [True]
    forget(Store(server.url), authors=["ann"])
    wait_for(lambda: not open_files_with("xyzzy"))
    assert len(listed(page, range="all")) == 100


def test_a_dropped_pipeline_leaves_the_cache(server, cli, pipeline, page):
    for text in ("the first life", "the second life"):
        pipeline.push([text])
        work(server.url, drain=True)
        assert [post["text"] for post in listed(page, range="all")] == [text]
        cli("drop", "--yes")


def test_each_topic_is_audited_from_the_labels_that_are_a_uniform_sample_of_it(server, pipeline, page, monkeypatch):
    monkeypatch.setattr("moodwire.dashboard.posts.sample", lambda frame, size, seed: sample(frame, size, seed=1))
    pipeline.push(made_posts(900, 60))
    work(server.url, drain=True)
    for _ in range(6):
        drawn = wait_for(lambda: (found := page.get("/api/sample").json())["progress"] == 1 and found)
        for post in drawn["posts"]:
            label = "positive" if post["topics"] == ["acme"] else post["label"]
            page.post("/api/labels", json={"post": post["ref"], "label": label, "draw": drawn["draw"]})
    audited = selected(page)["findings"]["audited_topics"]
    assert audited["acme"]["positive"]["share"] > 0.85 > 0.6 > audited["zenith"]["positive"]["share"]


def test_only_the_page_itself_can_use_its_cookie_for_changes(page):
    with httpx.Client(base_url=page.base_url) as browser:
        assert browser.get("/?topic=a&token=t").headers["location"] == "./?topic=a"
        own = str(page.base_url).rstrip("/")
        origins = {own: 200, "http://127.0.0.1:1": 403, "https://example.com": 403, "null": 403, "": 403}
        tried = {one: browser.post("/api/try", json={"text": "good"}, headers={"Origin": one}) for one in origins}
    assert {origin: answer.status_code for origin, answer in tried.items()} == origins
