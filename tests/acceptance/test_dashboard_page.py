"""The dashboard in a browser. A page is costly, so each test follows one visitor a long way."""

import csv
import random
import re
import time
from collections import Counter
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import msgspec
from playwright.sync_api import expect

from moodwire.store.alerts import Alert, AlertLog
from support.browser import DESKTOP, PHONE, browser_tab, fits, violations
from support.feeds import STEP_US, Jetstream
from support.pages import printed_link
from support.servers import wait_for

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=2</script> awful, I hate it 😡'
TEXTS = ["awful, on hold for an hour", "terrible, they lost my bag", "wonderful crew, thank you", "it leaves at nine"]
START = 1_425_168_000  # 1 March 2015


def query_of(tab):
    return dict(parse_qsl(urlsplit(tab.url).query))


def expect_figures(tab, results):
    """The page's count and shares are those of these rows of `export`."""
    counts = Counter(result["label"] for result in results)
    expect(tab.locator("#count")).to_have_text(f"{counts.total():,}")
    del counts["unknown"]
    for label, count in counts.items():
        tile = tab.locator(f".tile[data-label={label}]")
        expect(tile.locator("small").first).to_contain_text(re.compile(rf"^{count:,} post"))
        assert abs(int(tile.locator("b").inner_text()[:-1]) - 100 * count / counts.total()) <= 0.5


def in_span(tab, results):
    query = query_of(tab)
    times = (datetime.fromisoformat(result["created_at"]).timestamp() for result in results)
    return [result for result, at in zip(results, times, strict=True) if int(query["from"]) <= at < int(query["to"])]


