"""What the report shows, in headless Chromium."""

import re
import shutil
import subprocess
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread

from segmenter.io import Skipped, write_predictions
from segmenter.records import Output, Prediction
from segmenter.targets import get_target
from tests.handmade import predicted, protein
from tests.plot.browsing import (
    FORMULA,
    MARKUP,
    PROTEINS,
    STRUCTURE,
    assert_as_the_writers_have_it,
    column,
    edges,
    emulate,
    find,
    load,
    mouse,
    residue,
    style,
    table,
    texts,
    until,
)
from tests.plot.samples import (
    ODD,
    TOY,
    WARMTH,
    chain_of,
    four_targets,
    observed,
    with_calls,
    with_templates,
    with_topology,
)

Keys = pytest.importorskip("selenium.webdriver").Keys
pytestmark = pytest.mark.slow


def named(browser, attribute):
    """The lanes or the tracks of the first row."""
    nodes = browser.find_elements("css selector", f"#chain svg:first-child [{attribute}]")
    return [node.get_dom_attribute(attribute) for node in nodes]


def first_row(browser):
    headings = texts(browser, "#summary th:not([hidden])")
    return dict(zip(headings, texts(browser, "#summary tbody tr:first-child td"), strict=True))


def details(browser):
    return dict(zip(texts(browser, "#calls dt"), texts(browser, "#calls dd"), strict=True))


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
    mouse(browser, "mouseMoved", x, y, clicks=0)
    lines = ["Q86", "Secondary structure: strand, confidence 5", "0.15 helix", "0.70 strand", "0.15 coil"]
    assert find(browser, "#tooltip").text.splitlines() == lines


def test_choosing_an_eight_state_protein_and_stepping_by_keyboard(browser, visit):
    visit(PROTEINS)
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    assert texts(browser, "#name, .letters") == ["p9", "ARNDCQEGH"]
    find(browser, "#chain").send_keys(Keys.ARROW_RIGHT * 3)
    lines = find(browser, "#tooltip").text.splitlines()
    assert (*lines[:2], len(lines)) == ("D4", "Eight states: turn, confidence 6", 10)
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
    browser.execute_script("location.hash = 'protein=p120'")
    until(browser, lambda: texts(browser, "#name") == ["p120"])
    assert texts(browser, "[aria-current=true] button") == ["p120"]


def test_every_target_is_drawn_and_disorder_masks_the_others(browser, visit):
    visit([STRUCTURE])
    assert named(browser, "data-lane") == ["Secondary structure", "Eight states"]
    tracks = ["Helix probability", "Strand probability", "RSA", "Disorder probability"]
    assert named(browser, "data-track") == tracks
    figures = first_row(browser)
    assert (figures["Disordered %"], figures["Mean RSA"]) == ("12.5", f"{STRUCTURE.rsa.mean():.2f}")
    ((left, top, right, _),) = edges(browser, "#chain .shading")
    masks = edges(browser, "#chain .mask rect")
    assert [(mask[0], mask[2], mask[3] < top) for mask in masks] == [(left, right, True)] * 3
    assert "disordered, so structure means little" in texts(browser, "#legend text")


def test_helix_and_strand_both_rise_from_the_foot_of_their_tracks(browser, visit):
    visit([predicted("H" * 20, top=0.6)])
    for name, probability in (("Helix", 0.6), ("Strand", 0.2)):
        ground, bars = edges(browser, f"[data-track^={name}] :is(.ground, path)")
        assert bars[3] == pytest.approx(ground[3], abs=0.1)
        assert (bars[3] - bars[1]) / (ground[3] - ground[1]) == pytest.approx(probability, abs=0.01)


def test_a_target_needs_only_its_description(browser, visit):
    visit([chain_of({TOY: "HHEE", WARMTH: "wwcc"}), chain_of({get_target("disorder"): "DDDO"}, "d")])
    assert texts(browser, "#legend text") == ["hydrophobic", "else"]
    find(browser, "#go").send_keys("1\n")
    lines = find(browser, "#tooltip").text.splitlines()
    assert {"Toy: hydrophobic, confidence 3", "Warmth 18.00"} <= set(lines)
    find(browser, "#summary tbody tr:nth-child(2) button").click()
    assert texts(browser, "#legend text") == ["disordered", "ordered"]


