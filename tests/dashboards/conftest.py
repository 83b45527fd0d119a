import os
import shutil
import threading

import pytest

from intervalbench_dashboards.server import DashboardServer
from made_up import full_store
from support import unavailable

QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"]


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    return full_store(tmp_path_factory.mktemp("store"))


@pytest.fixture
def serve():
    servers = []

    def start(store, **options):
        servers.append(DashboardServer(store, **options))
        threading.Thread(target=servers[-1].serve_forever, args=(0.05,)).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        unavailable("needs Chromium on PATH")
    flags = ["--no-first-run", *(f"--disable-{feature}" for feature in QUIET)]
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        # Playwright adds --no-sandbox when asked for no sandbox, which root can't do without.
        yield playwright.chromium.launch(
            executable_path=chromium, args=flags, chromium_sandbox=not as_root
        )


@pytest.fixture
def visit(browser):
    """Opens a page. The test fails if that logs an error, or asks for any other address."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    context, faults = browser.new_context(), []

    def open_page(url, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        own = (url.partition("#")[0], "blob:")
        page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
        page.goto(url)
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    context.close()
    assert not faults
