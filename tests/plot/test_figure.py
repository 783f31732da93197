import re
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread

from segmenter import plot
from segmenter.errors import InputError
from segmenter.plot import layout
from segmenter.plot.chains import draw_rows, rows_of
from segmenter.plot.diagnostics import draw_diagnostics
from segmenter.plot.lanes import numbering, symbol
from segmenter.plot.styles import TEMPLATE_SHADES, figure_targets, report_targets
from segmenter.plot.subject import Excerpt, subjects
from segmenter.plot.theme import ANGLE, GROUND, HATCH, SHADING_STRENGTH, TRACK_STRENGTH, VALUE, tint
from segmenter.targets import get_target
from segmenter.targets.secondary import STATE_COLOURS
from tests.handmade import EIGHT, predicted
from tests.plot.samples import (
    NUMBERS,
    ODD,
    TOY,
    WARMTH,
    chain_of,
    four_targets,
    marks,
    observed,
    texts,
    with_calls,
    with_templates,
    with_topology,
)

SHADING = tint(get_target("disorder").state("D").colour, SHADING_STRENGTH)


def written(predictions, format, **options):
    stream = BytesIO()
    plot.write_figure(predictions, stream, format, **options)
    return stream.getvalue()


def pages(predictions, seen=(), *, paged):
    return layout.pages(rows_of(subjects(predictions, seen, Excerpt()), None, paged=paged), paged=paged)


def places(figure):
    return {text.get_text(): text.get_position()[0] for text in figure.axes[0].texts}


def svg_texts(prediction):
    return [node.text for node in ElementTree.fromstring(written(prediction, "svg")).iterfind(".//{*}text")]


def pixels_of(state, image, strengths=(1, TRACK_STRENGTH)):
    colours = (tint(STATE_COLOURS[state], strength) for strength in strengths)
    return np.any([np.abs(image[..., :3] - colour).max(axis=-1) < 0.005 for colour in colours], axis=0)


@pytest.mark.slow
def test_symbols_and_tracks_lie_over_their_residues():
    image = imread(BytesIO(written(predicted("H" * 20 + "E" * 40, top=1.0), "png")))
    above_legend = image[: int(0.6 * len(image))]
    helix, strand = (np.flatnonzero(pixels_of(state, above_legend).any(axis=0)) for state in "HE")
    assert 0 < strand[0] - helix[-1] <= 2
    assert len(strand) / len(helix) == pytest.approx(2, abs=0.01)


def test_helix_and_strand_both_rise_from_the_foot_of_their_tracks():
    figure = plot.draw(predicted("H" * 60, top=0.6))
    for ground, state, probability in zip(marks(figure, GROUND), "HE", (0.6, 0.2), strict=True):
        (bars,) = marks(figure, tint(STATE_COLOURS[state], TRACK_STRENGTH))
        assert bars.y1 == ground.y1
        assert bars.height / ground.height == pytest.approx(probability, abs=0.01)


