"""The dashboard in a browser. The tests share one browser and one Redis, and each has a pipeline of its own."""

import csv
import itertools
import random
import re
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import moodwire
from moodwire.dashboard.server import DashboardSettings, serving
from moodwire.dashboard.view import View
from moodwire.posts import TIME_FIELD
from moodwire.store import labels, topics
from moodwire.store.alerts import Alert, AlertLog, save_alerts
from moodwire.store.erasure.forget import forget
from moodwire.store.store import Store
from moodwire.web.routes import Api
from moodwire.worker.settings import WorkerSettings
from moodwire.worker.worker import Worker
from support.browser import DESKTOP, PHONE, browser_tab, chromium, fits, violations
from support.commands import Commands
from support.feeds import Jetstream
from support.pages import printed_link
from support.servers import RedisProcess, wait_for
from support.workers import StandIn

TEXTS = ["awful, on hold for an hour", "terrible, they lost my bag", "wonderful crew, thank you", "it leaves at nine"]
START, HOUR, DAY = 1_425_168_000, 3600, 86_400  # 1 March 2015
NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisProcess(tmp_path_factory.mktemp("redis"), "--appendonly", "yes") as started:
        yield started


class Site:
    """A new pipeline with its dashboard, whose token is `secret`."""

    def __init__(self, stack, redis, browser):
        self.name, self._stack, self._browser = f"p{next(NUMBERS)}", stack, browser
        self.pipeline = stack.enter_context(moodwire.Pipeline(redis.url, self.name))
        self.store = stack.enter_context(closing(Store(redis.url, self.name)))
        self.store.set_up()
        settings = DashboardSettings(host="127.0.0.1", port=0, token="secret", stall_after=0, webhook=None)
        link = stack.enter_context(serving([View(self.store)], Api(lambda: self.store), settings, threading.Event()))
        self.link = link.replace("localhost", "127.0.0.1")

    def add(self, posts, model=None):
        self.pipeline.push(posts)
        self.work(model)

    def work(self, model=None):
        Worker(self.store, WorkerSettings(drain=True), threading.Event(), model).run()

    def tab(self, **options):
        options = {"viewport": DESKTOP, "timezone_id": "Asia/Kolkata", "locale": "en-GB"} | options
        return self._stack.enter_context(browser_tab(self._browser, **options))

    def open(self, query="", **options):
        tab = self.tab(**options)
        tab.goto(f"{self.link}?token=secret&{query}")
        return tab

    def results(self, topic=None, since=0, until=10**10, having=""):
        found = (one for one in self.pipeline.results(topic=topic) if having in one.text)
        return [one for one in found if since <= datetime.fromisoformat(one.fields["created_at"]).timestamp() < until]

    def alert(self, topic, began, cleared=None, **details):
        log = AlertLog()
        log.raise_(Alert("mood", topic, "", began + 300, usual=0.2, share=0.5, began=began, posts=12, **details))
        if cleared:
            log.clear(f"mood:{topic}", cleared)
        save_alerts(self.store, log, None, {})


@pytest.fixture
def site(redis, browser):
    with ExitStack() as stack:
        yield Site(stack, redis, browser)


def post(text, seconds, **fields):
    return {"text": text, "created_at": datetime.fromtimestamp(seconds, UTC).isoformat(), **fields}


def old_posts(count=1500):
    """Two and a half days of posts on two brands, in no order."""
    chance = random.Random(0)
    posts = [
        post(
            f"{chance.choice(TEXTS)} n{number}",
            START + 140 * number + 1,
            author="ann",
            url=f"http://127.0.0.1/{number}",
            topics=chance.choice(["acme", "zenith"]),
        )
        for number in range(count)
    ]
    return chance.sample(posts, count)


@pytest.fixture
def old(site):
    site.add(old_posts())
    return site


def expect_figures(tab, results):
    counts = Counter(result.label for result in results)
    expect(tab.locator("#count")).to_have_text(f"{counts.total():,}")
    del counts["unknown"]
    for label, count in counts.items():
        tile = tab.locator(f".tile[data-label={label}]")
        expect(tile.locator("small").first).to_contain_text(re.compile(rf"^{count:,} post"))
        assert abs(int(tile.locator("b").inner_text()[:-1]) - 100 * count / counts.total()) <= 0.5