def test_a_users_own_names_and_letters_stay_text(browser, visit, save):
    prediction = chain_of({ODD: "".join(ODD.classes) * 2})
    visit([prediction])
    assert named(browser, "data-lane") == [ODD.title]
    assert {"</script><img src=x>", "$x^$", "<i>Own</i> ="} <= set(texts(browser, "#legend text"))
    assert len(edges(browser, "[data-lane] rect")) == len(prediction)
    find(browser, "#go").send_keys("1\n")
    assert "<i>Own</i>: </script><img src=x>, confidence" in find(browser, "#tooltip").text
    assert texts(browser, "img, [src], i:not(:empty)") == []
    assert_as_the_writers_have_it(save("#save-table", "*.tsv").read_text(), prediction, "tsv")
    assert_as_the_writers_have_it(
        save("#save-segments", "*.segments.tsv").read_text(), prediction, "segments"
    )


def test_membrane_and_secreted_proteins_are_found_by_type(browser, visit):
    kinds = {
        "plain": "I" * 40,
        "lysozyme": "S" * 15 + "O" * 25,
        "receptor": "S" * 12 + "OOO" + "M" * 20 + "I" * 5,
        "porin": "S" * 12 + "II" + "B" * 8 + "OOO" + "B" * 8 + "I" * 7,
    }
    visit(with_topology(states, name=name) for name, states in kinds.items())
    assert column(browser, 5) == ["soluble (GLOB)", "secreted (SP)", "membrane (SP+TM)", "barrel (BETA)"]
    find(browser, "#topic option[value^=Signals]").click()
    assert column(browser, 6) == ["0", "0", "1", "2"]
    assert named(browser, "data-lane") == ["Secondary structure"]
    find(browser, "#group option[value^=Secreted]").click()
    assert column(browser, 2) == ["lysozyme"]
    find(browser, "#group option[value='Membrane proteins']").click()
    load(browser, browser.refresh)
    assert column(browser, 2) == ["receptor", "porin"]
    assert named(browser, "data-lane") == ["Secondary structure", "Membrane topology"]
    assert details(browser)["Membrane segments"] == "16..35"


def test_angles_are_drawn_and_read_in_degrees(browser, visit, save):
    angles = get_target("angles")
    prediction = chain_of({get_target("ss3"): "HHHC", angles: angles.classes[0] * 4})
    visit([prediction], first_number=19)
    assert named(browser, "data-track")[-2:] == ["Phi", "Psi"]
    find(browser, "#go").send_keys("20\n")
    lines = find(browser, "#tooltip").text.splitlines()
    assert (lines[0], lines[-1]) == ("R20, position 2", f"Psi {prediction.psi[1]:.0f}°")
    ground, dots = edges(browser, "[data-track=Psi] > *")
    height = (ground[3] - (dots[1] + dots[3]) / 2) / (ground[3] - ground[1])
    assert 360 * height - 180 == pytest.approx(prediction.psi[1], abs=1)


def test_a_structure_keeps_its_numbers_and_shows_what_was_observed(browser, visit):
    visit([STRUCTURE], observed=[observed(STRUCTURE, "C" * 20 + "H" * 10 + "X" * 10)])
    assert texts(browser, "#facts") == ["chain +L, 40 residues, 67% as observed"]
    assert sorted(map(int, texts(browser, "#chain .number"))) == [-2, 0, 10, 15, 101, 110]
    assert len(edges(browser, "#chain .jump")) == 1
    assert edges(browser, "[data-lane=Observed]")[0][3] < edges(browser, "[data-lane^=Secondary]")[0][1]
    find(browser, "#go").send_keys("15b\n")
    lines = find(browser, "#tooltip").text.splitlines()
    assert lines[:3] == ["V15B, position 20", "Secondary structure: helix, confidence 5", "observed: coil"]
    assert f"RSA {STRUCTURE.rsa[19]:.2f}, observed 0.30" in lines


