"""The page, driven in headless Chromium."""

import csv
import os
import re
import shutil
from io import BytesIO, StringIO
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

import pytest

from segmenter.io import Skipped, write_predictions
from segmenter.plot import write_report
from segmenter.targets import get_target
from tests.handmade import EIGHT, predicted
from tests.plot.samples import NUMBERS, TOY, WARMTH, chain_of, four_targets, observed

webdriver = pytest.importorskip("selenium.webdriver")
WebDriverWait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait
Keys = webdriver.Keys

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
    def visit(predictions, address="", **options):
        path = tmp_path / "report.html"
        with path.open("wb") as stream:
            write_report(iter(predictions), stream, **options)
        browser.get(path.as_uri() + address)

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


def emulate(browser, width=1200, media="screen", scheme="light"):
    metrics = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    features = [{"name": "prefers-color-scheme", "value": scheme}]
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media, "features": features})


def until(browser, condition):
    return WebDriverWait(browser, 60, 0.1).until(lambda _: condition())


def press(browser, *keys):
    webdriver.ActionChains(browser).send_keys(*keys).perform()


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
            if re.fullmatch(r"\d\.\d+", expected):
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


def test_summary_sorts_numbers_as_numbers_and_filters(browser, visit):
    visit(PROTEINS)
    assert texts(browser, "#summary tbody tr:first-child td")[1:7] == [
        "p10",
        "kinase of yeast",
        "100",
        "10.0",
        "5.0",
        "85.0",
    ]
    assert texts(browser, "#summary tbody tr:nth-child(2) td")[4:7] == ["33.3"] * 3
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
    lines = ["Q86", "ss3: strand, confidence 5", "0.15 helix", "0.70 strand", "0.15 coil"]
    assert find(browser, "#tooltip").text.splitlines() == lines


def test_choosing_an_eight_state_protein_and_stepping_by_keyboard(browser, visit):
    visit(PROTEINS)
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    assert texts(browser, "#name, .letters") == ["p9", "ARNDCQEGH"]
    find(browser, "#chain").send_keys(Keys.ARROW_RIGHT * 3)
    lines = find(browser, "#tooltip").text.splitlines()
    assert (*lines[:2], len(lines)) == ("D4", "ss8: turn, confidence 6", 10)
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
    browser.get(browser.current_url + "#protein=p120")
    until(browser, lambda: texts(browser, "#name") == ["p120"])
    assert texts(browser, "[aria-current=true] button") == ["p120"]


def test_every_target_is_drawn_and_disorder_veils_the_others(browser, visit):
    visit([STRUCTURE])
    lanes = browser.execute_script(
        "return [...document.querySelectorAll('[data-lane]')].map(g => g.dataset.lane)"
    )
    assert lanes == ["ss3", "ss8", "burial", "disorder"]
    figures = dict(zip(texts(browser, "#summary th"), texts(browser, "#summary td"), strict=True))
    assert (figures["Disordered %"], figures["Mean RSA"]) == ("12.5", f"{STRUCTURE.rsa.mean():.2f}")
    left, top, right, _ = edges(browser, "[data-lane=disorder] rect")[1]
    veils = edges(browser, "#chain .veil rect")
    assert [(veil[0], veil[2], veil[3] < top) for veil in veils] == [(left, right, True)] * 3
    assert "disordered: other states mean little" in texts(browser, "#legend text")


def test_a_target_needs_only_its_description(browser, visit):
    visit([chain_of({TOY: "HHEE", WARMTH: "wwcc"}), chain_of({get_target("disorder"): "DDDO"}, "d")])
    assert texts(browser, "#legend text") == ["hydrophobic", "else", "cold", "warm"]
    find(browser, "#go").send_keys("1\n")
    assert {"toy: hydrophobic, confidence 3", "warmth 18.00"} <= set(
        find(browser, "#tooltip").text.splitlines()
    )
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    assert texts(browser, "#legend text") == ["disordered", "ordered"]


def test_a_structure_keeps_its_numbers_and_shows_what_was_observed(browser, visit):
    visit([STRUCTURE], observed=[observed(STRUCTURE, "C" * 20 + "H" * 10 + "X" * 10)])
    assert texts(browser, "#facts") == ["chain +L, 40 residues, ss3 67% as observed"]
    assert sorted(map(int, texts(browser, "#chain .number"))) == [-2, 0, 10, 15, 101, 110]
    assert len(edges(browser, "#chain .jump")) == 1
    assert edges(browser, "[data-lane=observed]")[0][3] < edges(browser, "[data-lane=ss3]")[0][1]
    find(browser, "#go").send_keys("15b\n")
    lines = find(browser, "#tooltip").text.splitlines()
    assert lines[:3] == ["V15B, position 20", "ss3: helix, confidence 5", "observed: coil"]
    assert "observed: moderately exposed, RSA 0.30" in lines