def latest_first(results):
    return [one.text for one in sorted(results, key=lambda one: one.fields["created_at"], reverse=True)]


def middle_of_bar(tab, number):
    tab.locator("#chart").scroll_into_view_if_needed()
    box = tab.locator("#chart .bar").nth(number).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def search(tab, words):
    tab.get_by_role("searchbox").fill(words)
    tab.keyboard.press("Enter")


def downloaded(tab, name):
    with tab.expect_download() as download:
        tab.get_by_role("link", name=name).click()
    return download.value.path().read_text()


def label_at_random(tab, count):
    """To this person, only a lost bag is negative."""
    tab.get_by_role("button", name="Label a random sample").click()
    for number in range(1, count + 1):
        tab.keyboard.press("1" if "lost my bag" in tab.locator("#labeller .text").inner_text() else "2")
        expect(tab.locator("#given")).to_contain_text(f"{number} label")
    tab.keyboard.press("Escape")


def track(tab, name, words):
    tab.get_by_label("Name", exact=True).fill(name)
    tab.get_by_label("Words, with commas").fill(words)
    tab.keyboard.press("Enter")


def test_the_token_page_refuses_a_wrong_token_and_takes_the_right_one(site):
    tab = site.tab()
    tab.goto(site.link)
    tab.get_by_label("Token").fill("wrong")
    tab.keyboard.press("Enter")
    expect(tab.get_by_role("alert")).to_contain_text("That token is wrong")
    assert violations(tab) == []
    tab.get_by_label("Token").fill("secret")
    tab.keyboard.press("Enter")
    expect(tab.locator("#empty")).to_be_visible()


def test_signing_in_to_another_dashboard_does_not_sign_this_one_out(site, cli):
    tab = site.open()
    tab.request.get(printed_link(cli.start("dashboard", "--port", 0)))
    tab.reload()
    expect(tab.locator("#empty")).to_be_visible()


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_page_is_accessible_and_fits_with_everything_open(old, viewport):
    old.alert("zenith", START + 2 * HOUR, START + 3 * HOUR)
    tab = old.open(f"from={START + DAY}&to={START + 2 * DAY}&label=negative&theme=on+hold", viewport=viewport)
    expect(tab.locator("#posts mark").first).to_be_visible()
    for name in ("Edit", "Table", "Dates"):
        tab.get_by_role("button", name=name, exact=True).click()
    assert (violations(tab), fits(tab)) == ([], True)
    tab.keyboard.press("Escape")
    tab.get_by_role("button", name="Label a random sample").click()
    expect(tab.locator("#labeller .text")).to_be_visible()
    assert violations(tab) == []


def test_shares_are_also_given_without_copies_where_that_matters(site):
    site.add(["awful, I hate it"] * 8 + ["wonderful", "lovely", "great"])
    expect(site.open().locator(".tile[data-label=negative]")).to_contain_text(re.compile("73%.*25% without copies"))


def test_a_stray_date_is_set_off_by_a_break(old):
    old.add(["one undated post"])
    tab = old.open()
    expect(tab.locator("#step")).to_contain_text("a bar for every hour")
    expect(tab.locator("#chart .break")).to_have_count(1)
    heights = tab.locator("#themes .trend").first.locator("rect")
    expect(heights).to_have_count(12)
    assert sum(float(bar.get_attribute("height")) > 4 for bar in heights.all()) > 9


def test_clicking_and_dragging_select_bars(old):
    tab = old.open()
    expect(tab.locator("#topic-chart")).to_be_visible()
    tab.mouse.click(*middle_of_bar(tab, 5))
    expect(tab.locator("#span")).to_contain_text(re.compile(r"1 Mar 2015, 10:30\s*–\s*11:30"))
    expect_figures(tab, old.results(since=START + 5 * HOUR, until=START + 6 * HOUR))
    tab.mouse.move(*middle_of_bar(tab, 10))
    tab.mouse.down()
    tab.mouse.move(*middle_of_bar(tab, 29), steps=3)
    tab.mouse.up()
    expect_figures(tab, old.results(since=START + 10 * HOUR, until=START + 30 * HOUR))