@pytest.mark.slow
def test_eight_states_all_get_a_legend_entry_and_a_colour():
    prediction = predicted("HHHGGGIIIEEBTTSC", classes=EIGHT)
    image = imread(BytesIO(written(prediction, "png")))
    assert all(pixels_of(state, image[: len(image) // 2], [1]).any() for state in EIGHT)
    assert {"3-10 helix", "pi helix", "bridge", "turn", "bend"} <= set(svg_texts(prediction))


@pytest.mark.parametrize("state", EIGHT)
def test_a_symbol_fills_exactly_its_segment(state):
    kind = get_target("ss8").state(state)
    for length in (1, 2, 3, 25):
        for fine in (True, False):
            x = np.concatenate([shape.outline[:, 0] for shape in symbol(kind, 7, 7 + length, fine=fine)])
            assert (x.min(), x.max()) == pytest.approx((7, 7 + length))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("name", "shown"),
    [(r"$\bad{$", r"$\bad{$"), ("<b>&amp;", "<b>&amp;"), ("a\0b", "a\ufffdb"), ("\u86cb", r"\u86cb")],
)
def test_an_id_stays_text(name, shown):
    assert shown in svg_texts(predicted("C", name))


def test_a_long_header_is_cut_to_fit():
    figure = plot.draw(predicted("HHHC", "W" * 5000, description="long " * 1000))
    figure.draw_without_rendering()
    assert all(text.get_window_extent().x1 < figure.bbox.x1 for text in figure.axes[0].texts)


@pytest.mark.slow
@pytest.mark.parametrize("format", ["svg", "png", "pdf"])
def test_same_bytes_each_time_whatever_the_users_settings(format):
    prediction = predicted("CHHHHEEC")
    first = written(prediction, format)
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black", "savefig.bbox": "tight"}):
        assert written(prediction, format) == first


@pytest.mark.parametrize("length", [1, 60, 61, 481, 2000, 3001, 35_000])
def test_rows_cover_the_chain_once(length):
    chain = [four_targets("H" * length)]
    paged = list(pages(chain, paged=True))
    for wrapped in (
        next(pages(chain, paged=False)),
        [row for page in paged for row in page],
    ):
        assert [at for row in wrapped for at in range(row.start, row.end)] == list(range(length))
    assert max(map(layout.height_of, paged)) < 10


def test_too_many_chains_for_an_image_are_refused_without_reading_the_rest():
    chains = (predicted("HHH") for _ in range(1000))
    with pytest.raises(InputError, match="write a PDF or an HTML page"):
        plot.draw(chains)
    assert len(list(chains)) > 850


@pytest.mark.slow
def test_pdf_flows_over_pages():
    document = written([predicted("H" * 60, f"p{n}") for n in range(2)], "pdf", columns=10)
    assert len(re.findall(rb"/Type /Page\b", document)) == 2


@pytest.mark.parametrize("format", ["svg", "pdf"])
def test_nothing_to_draw(format):
    with pytest.raises(InputError, match="nothing to draw"):
        written([], format)


def test_diagnostics_show_row_percentages_and_the_occupied_bins():
    reliability = np.zeros((3, 10))
    reliability[:, 6], reliability[:, 9] = (4, 2.6, 2), (4, 3.8, 4)
    confusion = np.array([[3, 0, 1], [0, 0, 0], [1, 0, 3]])
    figure = draw_diagnostics(reliability, confusion, get_target("ss3"), "title")
    curve, matrix, _ = figure.axes
    assert curve.lines[1].get_xydata().tolist() == [[0.65, 0.5], [0.95, 1.0]]
    assert [text.get_text() for text in matrix.texts[:4]] == ["75.0", "0.0", "25.0", "n/a"]


def test_diagnostics_name_the_states_of_any_target():
    reliability = np.zeros((3, 10))
    reliability[:, 9] = 4, 3.8, 4
    figure = draw_diagnostics(reliability, np.array([[3, 1], [0, 4]]), get_target("disorder"), "title")
    labels = [label.get_text() for label in figure.axes[1].get_yticklabels()]
    assert labels == ["disordered, D (4)", "ordered, O (4)"]


def test_all_targets_are_named_in_words_and_so_is_the_model():
    shown = texts(plot.draw(four_targets("HHHHEEEC")))
    assert {"Secondary structure", "Eight states", "RSA", "Disorder probability", "turn"} <= set(shown)
    assert not {"ss3", "ss8"} & set(shown)
    assert any(text.startswith("Model fast@2, segmenter ") for text in shown)
    assert not any("means little" in text for text in shown)


def test_the_rsa_track_is_as_high_as_the_expected_value():
    prediction = four_targets("C" * 20, burial="E" * 20)
    figure = plot.draw(prediction)
    (bars,), ground = marks(figure, VALUE), marks(figure, GROUND)[2]
    assert bars.height / ground.height == pytest.approx(prediction.rsa[0], abs=0.015)


def test_hatching_covers_the_disordered_residues_of_the_other_targets_only():
    figure = plot.draw(four_targets("H" * 60, disorder="O" * 45 + "D" * 15))
    strip, _key = marks(figure, SHADING)
    *hatching, key = sorted(marks(figure, HATCH), key=lambda box: box.y0)
    hatching = [line for line in hatching if line.y1 < key.y0 - 0.2]
    assert min(line.x0 for line in hatching) == pytest.approx(strip.x0, abs=0.002)
    assert max(line.x1 for line in hatching) == pytest.approx(strip.x1, abs=0.002)
    assert max(line.y1 for line in hatching) < strip.y0
    assert "disordered, so structure means little" in texts(figure)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "states", "words"),
    [
        (get_target("disorder"), "DDDOOO", {"disordered", "Probability"}),
        (TOY, "HHEEEH", {"hydrophobic", "else", "Probability"}),
        (WARMTH, "ccwwww", {"cold", "Warmth", "-10", "30"}),
    ],
)
def test_any_target_draws_alone_without_a_cartoon(target, states, words):
    figure = plot.draw(chain_of({target: states}))
    assert words <= set(texts(figure))
    assert not any("helix" in text or "means little" in text for text in texts(figure))
    first, second = (marks(figure, target.state(letter).colour)[0] for letter in target.classes)
    assert first.x1 == second.x0
    assert first.width / second.width == pytest.approx(
        1 if "D" in states else 0.5 if "c" in states else 2 / 3, 0.02
    )


