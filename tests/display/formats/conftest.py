"""A browser for the page's tests."""

from pathlib import Path

import pytest
from helpers import program

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module", params=[pytest.param("chromium", marks=pytest.mark.slow)])
def browser(request):
    """Start a browser. Its parameter marks every test that uses it as slow."""
    playwright = pytest.importorskip("playwright.sync_api", reason="needs Playwright")
    path = program(request.param)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    complaints = []

    def open_page(result, **options):
        result.save("page.html")
        address, page = Path("page.html").absolute().as_uri(), browser.new_page(**options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: complaints.append(what))
        page.on("request", lambda request: request.url == address or complaints.append(request))
        page.goto(address)
        return page

    yield open_page
    assert complaints == []
