from playwright.sync_api import expect

from support.browser import PHONE, browser_tab, fits, violations


def test_a_report_opens_by_itself(offline, tmp_path):
    offline("train", "sample", "--algorithm", "nb", "--limit", 60, "-o", "small.model")
    offline("replay", "sample", "--model", "default", "--model", "small.model", "--report", "report.html")
    with browser_tab(viewport=PHONE) as tab:
        tab.goto((tmp_path / "report.html").as_uri())
        expect(tab.locator(".verdict")).to_contain_text("is better than")
        assert (tab.locator("svg .dots").count() > 4, fits(tab)) == (True, True)


def test_pages_with_ten_labels_fit_a_phone_and_give_each_label_its_colour(offline, tmp_path):
    labels = [f"a rather long label {letter}" for letter in "abcdefghij"]
    rows = (
        f"word{'abcdefghij'[n % 10]} post {n},{labels[n % 10]},shop {n % 3},t{n % 2},2026-03-{n % 28 + 1:02}"
        for n in range(900)
    )
    (tmp_path / "a.csv").write_text("\n".join(["text,label,shop,topics,date", *rows]))
    offline("train", "a.csv", "--algorithm", "nb", "-o", "ten.model")
    offline("report", "a.csv", "--model", "ten.model", "--by", "shop", "-o", "report.html")
    offline("evaluate", "a.csv", "--model", "ten.model", "--report", "evaluation.html")
    with browser_tab(viewport=PHONE) as tab:
        for name in ("report.html", "evaluation.html"):
            tab.goto((tmp_path / name).as_uri())
            keys = tab.locator(".legend").first.locator("rect").all()[:10]
            assert (len({key.get_attribute("fill") for key in keys}), fits(tab), violations(tab)) == (10, True, [])
