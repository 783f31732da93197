"""The page, driven in headless Chromium."""

import os
import shutil

import pytest

from segmenter.plot import write_report
from tests.handmade import EIGHT, predicted

webdriver = pytest.importorskip("selenium.webdriver")

MARKUP = '</script><!--<script><img src="x">&amp;'
PROTEINS = [
    predicted("C" * 85 + "EEEEE" + "H" * 10, "p10", top=0.7, description="kinase"),
    predicted("GGGTTEEBS", "p9", EIGHT, top=0.65),
    predicted("H" * 20, MARKUP, description=MARKUP),
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    for flag in (
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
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
    def visit(predictions):
        path = tmp_path / "report.html"
        with path.open("wb") as stream:
            write_report(iter(predictions), stream)
        browser.get(path.as_uri())

    yield visit
    # Script errors, and any attempt to load something that the page's policy forbids, would show here.
    assert browser.get_log("browser") == []


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return browser.execute_script(
        "return Array.from(document.querySelectorAll(arguments[0]), node => node.textContent)", selector
    )


def column(browser, number):
    return texts(browser, f"tbody td:nth-child({number})")


def test_summary_sorts_numbers_as_numbers_and_filters(browser, visit):
    visit(PROTEINS)
    assert texts(browser, "tbody tr:first-child td")[1:7] == ["p10", "kinase", "100", "10.0", "5.0", "85.0"]
    assert texts(browser, "tbody tr:nth-child(2) td")[4:7] == ["33.3"] * 3
    find(browser, "th:nth-child(4)").click()
    assert column(browser, 4) == ["9", "20", "100"]
    find(browser, "th:nth-child(4)").click()
    assert column(browser, 4) == ["100", "20", "9"]
    find(browser, "th:nth-child(2)").click()
    assert column(browser, 2) == [MARKUP, "p9", "p10"]
    find(browser, "#filter").send_keys("KIN")
    assert column(browser, 2) == ["p10"]


def test_pointing_at_a_letter_shows_its_values(browser, visit):
    visit(PROTEINS)
    x, y = browser.execute_script("""
        const letters = document.querySelectorAll(".letters")[1], box = letters.getExtentOfChar(5);
        const point = new DOMPoint(box.x + box.width / 2, box.y).matrixTransform(letters.getScreenCTM());
        return [point.x, point.y];""")
    actions = webdriver.ActionChains(browser, duration=0)
    actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
    actions.perform()
    lines = ["Q86: strand", "confidence 5", "0.15 helix", "0.70 strand", "0.15 coil"]
    assert find(browser, "#tooltip").text.splitlines() == lines


def test_choosing_an_eight_state_protein_and_stepping_by_keyboard(browser, visit):
    visit(PROTEINS)
    find(browser, "tbody tr:nth-child(2) button").click()
    assert texts(browser, "#name, .letters") == ["p9", "ARNDCQEGH"]
    find(browser, "#chain").send_keys(webdriver.Keys.ARROW_RIGHT * 4)
    lines = find(browser, "#tooltip").text.splitlines()
    assert (lines[0], len(lines)) == ("D4: turn", 10)
    assert "0.65 turn" in lines


def test_markup_in_a_header_stays_text(browser, visit):
    visit(PROTEINS[::-1])
    assert texts(browser, "#name, #description") == [MARKUP, MARKUP]
    assert len(column(browser, 2)) == 3
    assert texts(browser, "img, [src]") == []


def test_many_proteins_are_paged_and_sorted_as_a_whole(browser, visit):
    visit(predicted("H" * length, f"p{length}") for length in range(1, 131))
    find(browser, "#next").click()
    assert column(browser, 4) == [str(length) for length in range(101, 131)]
    find(browser, "th:nth-child(1)").click()
    assert column(browser, 2)[0] == "p130"