def test_the_keyboard_selects_bars(old):
    tab = old.open()
    tab.locator("#chart").focus()
    for key in ("Home", "ArrowRight", "Shift+ArrowRight", "Enter"):
        tab.keyboard.press(key)
    expect(tab).to_have_url(re.compile(f"from={START + HOUR}&to={START + 3 * HOUR}"))
    expect(tab.locator("#chart")).to_be_focused()


def test_the_table_has_a_row_for_each_bar(old):
    tab = old.open()
    tab.get_by_role("button", name="Table").click()
    expect(tab.locator("#chart-table tbody tr")).to_have_count(59)
    assert sum(map(int, tab.locator("#chart-table tbody td:first-of-type").all_inner_texts())) == 1500


def test_dates_are_picked_in_the_zone_that_the_page_names(old):
    tab = old.open()
    expect(tab.locator("#zone")).to_contain_text(re.compile("Asia/(Kolkata|Calcutta)"))
    tab.get_by_role("button", name="Dates").click()
    tab.get_by_label("From").fill("2015-03-02T00:00")
    tab.get_by_label("To", exact=True).fill("2015-03-02T12:07")
    tab.get_by_role("button", name="Show", exact=True).click()
    expect_figures(tab, old.results(since=START + 18.5 * HOUR, until=START + DAY + 6 * HOUR + 37 * 60))


def test_a_date_with_no_time_is_on_its_own_day_in_new_york(site):
    site.add([{"text": f"great {day}", "created_at": f"2015-03-0{day}"} for day in (1, 2, 3)])
    tab = site.open(timezone_id="America/New_York")
    expect(tab.locator("#posts time")).to_have_text(["3 Mar 2015", "2 Mar 2015", "1 Mar 2015"])
    expect(tab.locator("#chart")).to_have_attribute("aria-valuetext", re.compile(r"^3 Mar 2015 \(UTC\)"))


def test_a_selection_outlasts_a_reload_and_back_undoes_it(old):
    tab = old.open()
    tab.locator("#topics").get_by_role("button", name="acme").click()
    expect_figures(tab, old.results("acme"))
    search(tab, "hold")
    tab.reload()
    expect_figures(tab, old.results("acme", having="hold"))
    tab.go_back()
    expect_figures(tab, old.results("acme"))


def test_a_copied_link_keeps_its_span_while_the_tab_moves_on(site):
    site.add(["great"])
    tab = site.open("range=15m")
    expect(tab).to_have_url(re.compile(r"from=\d+&to=\d+"))
    copy = site.open(urlsplit(tab.url).query)
    expect(copy.locator("#count")).to_have_text("1")
    expect(copy.get_by_role("button", name="Clear selected span")).to_be_visible()
    tab.reload()
    expect(tab.locator("#span")).to_contain_text("to now")


def test_a_selection_that_makes_no_sense_can_be_cleared(old):
    tab = old.open("from=20&to=10")
    expect(tab.locator("#mistake")).to_contain_text("must end after it starts")
    tab.get_by_role("link", name="Clear the selection").click()
    expect(tab.locator("#count")).to_have_text("1,500")


def test_a_files_posts_are_listed_by_date_with_their_total(old):
    tab, texts = old.open(), latest_first(old.results())
    expect(tab.locator("#posts .text")).to_have_text(texts[:10])
    expect(tab.locator("#total")).to_have_text("1,500 posts")
    expect(tab.locator("#posts .origin a").first).to_have_attribute("href", "http://127.0.0.1/1499")
    tab.get_by_role("button", name="Older").click()
    expect(tab.locator("#posts .text")).to_have_text(texts[10:20])


def test_the_most_pressing_post_can_come_first(old):
    complaint = "I hate this awful airline, it is the worst, they left my mother alone at the gate all night"
    old.add([post(complaint, START + 5 + copy) for copy in range(9)])
    tab = old.open()
    tab.get_by_role("button", name="Most pressing").click()
    expect(tab.locator("#posts .text").first).to_have_text(complaint)
    expect(tab.locator("#posts .text").nth(1)).not_to_have_text(complaint)


