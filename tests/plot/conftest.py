"""One headless Chromium for all the tests of the report."""

import os
import shutil

import pytest

from segmenter.plot import write_report
from tests.plot.browsing import emulate, find, load, until


@pytest.fixture(scope="package")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.page_load_strategy = "none"  # so that a test can use a page that is still loading
    options.binary_location = chromium
    for flag in (
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1200,1000",
        f"--user-data-dir={tmp_path_factory.mktemp('chromium')}",
    ):
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium will not start as root otherwise
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture
def visit(browser, tmp_path):
    def visit(predictions, address="", **options):
        path = tmp_path / "report.html"
        with path.open("wb") as stream:
            write_report(iter(predictions), stream, **options)
        load(browser, lambda: browser.get(path.as_uri() + address))
        return path

    emulate(browser)
    yield visit
    # Script errors, and any attempt to load something that the page's policy forbids, would show here.
    assert browser.get_log("browser") == []


@pytest.fixture
def save(browser, tmp_path):
    """Clicks a button, and gives the file that it saves."""
    folder = tmp_path / "saved"
    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})

    def save(button, pattern):
        find(browser, button).click()
        return until(
            browser, lambda: next((path for path in folder.glob(pattern) if path.stat().st_size), None)
        )

    return save
