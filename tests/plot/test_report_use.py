"""The report keeps its reader's place: through history, on a phone, by keyboard and while it loads."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import pytest

from segmenter.plot import write_report
from tests.handmade import predicted
from tests.plot.browsing import (
    FORMULA,
    LONG,
    PROTEINS,
    STRUCTURE,
    address,
    column,
    edges,
    emulate,
    find,
    load,
    mouse,
    press,
    residue,
    settle,
    style,
    texts,
    until,
)
from tests.plot.samples import four_targets, with_topology

Keys = pytest.importorskip("selenium.webdriver").Keys
pytestmark = pytest.mark.slow

THREE = [
    predicted("H" * 30, "ribE", description="riboflavin synthase"),
    predicted("E" * 10, "poly", description="dengue polyprotein"),
    predicted("C" * 20, "ribF", description="riboflavin kinase"),
]
MANY = [predicted("H" * length, f"p{length}") for length in range(1, 251)]


def typed(browser):
    return find(browser, "#filter").get_property("value")


def drawn(browser):
    return texts(browser, "#name")[0]


def go_back(browser):
    browser.execute_async_script(
        "addEventListener('popstate', () => arguments[0](), {once: true}); history.back()"
    )


def page_of(predictions):
    stream = BytesIO()
    write_report(predictions, stream)
    return stream.getvalue()


@pytest.mark.parametrize(
    "erase", [Keys.BACKSPACE * 10, Keys.CONTROL + "a" + Keys.NULL], ids=["deleted", "replaced"]
)
def test_back_returns_to_the_search_before(browser, visit, erase):
    visit(THREE)
    find(browser, "#filter").send_keys("riboflavin", erase, "dengue")
    assert column(browser, 2) == ["poly"]
    go_back(browser)
    assert (typed(browser), column(browser, 2), drawn(browser)) == ("riboflavin", ["ribE", "ribF"], "ribE")
    go_back(browser)
    assert (typed(browser), len(column(browser, 2))) == ("", 3)


def test_the_address_has_the_sort_and_back_undoes_it(browser, visit):
    visit(THREE)
    find(browser, "th:nth-child(4)").click()
    find(browser, "th:nth-child(4)").click()
    find(browser, "#summary tbody tr:nth-child(2)").click()
    assert address(browser) == {"protein": "ribF", "sort": "Length", "order": "descending"}
    load(browser, browser.refresh)
    for order in (["ribE", "ribF", "poly"], ["poly", "ribF", "ribE"], ["ribE", "poly", "ribF"]):
        go_back(browser)
        assert (column(browser, 2), drawn(browser)) == (order, order[0])


def test_the_address_has_the_page_of_the_table(browser, visit):
    visit(MANY)
    find(browser, "#next").click()
    load(browser, browser.refresh)
    assert (column(browser, 2)[0], drawn(browser)) == ("p101", "p1")


@pytest.mark.parametrize("typo", ["x", " synth"], ids=["lists nothing", "lists another"])
def test_a_typo_in_the_filter_does_not_lose_the_chosen_protein(browser, visit, typo):
    visit(THREE, "#protein=ribF")
    find(browser, "#filter").send_keys("ribo", typo)
    assert find(browser, "#name").text == ("" if typo == "x" else "ribE")
    press(browser, Keys.BACKSPACE * len(typo))
    assert drawn(browser) == address(browser)["protein"] == "ribF"


def touch(browser, *points):
    """One point is a tap, and more are a swipe."""
    for index, (x, y) in enumerate(points):
        event = {"type": "touchMove" if index else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        browser.execute_cdp_cmd("Input.dispatchTouchEvent", event)
    browser.execute_cdp_cmd("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    settle(browser)


def test_on_a_phone_a_residues_values_are_on_screen_and_only_a_tap_picks_another(browser, visit):
    emulate(browser, 390, height=660)
    visit([LONG])
    find(browser, "#go").send_keys("510\n")
    cursor, values = edges(browser, "#cursor, #tooltip")
    assert 0 <= cursor[1] < values[1] < values[3] <= 660
    assert 0 <= values[0] < values[2] <= 390
    touch(browser, (cursor[0] - 18, cursor[1] + 8))
    until(browser, lambda: residue(browser)[1:] == "508")
    before = browser.execute_script("return scrollY")
    touch(browser, *((150, y) for y in range(120, 20, -20)))
    until(browser, lambda: browser.execute_script("return scrollY") > before)
    assert texts(browser, "#tooltip > b")[0][1:] == "508"


def first_in_view(browser):
    return browser.execute_script(
        """const rows = [...document.querySelectorAll("#chain svg")];
        return +rows.find((row) => row.getBoundingClientRect().top >= -1).dataset.start"""
    )


def resize(browser, width):
    emulate(browser, width)
    until(browser, lambda: len(texts(browser, ".letters")[0]) == {390: 20, 1200: 80}[width])
    settle(browser)


def test_resizing_keeps_the_place_in_a_long_chain(browser, visit):
    visit([LONG])
    browser.execute_script(
        """document.querySelector("[data-start='560']").scrollIntoView(); scrollBy(0, -20)"""
    )
    settle(browser)
    for width in (390, 1200):
        resize(browser, width)
        assert first_in_view(browser) == 560


def test_resizing_keeps_the_residue_that_was_gone_to(browser, visit):
    visit([LONG])
    find(browser, "#go").send_keys("777\n")
    for width in (390, 1200):
        resize(browser, width)
        assert residue(browser)[1:] == "777"
        assert 0 <= edges(browser, "#cursor")[0][1] < 880


def test_selecting_text_in_the_segments_does_not_scroll(browser, visit):
    visit([LONG])
    browser.execute_script("document.getElementById('segments-heading').scrollIntoView()")
    before = browser.execute_script("return scrollY")
    start, end = edges(browser, "#segments tbody tr:nth-child(2) td")[1:3]
    mouse(browser, "mousePressed", start[0] + 2, start[1] + 12)
    for kind in ("mouseMoved", "mouseReleased"):
        mouse(browser, kind, end[2] - 2, end[1] + 12)
    assert browser.execute_script("return [String(getSelection()).split(/\\s+/), scrollY]") == [
        ["6", "8"],
        before,
    ]


def test_one_tab_leads_from_a_chosen_row_to_its_residues(browser, visit):
    visit(MANY)
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    press(browser, Keys.ARROW_DOWN, Keys.ENTER, Keys.TAB)
    assert (drawn(browser), browser.switch_to.active_element.get_dom_attribute("id")) == ("p3", "go")


@pytest.mark.parametrize("table", ["#summary", "#segments"])
def test_the_focus_never_hides_under_a_tables_heading(browser, visit, table):
    visit([LONG, *MANY[:60]])
    find(browser, f"{table} td button").send_keys(Keys.END)
    for keys in (Keys.PAGE_UP * 3, Keys.ARROW_UP, Keys.ARROW_UP * 4, Keys.PAGE_UP):
        press(browser, keys)
        heading, focus = edges(browser, f"{table} thead, {table} :focus")
        assert focus[1] >= heading[3]


@pytest.fixture
def slow_server():
    """The address of a page whose second half waits for an event, and that event."""
    page, may_finish = page_of(MANY), threading.Event()
    half = page.index(b'"id":"p120"')

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page[:half])
            may_finish.wait()
            self.wfile.write(page[half:])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", may_finish
        may_finish.set()
        server.shutdown()


def test_a_page_can_be_used_while_it_loads_and_keeps_what_was_typed(browser, visit, slow_server):
    url, may_finish = slow_server
    browser.get(url)
    until(browser, lambda: texts(browser, "#range") == ["1 to 100 of 119"])
    assert (drawn(browser), texts(browser, "#loading")) == ("p1", ["Loading more proteins…"])
    find(browser, "#filter").send_keys("p24")
    find(browser, "#go").send_keys("17")
    may_finish.set()
    until(browser, lambda: texts(browser, "#loading") == [""])
    assert (typed(browser), len(column(browser, 2)), drawn(browser)) == ("p24", 11, "p24")
    assert browser.switch_to.active_element.get_property("value") == "17"


def test_a_link_waits_for_its_protein_to_load(browser, visit, slow_server):
    url, may_finish = slow_server
    browser.get(f"{url}#protein=p222")
    until(browser, lambda: texts(browser, "#range") == ["1 to 100 of 119"])
    assert texts(browser, "#missing, #name") == ["", ""]
    may_finish.set()
    until(browser, lambda: texts(browser, "[aria-current=true] button, #name") == ["p222"] * 2)


@pytest.mark.parametrize(
    ("cut_at", "listed"),
    [(b'"id":"poly"', 1), (b'"facts":"20 residues', 2), (b'"skippedCount":', 3), (b"function drawRow", 0)],
)
def test_a_cut_file_says_so_and_shows_its_whole_proteins(browser, visit, tmp_path, cut_at, listed):
    page, path = page_of(THREE), tmp_path / "cut.html"
    path.write_bytes(page[: page.index(cut_at)])
    load(browser, lambda: browser.get(path.as_uri()))
    assert "file is incomplete" in find(browser, "#loading").text
    assert column(browser, 2) == ["ribE", "poly", "ribF"][:listed]


def test_the_address_names_the_protein_and_filter_and_back_applies_them(browser, visit):
    visit([*PROTEINS, STRUCTURE])
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    assert address(browser) == {"protein": "p9"}
    find(browser, "#filter").send_keys("&filter=#")
    assert address(browser) == {"filter": "&filter=#"}
    load(browser, browser.refresh)
    assert column(browser, 2) == texts(browser, "#name") == [FORMULA]
    searched = browser.current_url
    browser.back()
    until(browser, lambda: texts(browser, "#name") == ["p9"])
    assert (find(browser, "#filter").get_property("value"), len(column(browser, 2))) == ("", 4)
    browser.get(searched)
    until(browser, lambda: texts(browser, "#name") == [FORMULA])
    load(browser, lambda: browser.get("about:blank"))
    browser.back()
    until(browser, lambda: texts(browser, "#name") == [FORMULA])
    assert (find(browser, "#filter").get_property("value"), column(browser, 2)) == ("&filter=#", [FORMULA])


def test_an_address_tells_namesakes_apart_and_says_when_it_names_nothing(browser, visit):
    visit([predicted("HHH"), predicted("EEEE")], "#protein=%3Cimg+src%3Dx%3E")
    assert texts(browser, "#missing, img") == ["No listed protein has the id <img src=x>."]
    assert not find(browser, "#detail").is_displayed()
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    load(browser, browser.refresh)
    assert texts(browser, "#missing, #facts") == ["", "4 residues"]


def test_words_match_in_any_order_and_the_first_match_is_drawn(browser, visit):
    visit(PROTEINS, "#protein=p9")
    find(browser, "#filter").send_keys("yeast  P10")
    assert column(browser, 2) == texts(browser, "#name") == ["p10"]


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
    find(browser, "#to-segments").send_keys(Keys.TAB)
    assert residue(browser)[1:] == "999"
    ((_, top, _, bottom),) = edges(browser, "#cursor")
    assert 0 <= top < bottom <= 900
    press(browser, Keys.HOME)
    assert residue(browser) == "A1"


def test_go_to(browser, visit):
    visit(PROTEINS)
    messages = {
        "101": "No residue 101: the numbers run from 1 to 100.",
        "A86": "No residue A86: it is Q86.",
        "q86": "",
    }
    for typed, message in messages.items():
        find(browser, "#go").send_keys(Keys.BACKSPACE * 3, typed + "\n")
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
    assert edges(browser, "#summary td button")[0][2] <= edges(browser, "#summary td.name")[0][2]
    assert style(browser, "#summary td button", "textOverflow") == "ellipsis"


def scrolled(browser, selector):
    return find(browser, selector).get_property("scrollTop")


@pytest.mark.parametrize("picked", ["", "#protein=p10"], ids=["none chosen", "one chosen before the sort"])
def test_after_a_sort_a_filter_shows_the_top_of_the_ranking(browser, visit, picked):
    visit(MANY, picked)
    for _ in range(2):
        find(browser, "th:nth-child(4)").click()
    if not picked:
        load(browser, browser.refresh)  # the address must not make a choice of what was only drawn
    find(browser, "#filter").send_keys("1")
    assert (column(browser, 2)[0], scrolled(browser, "#scroller")) == ("p241", 0)
    assert drawn(browser) == ("p10" if picked else "p241")


def test_a_search_with_no_match_draws_no_protein(browser, visit):
    visit(THREE, "#protein=ribF")
    find(browser, "#filter").send_keys("zz")
    for _ in range(2):
        assert not find(browser, "#detail").is_displayed()
        assert (texts(browser, "#missing"), address(browser)) == (["No protein matches."], {"filter": "zz"})
        load(browser, browser.refresh)


def test_a_search_reads_only_ids_and_descriptions(browser, visit):
    visit(
        [with_topology("I" * 9, name="kinase"), with_topology("I" * 9, name="hba", description="Hemoglobin")]
    )
    find(browser, "#filter").send_keys("glob")
    assert column(browser, 2) == ["hba"]


def test_a_new_list_of_segments_starts_at_its_top(browser, visit):
    visit([LONG, four_targets("EEECC" * 100)])
    for choice in ("#target option[value=ss8]", "#summary tbody tr:nth-child(2) button"):
        browser.execute_script("document.getElementById('segments-scroller').scrollTop = 900")
        assert scrolled(browser, "#segments-scroller") == 900
        find(browser, choice).click()
        assert scrolled(browser, "#segments-scroller") == 0


def test_on_a_phone_a_link_leads_to_the_segments_and_the_address_holds_them(browser, visit):
    emulate(browser, 390, height=660)
    visit([*THREE, LONG], "#filter=word")
    name, link = edges(browser, "#name, #to-segments")
    assert name[3] < link[1] < edges(browser, "#chain")[0][1]
    find(browser, "#to-segments").click()
    find(browser, "#target option[value=burial]").click()
    shared = browser.current_url
    load(browser, lambda: browser.get("about:blank"))
    load(browser, lambda: browser.get(shared))
    assert 0 <= edges(browser, "#segments-heading")[0][1] < 330
    assert (drawn(browser), texts(browser, "#segments td")[0]) == (LONG.id, "buried")
    find(browser, "#to-table").click()
    assert 0 <= edges(browser, "#filter")[0][1] < 660


def test_on_a_phone_the_sort_headings_are_large_enough_to_tap(browser, visit):
    emulate(browser, 390, height=660)
    visit(THREE)
    buttons = edges(browser, "#summary th button")
    assert all(min(right - left, foot - top) >= 44 for left, top, right, foot in buttons)
    touch(browser, (buttons[3][0] + 3, buttons[3][1] + 3))
    until(browser, lambda: column(browser, 4) == ["10", "20", "30"])
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    assert (drawn(browser), edges(browser, "#name")[0][3] < 660) == ("ribF", True)
