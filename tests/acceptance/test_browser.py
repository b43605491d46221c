from playwright.sync_api import expect

from support.browser import PHONE, browser_tab, fits


def test_a_report_opens_by_itself(offline, tmp_path):
    offline("train", "sample", "--algorithm", "nb", "--limit", 60, "-o", "small.model")
    offline("replay", "sample", "--model", "default", "--model", "small.model", "--report", "report.html")
    with browser_tab(viewport=PHONE) as tab:
        tab.goto((tmp_path / "report.html").as_uri())
        expect(tab.locator(".verdict")).to_contain_text("is better than")
        assert (tab.locator("svg .dots").count() > 4, fits(tab)) == (True, True)