def middle_of_bar(tab, number):
    tab.locator("#chart").scroll_into_view_if_needed()
    box = tab.locator("#chart .bar").nth(number).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_an_old_file_is_explored_and_labelled(server, cli, tmp_path):
    chance = random.Random(0)
    with (tmp_path / "old.csv").open("w") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "text", "created_at", "author", "url", "topics"])
        for number in range(3000):
            date = datetime.fromtimestamp(START + 70 * number, UTC).isoformat()
            topic = chance.choice(["acme", "zenith"]) if number > 13 else f"rare{number}"
            rows.writerow(
                [number, f"{chance.choice(TEXTS)} n{number}", date, "ann", f"http://127.0.0.1/{number}", topic]
            )
    cli("push", "old.csv")
    cli("push", "-", stdin="one undated post\n")
    cli("worker", "--drain")
    exported = cli.lines("export")
    old = [result for result in exported if "created_at" in result]
    book = AlertLog()
    book.raise_(Alert("mood", "zenith", "", START + 7500, usual=0.2, share=0.5, began=START + 7200, posts=12))
    book.clear("mood:zenith", START + 9000)
    server.client.hset("moodwire:{main}:alerts", "book", msgspec.json.encode(book))
    link, other_link = (
        printed_link(cli.start("dashboard", "--port", 0, *more)) for more in (["--token", "secret"], [])
    )

    with browser_tab(viewport=DESKTOP, timezone_id="Asia/Kolkata", locale="en-GB") as tab:
        tab.goto(link)
        tab.get_by_label("Token").fill("wrong")
        tab.keyboard.press("Enter")
        expect(tab.get_by_role("alert")).to_contain_text("That token is wrong")
        assert violations(tab) == []
        tab.get_by_label("Token").fill("secret")
        tab.keyboard.press("Enter")
        expect_figures(tab, exported)
        tab.request.get(other_link)  # signing in to another dashboard must not sign this one out
        expect(tab.locator("#step")).to_contain_text("a bar for every hour")
        expect(tab.locator("#chart .break")).to_have_count(1)
        tab.get_by_role("button", name="Show all 16").click()
        expect(tab.locator("#topics .topic", has_text="rare9")).to_contain_text(re.compile(r"rare9 1 post(?!s)"))

        tab.mouse.click(*middle_of_bar(tab, 5))
        expect(tab.locator("#span")).to_contain_text(re.compile(r"1 Mar 2015, 10:30\s*–\s*11:30"))
        expect_figures(tab, in_span(tab, old))
        tab.mouse.move(*middle_of_bar(tab, 10))
        tab.mouse.down()
        tab.mouse.move(*middle_of_bar(tab, 29), steps=3)
        tab.mouse.up()
        expect(tab).to_have_url(re.compile(f"from={START + 10 * 3600}&to={START + 30 * 3600}"))
        expect_figures(tab, span := in_span(tab, old))
        tab.locator("#topics").get_by_role("button", name="acme").click()
        expect_figures(tab, acme := [result for result in span if result["topics"] == "acme"])
        expect(tab.locator("#topics").get_by_role("button", name="acme")).to_be_focused()
        tab.locator("#themes").get_by_role("button", name="on hold").click()
        held = [result for result in acme if "on hold" in result["text"]]
        expect_figures(tab, held)
        tab.reload()
        newest_first = [result["text"] for result in reversed(held)]
        expect(tab.locator("#posts .text")).to_have_text(newest_first[:10])
        expect(tab.locator("#posts .origin").first).to_contain_text(re.compile(r"2 Mar 2015, \d\d:\d\dann"))
        expect(tab.locator("#posts .origin a").first).to_have_attribute("href", held[-1]["url"])
        tab.get_by_role("button", name="Older").click()
        expect(tab.locator("#posts .text")).to_have_text(newest_first[10:20])
        with tab.expect_download() as download:
            tab.get_by_role("link", name="CSV").click()
        assert [row["text"] for row in csv.DictReader(download.value.path().read_text().splitlines())] == newest_first[
            ::-1
        ]
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Report").click()
        assert f"{len(held)} posts" in download.value.path().read_text()
        tab.go_back()
        expect_figures(tab, acme)

        tab.locator("#posts").get_by_role("button", name="Label it positive").first.click()
        expect(tab.locator("#posts .correction").first).to_contain_text("you: positive")
        tab.get_by_role("button", name="Label a random sample").click()
        for number in range(1, 51):
            expect(tab.locator("#labeller .text")).to_be_visible()
            tab.keyboard.press("1" if "lost my bag" in tab.locator("#labeller .text").inner_text() else "2")
            expect(tab.locator("#given")).to_contain_text(f"{number} label")
        assert violations(tab) == []
        tab.keyboard.press("Escape")
        expect(tab.locator("#audit")).to_contain_text("by your 50 random labels")
        expect(tab.locator(".tile[data-label=positive] .audited")).to_contain_text(re.compile(r"audited: \d%"))
        expect(tab.locator("#label-sample")).to_be_focused()

        tab.locator("#chart").focus()
        for key in ("Home", "ArrowRight", "Shift+ArrowRight", "Enter"):
            tab.keyboard.press(key)
        expect(tab).to_have_url(re.compile(f"from={START + 3600}&to={START + 3 * 3600}"))
        expect(tab.locator("#chart")).to_be_focused()
        tab.get_by_role("button", name="Table").click()
        expect(tab.locator("#chart-table tbody tr")).to_have_count(60)
        tab.get_by_role("button", name="Clear topic: acme").click()
        tab.get_by_role("button", name="Dates").click()
        tab.get_by_label("From").fill("2015-03-02T00:00")
        tab.get_by_label("To", exact=True).fill("2015-03-02T12:07")
        assert violations(tab) == []
        tab.get_by_role("button", name="Show", exact=True).click()
        expect_figures(
            tab, [result for result in old if "2015-03-01T18:30" <= result["created_at"] < "2015-03-02T06:37"]
        )

        tab.locator("#cleared").get_by_role("link", name="See its posts").click()
        expect(tab).to_have_url(re.compile(f"from={START + 7200}&to={START + 9000}"))
        incident = [result for result in in_span(tab, old) if result["topics"] == "zenith"]
        expect_figures(tab, incident)
        negative = [result["text"] for result in reversed(incident) if result["label"] == "negative"]
        expect(tab.locator("#posts .text")).to_have_text(negative[:10])

        tab.goto(f"{link}?from=20&to=10")
        expect(tab.locator("#mistake")).to_contain_text("must end after it starts")
        tab.get_by_role("link", name="Clear the selection").click()
        expect_figures(tab, exported)


