import re
from io import BytesIO
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from segmenter import plot
from segmenter.errors import InputError
from segmenter.plot import layout
from segmenter.plot.cartoon import symbol
from segmenter.plot.diagnostics import draw_diagnostics
from segmenter.targets.secondary import STATE_COLOURS
from tests.handmade import EIGHT, THREE, predicted


def written(predictions, format, **options):
    stream = BytesIO()
    plot.write_figure(predictions, stream, format, **options)
    return stream.getvalue()


def svg_texts(prediction):
    return [node.text for node in ElementTree.fromstring(written(prediction, "svg")).iterfind(".//{*}text")]


def pixels_of(state, image):
    return np.abs(image[..., :3] - to_rgb(STATE_COLOURS[state])).max(axis=-1) < 0.005


def test_symbols_and_tracks_lie_over_their_residues():
    image = imread(BytesIO(written(predicted("H" * 20 + "E" * 40, top=1.0), "png")))
    above_legend = image[: int(0.75 * len(image))]
    helix, strand = (np.flatnonzero(pixels_of(state, above_legend).any(axis=0)) for state in "HE")
    assert 0 < strand[0] - helix[-1] <= 2
    assert len(strand) / len(helix) == pytest.approx(2, abs=0.01)


def test_track_height_is_the_probability():
    images = [imread(BytesIO(written(predicted("H" * 60, top=top), "png"))) for top in (0.6, 0.2)]
    low, high = (pixels_of("E", image)[:, image.shape[1] // 2].sum() for image in images)
    assert high / low == pytest.approx(0.4 / 0.2, rel=0.15)


def test_eight_states_all_get_a_legend_entry_and_a_colour():
    prediction = predicted("HHHGGGIIIEEBTTSC", classes=EIGHT)
    image = imread(BytesIO(written(prediction, "png")))
    assert all(pixels_of(state, image[: len(image) // 3]).any() for state in EIGHT)
    assert {"3-10 helix", "pi helix", "bridge", "turn", "bend"} <= set(svg_texts(prediction))


@pytest.mark.parametrize("state", EIGHT)
def test_a_symbol_fills_exactly_its_segment(state):
    for length in (1, 2, 3, 25):
        for fine in (True, False):
            x = np.concatenate([shape.outline[:, 0] for shape in symbol(state, 7, 7 + length, fine=fine)])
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
    chain = [predicted("H" * length)]
    paged = list(layout.pages(chain, None))
    for rows in (layout.figure_rows(chain, None), [row for page in paged for row in page]):
        assert [at for row in rows for at in range(row.start, row.end)] == list(range(length))
    assert max(map(layout.height_of, paged)) < 10


def test_too_many_chains_for_an_image_are_refused_without_reading_the_rest():
    chains = (predicted("HHH") for _ in range(1000))
    with pytest.raises(InputError, match="write a PDF or an HTML page"):
        plot.draw(chains)
    assert len(list(chains)) > 900


def test_pdf_flows_over_pages():
    document = written([predicted("HHHC" * 75, f"p{n}") for n in range(2)], "pdf")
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