def test_a_users_own_names_stay_text_and_each_class_has_its_colour():
    prediction = chain_of({ODD: "".join(ODD.classes)})
    assert {ODD.title, "</script><img src=x>", "$x^$", "<i>Own</i> \\"} <= set(svg_texts(prediction))
    figure = plot.draw(prediction)
    boxes = [marks(figure, state.colour)[0] for state in ODD.states]
    assert [box.x1 for box in boxes[:-1]] == [box.x0 for box in boxes[1:]]


def test_the_default_targets_leave_out_second_cartoons_and_angles():
    six = [get_target(name) for name in ("ss3", "ss8", "burial", "disorder", "topology", "angles")]
    ss3, ss8, burial, disorder, topology, angles = six
    assert figure_targets([*six, ODD]) == (ss3, disorder, topology, ODD, burial)
    assert report_targets(six) == tuple(six[:5])
    assert figure_targets([ss8, angles]) == (ss8,)
    assert figure_targets([angles]) == (angles,)


@pytest.mark.parametrize(
    ("length", "topology", "has_letters"),
    [(400, "M", True), (600, "M", True), (720, "I", True), (6000, "I", False), (5000, "M", False)],
)
def test_the_default_figure_fits_a_journals_page(length, topology, has_letters):
    letters = {"ss3": "H", "disorder": "D", "topology": topology, "burial": "B"}
    prediction = chain_of({get_target(name): letter * length for name, letter in letters.items()})
    figure = plot.draw(with_templates(prediction, ("1ABC_A", 1, length, 0.5)))
    assert figure.get_figheight() <= 247 / 25.4
    assert (len(figure.axes[0].collections) > 2) == has_letters


def test_topology_is_drawn_only_where_there_is_any():
    assert "Membrane topology" not in texts(plot.draw(with_topology("I" * 40)))
    assert "Membrane topology" in texts(plot.draw(chain_of({get_target("topology"): "I" * 40})))
    figure = plot.draw(with_topology("S" * 12 + "O" * 4 + "M" * 20 + "I" * 4))
    assert "Signal peptide and 1 membrane helix." in texts(figure)
    assert "membrane strand" not in texts(figure)
    helix = marks(figure, get_target("topology").state("M").colour)[0]
    inside, outside = (box for box in marks(figure, "#595959") if box.width > 0.1)
    assert (outside.x1, outside.y0, inside.x0, inside.y1) == (helix.x0, helix.y0, helix.x1, helix.y1)


