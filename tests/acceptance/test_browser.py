import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.servers import wait_for

HOSTILE = '<img src=x onerror="document.title=1"><script>document.title=2</script> awful, I hate it 😡'
expect.set_options(timeout=30_000)


@pytest.fixture
def tab():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        opened = playwright.chromium.launch(executable_path=program).new_page(viewport={"width": 390, "height": 800})
        requests, errors = [], []
        opened.on("request", lambda request: requests.append(request.url))
        opened.on("pageerror", errors.append)
        yield opened
    assert errors == []
    assert all(url.startswith(("http://127.0.0.1", "file:", "data:")) for url in requests)


def fits_a_phone(tab):
    return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_page_follows_posts_filters_and_outages(server, cli, pipeline, tab):
    cli.start("worker")
    process = cli.start("dashboard", "--port", 0)
    tab.goto(wait_for(lambda: re.search(r"http://\S+", process.said()))[0])
    expect(tab.locator("#empty")).to_contain_text("moodwire push")

    pipeline.push([{"text": "wonderful coffee", "topics": "cafe"}], plain=True)
    expect(tab.locator("#summary")).to_contain_text("100% positive")
    expect(tab.locator("#posts .word").first).to_have_text("wonderful")
    picture = "document.querySelector('#volume canvas').toDataURL()"
    before = tab.evaluate(picture)
    pipeline.push([{"text": HOSTILE, "topics": "<b>x</b>", "author": "<i>y</i>", "url": "javascript:alert(1)"}])
    expect(tab.locator("#summary")).to_contain_text("50% negative")
    expect(tab.locator("#posts .text")).to_have_text([HOSTILE, "wonderful coffee"])
    expect(tab.locator("#topics h3")).to_have_text(["<b>x</b>", "cafe"])
    assert tab.evaluate(picture) != before
    assert (tab.title(), tab.locator("main img, main script, main a").count(), fits_a_phone(tab)) == (
        "moodwire",
        0,
        True,
    )

    tab.select_option("#label", "negative")
    expect(tab.locator("#posts .text")).to_have_text([HOSTILE])
    tab.select_option("#topic", "cafe")
    expect(tab.locator("#posts")).to_contain_text("No recent post")
    tab.get_by_role("button", name="24h").click()
    expect(tab.locator("#step")).to_have_text("posts every 15 minutes")
    tab.fill("#try", "what a lovely day")
    expect(tab.locator("#tried")).to_contain_text("positive")

    server.kill()
    expect(tab.locator("#outage")).to_contain_text("Cannot reach Redis")
    server.start()
    expect(tab.locator("#outage")).to_be_hidden()


def test_a_report_opens_by_itself(offline, tab, tmp_path):
    offline("train", "sample", "--algorithm", "nb", "--limit", 60, "-o", "small.model")
    offline("replay", "sample", "--model", "default", "--model", "small.model", "--report", "report.html")
    tab.goto((tmp_path / "report.html").as_uri())
    expect(tab.locator(".verdict")).to_contain_text("is better than")
    assert (tab.locator("svg .dots").count() > 4, fits_a_phone(tab)) == (True, True)