def test_segments_are_listed_with_their_ends_and_lead_to_their_residues(browser, visit):
    visit([STRUCTURE])
    assert texts(browser, "#segments td") == [
        *("coil", "-2", "7", "10", "0.70"),
        *("helix", "8", "105", "20", "0.70"),
        *("strand (partly disordered)", "106", "115", "10", "0.70"),
    ]
    find(browser, "#segments tbody tr:nth-child(2) button").click()
    assert residue(browser) == "L8, position 11"


def test_copied_segments_are_the_segments_format(browser, visit):
    visit([STRUCTURE])
    find(browser, "#target option:last-child").click()
    find(browser, "#copy").click()
    browser.execute_script("document.body.prepend(document.createElement('textarea'))")
    find(browser, "textarea").send_keys(Keys.CONTROL, "v")
    pasted = until(browser, lambda: find(browser, "textarea").get_property("value"))
    assert table(pasted)[1][0] == f"'{FORMULA}"
    assert_as_the_writers_have_it(pasted, STRUCTURE, "segments")


def test_saved_tables_are_the_commands_under_a_safe_name(browser, visit, save):
    visit([STRUCTURE])
    path = save("#save-table", "*.tsv")
    assert path.name == "_SUM_1___..__b__filter___.tsv"
    assert_as_the_writers_have_it(path.read_text(), STRUCTURE, "tsv")
    assert [row[3] for row in table(save("#save-segments", "*.segments.tsv").read_text())] == [
        "start",
        "1",
        "11",
        "31",
    ]


def test_a_saved_picture_is_whole_and_its_header_is_text(browser, visit, save):
    emulate(browser, 390, scheme="dark")
    prediction = four_targets("H" * 70, name=MARKUP)
    visit([prediction])
    picture = ElementTree.parse(save("#save-picture", "*.svg"))
    words = [node.text for node in picture.iterfind(".//{*}text")]
    assert {MARKUP, prediction.sequence[:60], prediction.sequence[60:], "buried"} <= set(words)
    assert "Model fast@2" in words[1]
    assert {node.tag.partition("}")[2] for node in picture.iter()} == {"svg", "g", "rect", "path", "text"}


def test_the_address_names_the_protein_and_filter_and_back_applies_them(browser, visit):
    visit([*PROTEINS, STRUCTURE])
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    assert address(browser) == {"protein": "p9"}
    find(browser, "#filter").send_keys("&filter=#")
    assert address(browser) == {"protein": FORMULA, "filter": "&filter=#"}
    browser.refresh()
    assert column(browser, 2) == texts(browser, "#name") == [FORMULA]
    searched = browser.current_url
    browser.back()
    until(browser, lambda: texts(browser, "#name") == ["p9"])
    assert (find(browser, "#filter").get_property("value"), len(column(browser, 2))) == ("", 4)
    browser.get(searched)
    browser.get("about:blank")
    browser.back()
    assert (find(browser, "#filter").get_property("value"), column(browser, 2)) == ("&filter=#", [FORMULA])


def test_an_address_tells_namesakes_apart_and_says_when_it_names_nothing(browser, visit):
    visit([predicted("HHH"), predicted("EEEE")], "#protein=%3Cimg+src%3Dx%3E")
    assert texts(browser, "#missing, img") == ["No listed protein has the id <img src=x>."]
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    browser.refresh()
    assert texts(browser, "#missing, #facts") == ["", "4 residues"]


def test_words_match_in_any_order_and_only_a_listed_protein_is_drawn(browser, visit):
    visit(PROTEINS, "#protein=p9")
    find(browser, "#filter").send_keys("yeast  P10")
    assert column(browser, 2) == texts(browser, "#name") == ["p10"]
    find(browser, "#filter").send_keys("x")
    assert not find(browser, "#detail").is_displayed()