def test_angles_are_dots_between_minus_180_and_180():
    angles = get_target("angles")
    prediction = chain_of({angles: angles.classes[0] + angles.classes[-1]}, top=0.95)
    figure = plot.draw(prediction)
    middles = np.reshape([(dot.y0 + dot.y1) / 2 for dot in marks(figure, ANGLE)], (2, 2))
    for ground, own, values in zip(marks(figure, GROUND), middles, prediction.values.values(), strict=True):
        assert 360 * (ground.y1 - own) / ground.height - 180 == pytest.approx(values, abs=3)
    assert {"Phi", "Psi", "-180"} <= set(texts(figure))


@pytest.mark.parametrize(
    ("fields", "options", "number", "heading"),
    [
        ({}, {"range": (26, 35)}, "26", "residues 26 to 35"),
        ({}, {"range": (44, 53), "first_number": 19}, "44", "residues 44 to 53"),
        ({}, {"range": (-4, 5), "first_number": -29}, "-4", "residues -4 to 5"),
        ({}, {"range": (26, 999)}, "26", "residues 26 to 40"),
        ({"numbers": NUMBERS}, {"range": (50, 110)}, "101", "residues 101 to 110"),
        ({"numbers": NUMBERS}, {"range": (104, 113), "first_number": 1}, "104", "residues 104 to 113"),
    ],
)
def test_a_range_goes_by_the_numbers_that_are_shown(fields, options, number, heading):
    figure = plot.draw(chain_of({TOY: "E" * 25 + "H" + "E" * 14}, **fields), **options)
    residue, rest = (marks(figure, TOY.state(letter).colour)[0] for letter in "HE")
    assert places(figure)[number] == pytest.approx((residue.x0 + residue.x1) / 2, abs=0.002)
    assert round(rest.width / residue.width) == int(heading.split()[-1]) - int(number)
    assert heading in texts(figure)


def test_a_range_that_holds_no_residue_is_refused():
    with pytest.raises(InputError, match="p: nothing is numbered 1 to 18; its numbers run from 19 to 22"):
        plot.draw(predicted("HHHC"), range=(1, 18), first_number=19)
    with pytest.raises(ValueError, match="a first and a last number"):
        plot.draw(predicted("HHHC"), range=(3, 2))


def test_numbering_finds_jumps_and_insertions_across_rows():
    numbers = ("-1", "0", "1", "1A", "1B", "2", "20", "", "", "23")
    whole = numbering(numbers, 0, 10)
    assert (whole.jumps, whole.codes) == ([6], {3: "A", 4: "B"})
    assert [whole.labels[index] for index in whole.wanted] == ["20", "-1", "23", "1", "0", "2"]
    assert numbering(numbers, 6, 10).jumps == [0]


def test_the_ruler_has_a_structures_numbers_over_their_residues():
    figure = plot.draw(chain_of({TOY: "E" * 25 + "H" + "E" * 14}, chain="L", numbers=NUMBERS))
    assert {"-2", "10", "A", "B", "110", "numbering jumps", "chain L, 40 residues"} <= set(places(figure))
    residue = marks(figure, TOY.state("H").colour)[0]
    assert places(figure)["101"] == pytest.approx((residue.x0 + residue.x1) / 2, abs=0.002)


def test_observed_states_lie_above_the_predicted_and_are_blank_where_unknown():
    prediction = chain_of({get_target("ss3"): "E" * 10 + "C" * 10})
    figure = plot.draw(prediction, observed=[observed(prediction, "EEEEECCCCCCCCCCalignedX")])
    seen, said, _key = marks(figure, STATE_COLOURS["E"])
    assert seen.y1 < said.y0
    assert seen.width / said.width == pytest.approx(0.5, abs=0.01)
    assert marks(figure, STATE_COLOURS["C"])[0].width == pytest.approx(said.width, abs=0.003)
    assert {"20 residues, 67% as observed", "blank: not observed"} <= set(texts(figure))


