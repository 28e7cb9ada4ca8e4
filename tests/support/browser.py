import shutil
from contextlib import contextmanager

import pytest

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def browser_page():
    """A page of headless Chromium that loads nothing but files and loopback."""
    playwright = pytest.importorskip("playwright.sync_api")
    program = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or pytest.skip("chromium is not installed")
    )
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=QUIET)
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(120_000)
        page.route(
            lambda url: not url.startswith(("http://127.0.0.1:", "file:")), lambda route: route.abort()
        )
        yield page
        browser.close()


def log_in(page, url, email, password):
    page.goto(f"{url}/user/login/")
    page.fill("input[name=email]", email)
    page.fill("input[name=password]", password)
    page.click("button[type=submit]")
    page.wait_for_url(lambda address: "/login" not in address)
