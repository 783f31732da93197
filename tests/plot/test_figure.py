import re
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread

from segmenter import plot
from segmenter.errors import InputError
from segmenter.targets import get_target
from segmenter.targets.secondary import STATE_COLOURS
from segmenter.writers.plot import layout
from segmenter.writers.plot.cartoon import symbol
from segmenter.writers.plot.chains import draw_rows, rows_of
from segmenter.writers.plot.diagnostics import draw_diagnostics
from segmenter.writers.plot.numbering import numbering
from segmenter.writers.plot.theme import HATCH, QUANTITY, TRACK_STRENGTH, tint
from tests.handmade import EIGHT, THREE, predicted
from tests.plot.samples import NUMBERS, TOY, WARMTH, chain_of, four_targets, marks, observed, texts


def written(predictions, format, **options):
    stream = BytesIO()
    plot.write_figure(predictions, stream, format, **options)
    return stream.getvalue()


def svg_texts(prediction):
    return [node.text for node in ElementTree.fromstring(written(prediction, "svg")).iterfind(".//{*}text")]


def pixels_of(state, image, strengths=(1, TRACK_STRENGTH)):
    colours = (tint(STATE_COLOURS[state], strength) for strength in strengths)
    return np.any([np.abs(image[..., :3] - colour).max(axis=-1) < 0.005 for colour in colours], axis=0)


def test_symbols_and_tracks_lie_over_their_residues():
    image = imread(BytesIO(written(predicted("H" * 20 + "E" * 40, top=1.0), "png")))
    above_legend = image[: int(0.6 * len(image))]
    helix, strand = (np.flatnonzero(pixels_of(state, above_legend).any(axis=0)) for state in "HE")
    assert 0 < strand[0] - helix[-1] <= 2
    assert len(strand) / len(helix) == pytest.approx(2, abs=0.01)


def test_track_height_is_the_probability_with_helix_below_and_strand_above():
    figure = plot.draw(predicted("H" * 60, top=0.6))
    (helix,), (strand,) = (marks(figure, tint(STATE_COLOURS[state], TRACK_STRENGTH)) for state in "HE")
    track = helix.y1 - strand.y0
    assert (helix.height / track, strand.height / track) == pytest.approx((0.6, 0.2), abs=0.01)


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


@pytest.mark.parametrize("format", ["svg", "png", "pdf"])
def test_same_bytes_each_time_whatever_the_users_settings(format):
    prediction = predicted("CHHHHEEC")
    first = written(prediction, format)
    with matplotlib.rc_context({"text.usetex": True, "figure.facecolor": "black", "savefig.bbox": "tight"}):
        assert written(prediction, format) == first


@pytest.mark.parametrize("length", [1, 60, 61, 481, 2000, 3001, 35_000])
def test_rows_cover_the_chain_once(length):
    chain = [four_targets("H" * length)]
    paged = list(layout.pages(rows_of(chain, (), None, paged=True)))
    for rows in (
        layout.image(rows_of(chain, (), None, paged=False)),
        [row for page in paged for row in page],
    ):
        assert [at for row in rows for at in range(row.start, row.end)] == list(range(length))
    assert max(map(layout.height_of, paged)) < 10


def test_too_many_chains_for_an_image_are_refused_without_reading_the_rest():
    chains = (predicted("HHH") for _ in range(1000))
    with pytest.raises(InputError, match="write a PDF or an HTML page"):
        plot.draw(chains)
    assert len(list(chains)) > 850


def test_pdf_flows_over_pages():
    document = written([predicted("HHHC" * 100, f"p{n}") for n in range(2)], "pdf")
    assert len(re.findall(rb"/Type /Page\b", document)) == 2


@pytest.mark.parametrize("format", ["svg", "pdf"])
def test_nothing_to_draw(format):
    with pytest.raises(InputError, match="nothing to draw"):
        written([], format)


def test_diagnostics_show_row_percentages_and_the_occupied_bins():
    reliability = np.zeros((3, 10))
    reliability[:, 6], reliability[:, 9] = (4, 2.6, 2), (4, 3.8, 4)
    figure = draw_diagnostics(reliability, np.array([[3, 0, 1], [0, 0, 0], [1, 0, 3]]), THREE, "title")
    curve, matrix, _ = figure.axes
    assert curve.lines[1].get_xydata().tolist() == [[0.65, 0.5], [0.95, 1.0]]
    assert [text.get_text() for text in matrix.texts[:4]] == ["75.0", "0.0", "25.0", "n/a"]


def test_diagnostics_name_the_states_of_any_target():
    reliability = np.zeros((3, 10))
    reliability[:, 9] = 4, 3.8, 4
    figure = draw_diagnostics(reliability, np.array([[3, 1], [0, 4]]), get_target("disorder"), "title")
    labels = [label.get_text() for label in figure.axes[1].get_yticklabels()]
    assert labels == ["disordered, D (4)", "ordered, O (4)"]