def test_a_feed_is_followed_through_a_turn_and_through_trouble(server, cli, pipeline):
    page = cli.start("dashboard", "--port", 0, "--stall-after", 0)
    past, chance = 9000, random.Random(0)
    with (
        Jetstream(2, start_us=int(time.time() * 1e6) - (past + 100) * STEP_US) as sky,
        browser_tab(viewport=PHONE) as tab,
    ):
        tab.goto(printed_link(page))
        expect(tab.locator("#empty")).to_contain_text("moodwire push")
        tab.get_by_role("button", name="Edit").click()
        tab.get_by_label("Name").fill("<b>coffee</b>")
        tab.get_by_label("Words").fill("coffee, espresso")
        tab.keyboard.press("Enter")
        expect(tab.locator("#topics .topic")).to_contain_text(re.compile("<b>coffee</b> 0 posts.*tracked since"))

        # A quarter of an hour's posts come at once, as after a break, and the last two minutes are bad.
        for number in range(past):
            is_bad = chance.random() < (0.7 if number > past - 1200 else 0.1)
            text = (
                "I hate this terrible milk frother, awful"
                if is_bad and number > past - 1200
                else TEXTS[0 if is_bad else 2]
            )
            sky.post(f"{text} coffee n{number}", f"k{number}")
        cli.start("push", "bluesky", "--url", sky.url)
        expect(tab.locator("#trouble")).to_contain_text(
            re.compile("No worker is running.*Stalled since.*moodwire worker")
        )
        wait_for(lambda: pipeline.status()["backlog"] == past, 120)
        cli.start("worker")
        wait_for(lambda: pipeline.status()["processed"] == past)
        exported = cli.lines("export")
        tab.get_by_role("button", name="1h").click()
        expect_figures(tab, exported)
        tab.get_by_role("button", name="Table").click()
        assert max(map(int, tab.locator("#chart-table tbody td:first-of-type").all_inner_texts())) == 600

        expect(tab.locator("#alerts .notice")).to_have_count(1)
        expect(tab.locator("#alerts .phrases")).to_contain_text("milk frother")
        assert (violations(tab), fits(tab)) == ([], True)
        tab.locator("#alerts").get_by_role("link", name="See its posts").click()
        # Batches are committed in any order, so the latest may be from the minute in which the turn began.
        expect(tab.locator("#posts .text")).to_have_text([re.compile(r"awful.* n[78]\d{3}$")] * 10)

        tab.get_by_role("button", name="15m").click()
        tab.get_by_role("button", name="Clear negative").click()
        expect(tab.locator("#posts .text").first).to_have_text(exported[-1]["text"])
        focused = tab.locator("#posts .correction button").first
        focused.focus()
        hostile = {"text": f"{HOSTILE} coffee", "author": "<i>y</i>", "url": "javascript:alert(1)"}
        pipeline.push([hostile, "nice espresso"])
        expect(tab.locator("#newer")).to_have_text("2 new")
        expect(tab.locator("#posts .text").first).to_have_text(exported[-1]["text"])
        expect(focused).to_be_focused()
        tab.locator("#newer").click()
        expect(tab.locator("#posts .text").nth(1)).to_have_text(hostile["text"])
        sky.delete(exported[-1]["id"].rpartition("/")[2])
        expect(tab.locator("#posts .text")).to_have_count(9)
        assert exported[-1]["text"] not in tab.locator("#posts .text").all_inner_texts()
        tab.get_by_role("searchbox").fill("<script>")
        tab.keyboard.press("Enter")
        expect(tab.locator(".tile.total")).to_have_text("1 post")
        assert (tab.title(), tab.locator("main img, main script, #posts li a").count(), fits(tab)) == (
            "moodwire",
            0,
            True,
        )
        tab.fill("#try", "what a lovely day")
        expect(tab.locator("#tried")).to_contain_text("positive")

        server.client.xadd("moodwire:{main}:tweets", {"text": b"\xff"})
        expect(tab.locator("#trouble")).to_contain_text(re.compile("1 post could not be labelled.*dead list.*UTF-8"))
        sky.faults += [503] * 100
        sky.__exit__()
        expect(tab.locator("#trouble")).to_contain_text("A feed is lost")
        expect(tab.locator("#trouble")).not_to_contain_text("No worker")
        server.kill()
        expect(tab.locator("#outage")).to_contain_text("Cannot reach Redis")
        server.start()
        expect(tab.locator("#outage")).to_be_empty()