def test_the_keyboard_skips_the_table_jumps_and_keeps_its_place(browser, visit):
    visit([LONG, *PROTEINS], "#filter=w")
    press(browser, Keys.TAB, Keys.ENTER)
    assert (residue(browser), address(browser)) == ("A1", {"filter": "w"})
    on_screen = 900 // int(find(browser, "#chain svg").get_dom_attribute("height"))
    steps = [
        (Keys.ARROW_DOWN, 81),
        (Keys.PAGE_DOWN, 81 + 80 * on_screen),
        (Keys.ARROW_UP, 1 + 80 * on_screen),
        (Keys.PAGE_UP, 1),
        (Keys.END, 1000),
        (Keys.ESCAPE + Keys.ARROW_LEFT, 999),
    ]
    for keys, position in steps:
        press(browser, keys)
        assert residue(browser)[1:] == str(position)
    find(browser, "#save-picture").send_keys(Keys.TAB)
    assert residue(browser)[1:] == "999"
    ((_, top, _, bottom),) = edges(browser, "#cursor")
    assert 0 <= top < bottom <= 900
    press(browser, Keys.HOME)
    assert residue(browser) == "A1"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("q86", ""),
        ("101", "No residue 101: the numbers run from 1 to 100."),
        ("A86", "No residue A86: it is Q86."),
    ],
)
def test_go_to(browser, visit, typed, message):
    visit(PROTEINS)
    find(browser, "#go").send_keys(typed + "\n")
    assert find(browser, "#not-found").text == message
    assert find(browser, "#tooltip").text.startswith("Q86") == (not message)


def test_the_tooltip_scrolls_with_its_residue(browser, visit):
    visit([LONG])
    find(browser, "#go").send_keys("500\n")
    before = edges(browser, "#cursor, #tooltip")
    browser.execute_script("scrollBy(0, 150)")
    after = edges(browser, "#cursor, #tooltip")
    assert [old[1] - new[1] for old, new in zip(before, after, strict=True)] == [150, 150]


def assert_nothing_is_cut(browser, width):
    boxes = edges(browser, "td, th, #chain text, #legend text, input, select, #tooltip")
    assert min(box[0] for box in boxes) >= 0
    assert max(box[2] for box in boxes) <= width
    assert browser.execute_script("""
        const hasRoom = (node) => node.scrollWidth <= node.clientWidth;
        const isInside = (text) => {
            const [own, row] = [text, text.ownerSVGElement].map((node) => node.getBoundingClientRect());
            return own.left >= row.left && own.right <= row.right;
        };
        return [...document.querySelectorAll("html, .scroller, #chain, td[data-title]")].every(hasRoom)
            && [...document.querySelectorAll("svg text")].every(isInside)""")
    assert "".join(texts(browser, ".letters")) == LONG.sequence


def test_rows_wrap_to_a_phones_width(browser, visit):
    visit([LONG, STRUCTURE])
    emulate(browser, 390)
    until(browser, lambda: len(texts(browser, ".letters")[0]) == 20)
    find(browser, "#go").send_keys("990\n")
    assert_nothing_is_cut(browser, 390)


def test_printing_cuts_nothing_and_is_light(browser, visit):
    visit([LONG, *[STRUCTURE] * 40])
    emulate(browser, 680, "print", "dark")  # A4 within its margins
    browser.execute_script("dispatchEvent(new Event('beforeprint'))")
    assert_nothing_is_cut(browser, 680)
    assert edges(browser, "#summary tr")[-1][3] <= edges(browser, "#scroller")[0][3]
    assert (
        style(browser, "#summary tbody tr", "breakInside")
        == style(browser, "#chain svg", "breakInside")
        == "avoid"
    )
    assert style(browser, "body", "backgroundColor") == "rgb(255, 255, 255)"


def test_a_long_id_ends_in_an_ellipsis(browser, visit):
    visit([LONG])
    button = find(browser, "#summary td button")
    assert button.get_property("scrollWidth") > button.get_property("clientWidth") > 80
    assert edges(browser, "#summary td button")[0][2] <= edges(browser, "#summary td.text")[0][2]
    assert style(browser, "#summary td button", "textOverflow") == "ellipsis"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_follow_the_preference(browser, visit, scheme):
    emulate(browser, scheme=scheme)
    visit([STRUCTURE])
    parts = [("body", "backgroundColor"), (".ground", "fill"), ("body", "color"), (".letters", "fill")]
    is_bright = [int(re.search(r"\d+", style(browser, *part))[0]) > 128 for part in parts]
    assert is_bright == [scheme == "light"] * 2 + [scheme == "dark"] * 2


def test_the_page_names_the_model_and_skipped_records_and_explains_confidence(browser, visit):
    skipped = []

    def predictions():
        yield STRUCTURE
        skipped.append(Skipped(MARKUP, "in.fa", 7, "no residues"))

    visit(predictions(), skipped=skipped, count_skipped=lambda: 3)
    assert find(browser, "#totals").text.startswith("1 protein, 40 residues. Model fast@2, segmenter ")
    lines = ["3 records skipped", f"in.fa, line 7: skipped {MARKUP}: no residues", "and 2 more"]
    assert find(browser, "#skipped").text.splitlines() == lines
    assert "Confidence is a digit from 0 to 9" in find(browser, "#meaning").text
    assert "RSA is relative solvent accessibility" in find(browser, "#meaning").text