@pytest.mark.parametrize(
    ("words", "marked"),
    [("delay", ["Delays", "delayed"]), ("bag OR crew", ["crew", "bag"]), ("delay -bag", ["Delays"])],
)
def test_a_search_finds_and_marks_its_words(site, words, marked):
    site.add([post(text, START + at) for at, text in enumerate(["my bag is delayed", "Delays again", "nice crew"])])
    tab = site.open()
    search(tab, words)
    expect(tab.locator("#posts mark")).to_have_text(marked)
    expect(tab.locator("#count")).to_have_text(str(len(marked)))


def test_the_list_holds_still_while_it_is_in_use(site):
    site.add(["the first post"])
    tab = site.open()
    tab.locator("#posts .correction button").first.focus()
    site.add(["the second", "the third"])
    expect(tab.locator("#newer")).to_have_text("2 new")
    expect(tab.locator("#posts .text")).to_have_text(["the first post"])
    tab.locator("#newer").click()
    expect(tab.locator("#posts .text").first).to_have_text("the third")


def test_an_erased_post_leaves_a_page_that_holds_still(site):
    site.add([{"text": f"awful secret plan {number}", "author": "eve"} for number in range(9)] + ["good"])
    tab = site.open()
    tab.locator("#themes .pick").first.focus()
    tab.locator("#posts").hover()
    forget(site.store, authors=["eve"])
    expect(tab.locator("#posts .text")).to_have_text(["good"])
    expect(tab.locator("main")).not_to_contain_text("secret")


def test_markup_in_a_post_stays_text(site):
    hostile = '<img src=x onerror="document.title=1"><script>document.title=2</script> awful, I hate it 😡'
    site.add([{"text": hostile, "author": "<i>y</i>", "url": "javascript:alert(1)", "topics": "<b>x</b>"}])
    tab = site.open("q=<script>", viewport=PHONE)
    expect(tab.locator("#posts .text")).to_have_text(hostile)
    assert (tab.title(), tab.locator("main img, main script, #posts li a").count(), fits(tab)) == ("moodwire", 0, True)


def test_topics_are_compared_above_the_fold_with_their_alerts_marked(old):
    old.alert("zenith", START + 2 * HOUR, START + 5 * HOUR)
    tab = old.open()
    expect(tab.locator("#topic-chart .line text")).to_have_count(2)
    expect(tab.locator("#topic-chart")).to_be_in_viewport(ratio=1)
    tab.locator("#topic-chart .alert-mark rect").hover(force=True)
    expect(tab.locator("#topic-chart .tip")).to_contain_text("alert on zenith")


def test_rare_topics_are_shown_on_request(site):
    site.add([{"text": "good", "topics": f"rare{number}"} for number in range(10)])
    tab = site.open()
    tab.get_by_role("button", name="Show all 10").click()
    expect(tab.locator("#topics .topic", has_text="rare9")).to_contain_text(re.compile(r"rare9 1 post(?!s)"))


def test_a_new_topic_counts_the_retained_posts(old):
    tab = old.open()
    tab.get_by_role("button", name="Edit").click()
    track(tab, "luggage", "bag, suitcase")
    tab.locator("#topics .topic").get_by_role("button", name="luggage").click()
    expect_figures(tab, old.results(having="bag"))


def test_a_topic_keeps_its_words_when_it_is_edited(site):
    topics.track(site.store, {"coffee": ["espresso", "latte"]})
    tab = site.open()
    tab.get_by_role("button", name="Edit").click()
    track(tab, "Coffee", "mocha")
    expect(tab.locator("#editor li")).to_contain_text("espresso, latte, mocha")
    tab.get_by_role("button", name="Change coffee").click()
    expect(tab.get_by_label("The terms of coffee")).to_have_value("espresso, latte, mocha")
    tab.get_by_label("The terms of coffee").fill("latte, mocha")
    tab.keyboard.press("Enter")
    expect(tab.locator("#editor li")).to_contain_text("coffee latte, mocha")


