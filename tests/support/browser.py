"""Chromium, and the checks that every page must pass."""

import os
import shutil
from contextlib import contextmanager, nullcontext

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 900}
RULES = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def browser_tab(browser=None, **options):
    """Fails at the end if a script raised, or if anything was asked of another host."""
    with nullcontext(browser) if browser else chromium() as running, running.new_context(**options) as context:
        tab = context.new_page()
        tab.set_default_timeout(60_000)
        requests, errors = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("pageerror", lambda error: errors.append(str(error)))
        yield tab
    assert errors == []
    assert all(url.startswith(("http://127.0.0.1", "file:", "data:")) for url in requests)


def fits(tab):
    return tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def violations(tab):
    """What axe-core finds against WCAG AA, in the light theme and in the dark."""
    found = []
    for scheme in ("dark", "light"):
        tab.emulate_media(color_scheme=scheme)
        results = Axe().run(tab, options={"runOnly": RULES, "resultTypes": ["violations"]}).response
        found += [(scheme, rule["id"], node["html"]) for rule in results["violations"] for node in rule["nodes"]]
    return found