def test_an_observed_chain_with_another_sequence_is_refused():
    with pytest.raises(InputError, match="p: the observed chain's sequence"):
        plot.draw(four_targets("HHHH"), observed=[observed(four_targets("HHH"), "HHH")])


def test_no_text_leaves_the_figure_and_a_full_page_fits_us_letter():
    prediction = four_targets("HHHC" * 150, disorder="DO" * 300, name="W" * 200, chain="W" * 200, depth=5)
    seen = observed(prediction, "HHXC" * 150)
    page = next(pages([prediction], [seen], paged=True))
    for figure in (draw_rows(page), plot.draw(four_targets("C", disorder="D"))):
        figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in figure.axes[0].texts]
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
        assert figure.get_figheight() <= 10


def test_each_template_is_named_over_its_residues_and_shaded_by_identity():
    plain = chain_of({TOY: "E" * 10 + "H" * 20 + "E" * 30})
    figure = plot.draw(with_templates(plain, ("1UBQ_A", 11, 30, 0.996), ("$x^$<b>", 41, 55, 0.35)))
    states = marks(figure, TOY.state("H").colour)[0]
    close, distant = (marks(figure, TEMPLATE_SHADES[shade][1])[0] for shade in (2, 0))
    assert (close.x0, close.x1) == (states.x0, states.x1)
    assert distant.width / close.width == pytest.approx(15 / 20, abs=0.01)
    assert places(figure)["1UBQ_A 99%"] == pytest.approx((close.x0 + close.x1) / 2, abs=0.002)
    assert {"$x^$<b> 35%", "Templates cover 58%, mainly 1UBQ_A (99% identical)."} <= set(texts(figure))


def test_a_template_with_no_room_for_its_name_is_in_the_legend():
    prediction = with_templates(predicted("H" * 3000), ("W" * 300, 101, 400, 0.5), ("1YCR_B", 21, 40, 1.0))
    shown = texts(plot.draw(prediction, first_number=101))
    assert "Template 1YCR_B, 100% identical, at 121..140." in shown
    assert sum(bool(re.fullmatch("W+… 50%", text)) for text in shown) == 1
    assert not any("1YCR_B" in text for text in texts(plot.draw(prediction, range=(50, 60))))


def test_templates_that_lead_in_turns_share_a_name_and_keep_their_own_shades():
    turns = [(f"other{start}", start, start + 1, 0.3) for start in range(5, 55, 5)]
    figure = plot.draw(with_templates(predicted("H" * 60), ("1ABC_A", 1, 60, 0.5), *turns))
    assert "1ABC_A 50% and others" in texts(figure)
    assert len(marks(figure, TEMPLATE_SHADES[0][1])) == len(turns) + 1  # and the key


def test_no_template_is_said_only_by_a_model_that_looks_for_them():
    plain = predicted("HHHC")
    assert not any("emplate" in text for text in texts(plot.draw(plain)))
    assert [text for text in texts(plot.draw(with_templates(plain))) if "emplate" in text] == ["No template."]


def test_the_caption_gives_every_call_in_full():
    prediction = with_topology("S" * 12 + "O" * 4 + "M" * 20 + "I" * 4, description="type:3prime_partial")
    prediction = with_calls(prediction, type_probability=0.874, signal_kind="lipoprotein")
    assert {
        "Partial, without the C terminus. Lipoprotein signal peptide and 1 membrane helix, probability 0.87.",
        "Templates cover 50%, mainly 1AFO_A (62% identical).",
    } <= set(texts(plot.draw(with_templates(prediction, ("1AFO_A", 21, 40, 0.62)))))
