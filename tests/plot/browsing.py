"""Ways to drive the report in a browser, and proteins to put in it."""

import csv
import re
import time
from io import BytesIO, StringIO
from urllib.parse import parse_qs, urlsplit

import pytest

from segmenter.io import write_predictions
from tests.handmade import EIGHT, predicted
from tests.plot.samples import NUMBERS, four_targets

MARKUP = '</script><!--<script><img src="x">&amp;'
PROTEINS = [
    predicted("C" * 85 + "EEEEE" + "H" * 10, "p10", top=0.7, description="kinase of yeast"),
    predicted("GGGTTEEBS", "p9", EIGHT, top=0.65),
    predicted("H" * 20, MARKUP, description=MARKUP),
]
FORMULA = '=SUM(1)"/../<b>&filter=#%'
STRUCTURE = four_targets(
    "C" * 10 + "H" * 20 + "E" * 10, disorder="O" * 35 + "D" * 5, name=FORMULA, chain="+L", numbers=NUMBERS
)
LONG = four_targets("HHHHHEEECC" * 100, name="W" * 300, description="word " * 100)


def emulate(browser, width=1200, media="screen", scheme="light", height=900):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})


def until(browser, condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting at {browser.current_url}"
        time.sleep(0.01)
    return result


def load(browser, navigate):
    """Waits for the whole of the new document that `navigate` leads to."""
    browser.execute_script("window.isOld = true")
    navigate()
    until(
        browser, lambda: browser.execute_script("return !window.isOld && document.readyState == 'complete'")
    )


def settle(browser):
    """Waits until the page has had its events of scrolling and resizing."""
    browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")


def press(browser, *keys):
    from selenium.webdriver import ActionChains

    ActionChains(browser).send_keys(*keys).perform()


def mouse(browser, kind, x, y, clicks=1):
    event = {"type": kind, "x": x, "y": y, "button": "left" if clicks else "none", "clickCount": clicks}
    browser.execute_cdp_cmd("Input.dispatchMouseEvent", event)


def edges(browser, selector):
    """The left, top, right and bottom of each element, in the window."""
    return browser.execute_script(
        """return Array.from(document.querySelectorAll(arguments[0]), node => node.getBoundingClientRect())
            .map(box => [box.left, box.top, box.right, box.bottom])""",
        selector,
    )


def style(browser, selector, name):
    return browser.execute_script(
        "return getComputedStyle(document.querySelector(arguments[0]))[arguments[1]]", selector, name
    )


def residue(browser):
    return find(browser, "#tooltip > b").text


def address(browser):
    return {name: values[0] for name, values in parse_qs(urlsplit(browser.current_url).fragment).items()}


def table(text):
    return list(csv.reader(StringIO(text), delimiter="\t"))


def assert_as_the_writers_have_it(text, prediction, format):
    stream = BytesIO()
    write_predictions([prediction], stream, format)
    for ours, theirs in zip(table(text), table(stream.getvalue().decode()), strict=True):
        for cell, expected in zip(ours, theirs, strict=True):
            if re.fullmatch(r"-?\d+\.\d+", expected):
                assert float(cell) == pytest.approx(float(expected), abs=0.0051)
            else:
                assert cell == expected


def find(browser, selector):
    return browser.find_element("css selector", selector)


def texts(browser, selector):
    return browser.execute_script(
        "return Array.from(document.querySelectorAll(arguments[0]), node => node.textContent)", selector
    )


def column(browser, number):
    return texts(browser, f"#summary tbody td:nth-child({number})")