def test_a_feed_with_its_own_topic_also_collects_one_from_the_page(site, redis, tmp_path):
    with Jetstream(2, 0, start_us=int(time.time() * 1e6)) as sky, Commands(tmp_path, redis.url) as cli:
        cli.start("push", "bluesky", "--url", sky.url, "--track", "tea=chai", "--pipeline", site.name)
        tab = site.open()
        tab.get_by_role("button", name="Edit").click()
        expect(tab.locator("#editor li")).to_contain_text("tea chai · from the bluesky feed")
        track(tab, "coffee", "espresso")
        expect(tab.locator("#editor li")).to_have_count(2)
        keys = (f"k{number}" for number in itertools.count())
        wait_for(lambda: (sky.post("lovely espresso", next(keys)), site.pipeline.status()["backlog"])[1])
        site.work()
        expect(tab.locator("#topics .topic", has_text="coffee")).to_contain_text(re.compile(r"coffee [1-9]"))


def test_a_theme_lists_its_posts(old):
    tab = old.open()
    tab.locator("#themes").get_by_role("button", name="on hold").click()
    held = latest_first(old.results(having="on hold"))
    expect(tab.locator("#total")).to_have_text(f"{len(held)} posts")
    expect(tab.locator("#posts .text")).to_have_text(held[:10])
    assert sorted(row["text"] for row in csv.DictReader(downloaded(tab, "CSV").splitlines())) == sorted(held)


def test_one_click_makes_a_theme_a_topic(old):
    tab = old.open()
    tab.locator("#themes .theme", has_text="on hold").get_by_role("button", name="Track").click()
    count = len(old.results(having="on hold"))
    expect(tab.locator("#topics .topic", has_text="on hold")).to_contain_text(f"{count} posts")
    expect(tab.locator("#themes .theme", has_text="on hold")).to_contain_text("Tracked")


def test_a_span_is_compared_with_the_one_before(old):
    old.add([post(f"horrible, the app crashed n{at}", START + DAY + 60 * at, topics="zenith") for at in range(400)])
    tab = old.open(f"from={START + DAY}&to={START + 2 * DAY}")
    expect(tab.locator("#change")).to_contain_text(re.compile("negative share rose.* for zenith.* “app crashed”"))


def test_a_topics_csv_has_the_labels_toward_it(site):
    topics.track(site.store, {"acme": [], "zenith": []})
    site.add(["acme good, zenith bad"], StandIn())
    tab = site.open("topic=acme")
    expect(tab.locator(".tile[data-label=positive] b")).to_have_text("100%")
    assert [row["label"] for row in csv.DictReader(downloaded(tab, "CSV").splitlines())] == ["positive"]


def test_a_post_can_be_corrected(site):
    site.add(["awful"])
    tab = site.open()
    tab.get_by_role("button", name="Label it positive").click()
    wait_for(lambda: tab.wait_for_timeout(20) or labels.all_labels(site.store))
    tab.reload()
    expect(tab.locator("#posts .correction")).to_contain_text("you: positive")


def test_random_labels_audit_the_page_and_its_report(old):
    tab = old.open()
    label_at_random(tab, 50)
    expect(tab.locator("#audit")).to_contain_text("by your 50 random labels")
    expect(tab.locator(".tile[data-label=positive] .audited")).to_contain_text(re.compile(r"audited: \d%"))
    expect(tab.locator("#topics .audited").first).to_contain_text("audited: ")
    expect(tab.locator("#label-sample")).to_be_focused()
    assert re.search(r"\b50 (random|labelled)", downloaded(tab, "Report"))


def test_the_page_says_when_its_labels_cannot_audit_a_span(old):
    tab = old.open(f"from={START}&to={START + DAY}")
    label_at_random(tab, 1)
    tab.get_by_role("button", name="Clear selected span").click()
    expect(tab.locator("#audit")).to_contain_text("drawn from other posts")
    tab.get_by_role("link", name="Show those posts").click()
    expect(tab.locator("#audit")).to_contain_text("these posts have 1.")