def test_segments_are_listed_with_their_ends_and_lead_to_their_residues(browser, visit):
    visit([STRUCTURE])
    assert texts(browser, "#segments td") == [
        *("coil", "-2", "7", "10", "0.7000"),
        *("helix", "8", "105", "20", "0.7000"),
        *("strand (partly disordered)", "106", "115", "10", "0.7000"),
    ]
    find(browser, "#segments tbody tr:nth-child(2) button").click()
    assert residue(browser) == "L8, position 11"


def test_segment_probabilities_are_exactly_the_commands(browser, visit, save):
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], 300)
    target = get_target("ss3")
    prediction = Prediction.of(protein(300), [Output(target, target.decode(chances.argmax(axis=1)), chances)])
    stream = BytesIO()
    write_predictions([prediction], stream, "segments")
    expected = table(stream.getvalue().decode())
    visit([prediction])
    assert texts(browser, "#segments td:last-child") == [row[6] for row in expected[1:]]
    assert table(save("#save-segments", "*.segments.tsv").read_text()) == expected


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
    assert {MARKUP, "RSA"} <= set(words)
    assert "".join(word for word in words if len(word) == 1 and word.isalpha()) == prediction.sequence
    assert any(word.startswith("Model fast@2") for word in words)
    assert {node.tag.partition("}")[2] for node in picture.iter()} == {"svg", "g", "rect", "path", "text"}


@pytest.mark.skipif(not shutil.which("rsvg-convert"), reason="needs rsvg-convert")
def test_outside_a_browser_a_saved_pictures_letters_lie_over_their_residues(browser, visit, save):
    # Only the helix has wide letters, so their ink shows where they were put.
    sequence = "." * 40 + "M" * 10 + "." * 10
    visit([chain_of({TOY: "E" * 40 + "H" * 10 + "E" * 10}, sequence=sequence)])
    path = save("#save-picture", "*.svg")
    drawn = subprocess.run(["rsvg-convert", path], capture_output=True, check=True).stdout
    image = imread(BytesIO(drawn))[..., :3]
    is_red = np.abs(image - (0xAA / 255, 0, 0)).max(axis=-1) < 0.01
    top = np.flatnonzero(is_red.any(axis=1))[0]
    strip = np.flatnonzero(is_red[top])
    letters = np.flatnonzero((image[top - 17 : top - 13] < 0.5).all(axis=-1).any(axis=0))
    assert (letters[0], letters[-1]) == pytest.approx((strip[0], strip[-1]), abs=4)
    # LibreOffice too reads only one number here.
    assert all(" " not in node.get("x") for node in ElementTree.parse(path).iterfind(".//{*}text"))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_colours_follow_the_preference(browser, visit, scheme):
    emulate(browser, scheme=scheme)
    visit([STRUCTURE])
    parts = [("body", "backgroundColor"), (".ground", "fill"), ("body", "color"), (".letters", "fill")]
    is_bright = [int(re.search(r"\d+", style(browser, *part))[0]) > 128 for part in parts]
    assert is_bright == [scheme == "light"] * 2 + [scheme == "dark"] * 2


def test_the_disorder_track_stands_out_on_a_dark_page(browser, visit):
    emulate(browser, scheme="dark")
    visit([four_targets("C" * 40, disorder="D" * 40, top=0.6)])
    ((left, top, _, foot),) = edges(browser, "[data-track^=Disorder] .ground")
    image = imread(BytesIO(browser.get_screenshot_as_png()))[..., :3]
    behind, bar = (
        image[round(y), round(left) + 50] ** 2.2 @ (0.2126, 0.7152, 0.0722) for y in (top + 3, foot - 3)
    )
    assert (bar + 0.05) / (behind + 0.05) >= 3  # what WCAG asks of a graphic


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


