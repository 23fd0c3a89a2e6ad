import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a file or a local server. Any other request, script error, refusal by the page's policy or alert fails."""
    context, events = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(10_000)

    def opened(name, width=1280):
        page, is_served = context.new_page(), name.startswith("http://127.0.0.1:")
        address = name if is_served else Path(name).absolute().as_uri()
        context.set_offline(not is_served)
        own = address.removesuffix("index.html")
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url.startswith(own) or events.append(request.url))
        for kind in ("pageerror", "console", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert events == []
