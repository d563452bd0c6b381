import shutil

import pytest
from playwright.sync_api import sync_playwright

from benchmarks.server import Service
from tests.postgres import skip_unless


@pytest.fixture
def fresh_api(tmp_path):
    with Service(f"sqlite:///{tmp_path}/twinserve.db", tmp_path) as service:
        yield service.serve()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    skip_unless(chromium, "Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    with browser.new_context(ignore_https_errors=True, reduced_motion="reduce") as context:
        yield context.new_page()