def test_a_double_click_labels_one_post(old):
    tab = old.open()
    tab.get_by_role("button", name="Label a random sample").click()
    shown = tab.locator("#labeller .text").inner_text()
    tab.locator("#labeller .choices button").first.dblclick()
    expect(tab.locator("#given")).to_have_text("1 label saved")
    assert [label.text for label in labels.all_labels(old.store)] == [shown]


def test_labels_that_are_given_in_an_outage_are_saved_after_it(old, redis):
    tab = old.open()
    tab.get_by_role("button", name="Label a random sample").click()
    expect(tab.locator("#labeller .text")).to_be_visible()
    redis.kill()
    try:
        for number in (1, 2, 3):
            tab.keyboard.press("1")
            expect(tab.locator("#given")).to_contain_text(f"{number} will be saved")
        expect(tab.locator("#outage")).to_contain_text("Cannot reach Redis")
    finally:
        redis.start()
    expect(tab.locator("#given")).to_have_text("3 labels saved")
    expect(tab.locator("#outage")).to_be_empty()
    assert len(labels.all_labels(old.store)) == 3


def test_suggested_commands_name_the_pipeline(old):
    old.pipeline.push(["waiting"])
    tab = old.open()
    expect(tab.locator("#trouble code")).to_have_text(f"moodwire worker --pipeline {old.name}")
    expect(tab.locator("#labeller code")).to_contain_text(re.compile(f"--from default.* --pipeline {old.name}"))


def test_an_alert_is_one_line_that_opens_and_leads_to_its_posts(site):
    now = time.time()
    calm = [{"text": f"{TEXTS[2 * bool(at % 5)]} n{at}", TIME_FIELD: now - 3000 + at} for at in range(2600)]
    site.add([*calm, *(f"I hate this terrible milk frother n{at}" for at in range(80))])
    tab = site.open()
    expect(tab.locator("#alerts summary")).to_contain_text(re.compile("100% negative, up from 20%.*milk frother"))
    expect(tab.locator("#alerts li").first).to_be_hidden()
    tab.locator("#alerts summary").click()
    expect(tab.locator("#alerts li").first).to_be_visible()
    tab.locator("#alerts").get_by_role("link", name="See its posts").click()
    expect(tab.locator("#total")).to_have_text("80 posts")


def test_a_past_alert_leads_to_its_posts(old):
    old.alert("zenith", START + 2 * HOUR, START + 3 * HOUR)
    tab = old.open()
    tab.locator("#cleared").get_by_role("link", name="See its posts").click()
    expect_figures(tab, incident := old.results("zenith", START + 2 * HOUR, START + 3 * HOUR))
    expect(tab.locator("#posts .text")).to_have_text(
        latest_first(one for one in incident if one.label == "negative")[:10]
    )


def test_the_workers_panel_opens_only_for_a_stall(old):
    tab = old.open()
    expect(tab.locator("#count")).to_be_visible()
    assert (tab.locator("#trouble").inner_text(), tab.locator("#health dl").is_visible()) == ("", False)
    old.pipeline.push(["waiting"])
    expect(tab.locator("#trouble")).to_contain_text(re.compile("No worker is running.*Stalled since"))
    expect(tab.locator("#health dl")).to_be_visible()


def test_dead_letters_are_shown_with_their_reasons(site, redis):
    redis.client.xadd(f"moodwire:{{{site.name}}}:tweets", {"text": b"\xff"})
    site.work()
    expect(site.open().locator("#trouble")).to_contain_text(re.compile("1 post could not be.*dead list.*UTF-8"))


def test_a_lost_feed_is_shown(site, redis, tmp_path):
    with Jetstream(2, 0) as sky, Commands(tmp_path, redis.url) as cli:
        feed = cli.start("push", "bluesky", "--url", sky.url, "--pipeline", site.name)
        wait_for(lambda: site.pipeline.status()["feeds"])
        feed.kill()
        expect(site.open().locator("#trouble")).to_contain_text("A feed is lost")


def test_a_text_can_be_tried(site):
    tab = site.open()
    tab.fill("#try", "what a lovely day")
    expect(tab.locator("#tried")).to_contain_text("positive")