@pytest.mark.skipif(not shutil.which("rsvg-convert"), reason="needs rsvg-convert")
def test_a_long_title_is_whole_in_a_saved_picture(browser, visit, save):
    prediction = four_targets(
        "H" * 60, name="NODE_1_" + "W" * 90, description="Tumor antigen OS=Homo sapiens " * 9
    )
    visit([prediction])
    path = save("#save-picture", "*.svg")
    words = "".join(node.text for node in ElementTree.parse(path).iterfind(".//{*}text"))
    assert (prediction.id + prediction.description).replace(" ", "") in words.replace(" ", "")
    drawn = subprocess.run(["rsvg-convert", path], capture_output=True, check=True).stdout
    assert (imread(BytesIO(drawn))[:, -8:, :3] == 1).all()


def test_the_page_says_which_template_is_where_and_keeps_its_name_as_text(browser, visit, save):
    plain = four_targets("C" * 10 + "H" * 40 + "C" * 20)
    prediction = with_templates(plain, (MARKUP, 11, 50, 0.996), (FORMULA, 61, 63, 0.35))
    visit([prediction, with_templates(four_targets("HHH", name="orphan"))])
    row = first_row(browser)
    assert (row["Template"], row["Identity %"], row["Coverage %"]) == (MARKUP, "99.6", "61.4")
    lines = [f"{MARKUP}, 99% identical, at 11..50", f"{FORMULA}, 35% identical, at 61..63"]
    assert details(browser)["Templates"].splitlines() == lines
    bar, helix = edges(browser, "#chain .template")[0], edges(browser, "[data-lane^=Secondary] path")[1:3]
    assert (bar[0], bar[2]) == pytest.approx((helix[0][0], max(side[2] for side in helix)), abs=0.1)
    assert texts(browser, "[data-lane=Template] text, img") == [f"{MARKUP} 99%"]
    overview, covered = edges(browser, "#summary tbody tr:first-child :is(svg, .covered)")
    assert (covered[0] - overview[0]) / (overview[2] - overview[0]) == pytest.approx(10 / 70, abs=0.01)
    find(browser, "#go").send_keys("62\n")
    assert f"Template {FORMULA}, 35% identical" in find(browser, "#tooltip").text
    assert_as_the_writers_have_it(save("#save-table", "*.tsv").read_text(), prediction, "tsv")
    find(browser, "#group option[value^=Without]").click()
    assert (column(browser, 2), details(browser)["Templates"]) == (["orphan"], "none")


def test_every_call_is_in_a_table_that_fits_a_laptop_and_in_the_proteins_view(browser, visit, save):
    letters = {"ss3": "C" * 90, "ss8": "C" * 90, "burial": "B" * 90}
    letters |= {"disorder": "O" * 20 + "DDD" + "O" * 47 + "D" * 20, "topology": "S" * 20 + "O" * 70}
    plain = chain_of(
        {get_target(name): states for name, states in letters.items()},
        description="type:3prime_partial",
        numbers=tuple(map(str, range(1, 91))),
    )
    calls = {"type_probability": 0.91, "signal_probability": 0.95, "cleavage_probability": 0.5}
    prediction = with_templates(
        with_calls(plain, signal_kind="lipoprotein", **calls), ("1EQ7_A", 31, 60, 1.0)
    )
    visit([prediction])
    assert details(browser) == {
        "Partial": "without the C terminus",
        "Type": "lipoprotein (SP), probability 0.91",
        "Signal peptide": "lipoprotein, 1..20, probability 0.95\ncleaved after 20, probability 0.50",
        "Disordered regions": "71..90",
        "Folded regions": "24..70",
        "Templates": "1EQ7_A, 100% identical, at 31..60",
    }
    assert "Secreted proteins" not in texts(browser, "#group option")
    assert texts(browser, ".wrapped") == []
    find(browser, "#topic option[value^=Signals]").click()
    load(browser, browser.refresh)
    cells = ["lipoprotein (SP)", "0.91", "lipoprotein", "0.95", "0.50", "0", "24..70", "C"]
    assert (list(first_row(browser).values())[4:-1], texts(browser, ".wrapped")) == (cells, [])
    assert_as_the_writers_have_it(save("#save-table", "*.tsv").read_text(), prediction, "tsv")