def test_all_targets_and_the_model_are_named():
    shown = texts(plot.draw(four_targets("HHHHEEEC")))
    assert {"ss3", "ss8", "burial", "RSA", "disorder", "partly buried", "turn"} <= set(shown)
    assert any(text.startswith("Model fast@2, segmenter ") for text in shown)
    assert not any("mean little" in text for text in shown)


def test_the_rsa_track_is_as_high_as_the_expected_value():
    prediction = four_targets("C" * 20, burial="E" * 20)
    figure = plot.draw(prediction)
    (bars,), ground = marks(figure, QUANTITY), marks(figure, "#F0F0F0")[0]
    assert bars.height / ground.height == pytest.approx(prediction.rsa[0], abs=0.015)


def test_hatching_covers_the_disordered_residues_of_the_other_targets_only():
    figure = plot.draw(four_targets("H" * 60, disorder="O" * 45 + "D" * 15))
    strip, _key = marks(figure, get_target("disorder").state("D").colour)
    *hatching, key = sorted(marks(figure, HATCH), key=lambda box: box.y0)
    hatching = [line for line in hatching if line.y1 < key.y0 - 0.2]
    assert min(line.x0 for line in hatching) == pytest.approx(strip.x0, abs=0.002)
    assert max(line.x1 for line in hatching) == pytest.approx(strip.x1, abs=0.002)
    assert max(line.y1 for line in hatching) < strip.y0
    assert "disordered: other states mean little" in texts(figure)


@pytest.mark.parametrize(
    ("target", "states", "words"),
    [
        (get_target("disorder"), "DDDOOO", {"disordered", "probability"}),
        (TOY, "HHEEEH", {"hydrophobic", "else", "probability"}),
        (WARMTH, "ccwwww", {"cold", "warmth", "-10", "30"}),
    ],
)
def test_any_target_draws_alone_without_a_cartoon(target, states, words):
    figure = plot.draw(chain_of({target: states}))
    assert words <= set(texts(figure))
    assert not any("helix" in text or "mean little" in text for text in texts(figure))
    first, second = (marks(figure, target.state(letter).colour)[0] for letter in target.classes)
    assert first.x1 == second.x0
    assert first.width / second.width == pytest.approx(
        1 if "D" in states else 0.5 if "c" in states else 2 / 3, 0.02
    )


def test_numbering_finds_jumps_and_insertions_across_rows():
    numbers = ("-1", "0", "1", "1A", "1B", "2", "20", "", "", "23")
    whole = numbering(numbers, 0, 10)
    assert (whole.jumps, whole.codes) == ([6], {3: "A", 4: "B"})
    assert [whole.labels[index] for index in whole.wanted] == ["20", "-1", "23", "1", "0", "2"]
    assert numbering(numbers, 6, 10).jumps == [0]


def test_the_ruler_has_a_structures_numbers_over_their_residues():
    figure = plot.draw(chain_of({TOY: "E" * 25 + "H" + "E" * 14}, chain="L", numbers=NUMBERS))
    places = {text.get_text(): text.get_position()[0] for text in figure.axes[0].texts}
    assert {"-2", "10", "A", "B", "110", "numbering jumps", "chain L, 40 residues"} <= set(places)
    residue = marks(figure, TOY.state("H").colour)[0]
    assert places["101"] == pytest.approx((residue.x0 + residue.x1) / 2, abs=0.002)


def test_observed_states_lie_above_the_predicted_and_are_blank_where_unknown():
    prediction = chain_of({get_target("ss3"): "E" * 10 + "C" * 10})
    figure = plot.draw(prediction, observed=[observed(prediction, "EEEEECCCCCCCCCCXXXXX")])
    seen, said, _key = marks(figure, STATE_COLOURS["E"])
    assert seen.y1 < said.y0
    assert seen.width / said.width == pytest.approx(0.5, abs=0.01)
    assert marks(figure, STATE_COLOURS["C"])[0].width == pytest.approx(said.width, abs=0.003)
    assert {"20 residues, ss3 67% as observed", "blank: not observed"} <= set(texts(figure))


def test_an_observed_chain_with_another_sequence_is_refused():
    with pytest.raises(InputError, match="p: the observed chain's sequence"):
        plot.draw(four_targets("HHHH"), observed=[observed(four_targets("HHH"), "HHH")])


def test_no_text_leaves_the_figure_and_a_full_page_fits_us_letter():
    prediction = four_targets("HHHC" * 150, disorder="DO" * 300, name="W" * 200, chain="W" * 200, depth=5)
    seen = observed(prediction, "HHXC" * 150)
    page = next(layout.pages(rows_of([prediction], [seen], None, paged=True)))
    for figure in (draw_rows(page), plot.draw(four_targets("C", disorder="D"))):
        figure.draw_without_rendering()
        boxes = [text.get_window_extent() for text in figure.axes[0].texts]
        assert all(figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max) for box in boxes)
        assert figure.get_figheight() <= 10
