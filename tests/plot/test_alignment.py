import itertools
import re
from io import BytesIO

import numpy as np
import pytest
from matplotlib.colors import to_hex

from segmenter import plot
from segmenter.errors import InputError
from segmenter.plot import layout
from segmenter.plot.alignment import MOST_ALIGNED_ROWS, AlignedRows, consensus, draw_panels, panels_of
from segmenter.plot.styles import TEMPLATE_SHADES
from segmenter.plot.subject import Excerpt
from segmenter.plot.theme import INK
from segmenter.records import Output, Prediction, Protein
from tests.plot.samples import TOY, chain_of, four_targets, marks, texts, with_templates, with_topology


def row(name, gapped, states):
    columns = tuple(at for at, letter in enumerate(gapped, 1) if letter != "-")
    return chain_of({TOY: states}, name, gapped.replace("-", ""), columns=columns, width=len(gapped))


@pytest.mark.parametrize(
    ("column", "expected"),
    [("AVV", "V"), ("AV", "A"), ("VA", "V"), ("A  ", " "), ("A ", "A"), (" A", " "), ("  ACD", "A")],
)
def test_consensus_is_the_commonest_and_the_first_row_settles_ties(column, expected):
    assert consensus(list(column)) == expected


def test_differing_states_and_residues_are_marked_in_their_columns():
    rows = [row("wild", "MKVLAG", "HHHHEE"), row("gapped", "M--LAG", "HHHE"), row("V3P", "MKPLAG", "HHHHEE")]
    figure = plot.draw_alignment(rows)
    strip = marks(figure, TOY.state("H").colour)[0]
    heights = {text.get_text(): text.get_position()[1] for text in figure.axes[0].texts}

    def cell(x, y):
        name = min(("Consensus", "wild", "gapped", "V3P"), key=lambda name: abs(heights[name] - y))
        return name, int(4 * (x - strip.x0) / strip.width) + 1

    frames = [box for box in marks(figure, INK) if box.y0 < heights["Spread"]]
    assert [cell(*box.get_points().mean(axis=0)) for box in frames] == [("gapped", 5)]
    black = [
        cell(x, y)
        for letters in figure.axes[0].collections[2:]
        if to_hex(letters.get_facecolor()[0]) == INK.lower()
        for x, y in letters.get_offsets()
        if y < heights["Spread"]
    ]
    assert [place for place in black if place[0] != "Consensus"] == [("V3P", 3)]


def test_spread_is_the_largest_difference_between_two_rows():
    random = np.random.default_rng(0)
    rows, by_column = [], [[] for _ in range(12)]
    for _ in range(4):
        places = np.sort(random.choice(12, 6, replace=False))
        chances = random.dirichlet([1, 1], 6)
        protein = Protein("p", "A" * 6, columns=tuple(places + 1), width=12)
        rows.append(Prediction.of(protein, [Output(TOY, "H" * 6, chances)]))
        for place, own in zip(places, chances, strict=True):
            by_column[place].append(own)
    expected = [
        max((abs(a - b).max() for a, b in itertools.combinations(column, 2)), default=0)
        for column in by_column
    ]
    assert AlignedRows(rows).spread("toy") == pytest.approx(expected)


def test_mutants_need_no_columns_and_keep_the_ends_of_long_names():
    name = "sp|P0CG48|UBC_HUMAN_polyubiquitin_C_"
    shown = texts(plot.draw_alignment(four_targets("HHHC", name=name + end) for end in ("V26P", "A28P")))
    assert {"2 rows, 4 columns", "Secondary structure", "Eight states", "Burial", "Disorder"} <= set(shown)
    assert sum(bool(re.fullmatch(r"sp\|P0.*….*A28P", text)) for text in shown) == 4


def test_a_range_counts_columns_from_the_first_number():
    figure = plot.draw_alignment([row("a", "MK--LAGV", "HHHEEE")] * 2, range=(22, 26), first_number=19)
    helix, strand = (marks(figure, TOY.state(letter).colour)[0] for letter in "HE")
    assert strand.width / helix.width == pytest.approx(3, abs=0.05)
    assert {"22", "24"} <= set(texts(figure))  # the first column, and the last residue


def test_topology_is_stacked_if_any_row_has_some():
    plain, secreted = with_topology("I" * 20), with_topology("S" * 12 + "O" * 8)
    assert "Membrane topology" not in texts(plot.draw_alignment([plain, plain]))
    assert "Membrane topology" in texts(plot.draw_alignment([secreted, plain]))


def test_rows_of_different_widths_or_targets_are_refused():
    with pytest.raises(InputError, match="not one alignment: a has 3 columns and b has 4"):
        plot.draw_alignment([row("a", "MK-", "HH"), row("b", "MK--", "HH")])
    with pytest.raises(InputError, match="p: its targets differ"):
        plot.draw_alignment([row("a", "MK", "HH"), four_targets("HH")])


def test_too_many_rows_are_refused_without_reading_the_rest():
    rows = (row("a", "MK", "HH") for _ in range(1000))
    with pytest.raises(InputError, match=f"at most {MOST_ALIGNED_ROWS} rows"):
        plot.draw_alignment(rows)
    assert len(list(rows)) == 1000 - MOST_ALIGNED_ROWS - 1


def test_the_most_rows_fit_a_page_and_each_page_has_a_ruler():
    family = AlignedRows([four_targets("HHHC" * 3)] * MOST_ALIGNED_ROWS)
    panels = panels_of(family, None, Excerpt(), paged=True)
    figures = list(map(draw_panels, layout.pages(panels, paged=True)))
    assert len(figures) == 4
    assert all(figure.get_figheight() <= 10 and "10" in texts(figure) for figure in figures)


@pytest.mark.slow
def test_write_figure_stacks_rows_in_a_pdf():
    stream = BytesIO()
    plot.write_figure([row("a", "MK" * 10, "HE" * 10)] * 30, stream, "pdf", columns=10, aligned=True)
    assert len(re.findall(rb"/Type /Page\b", stream.getvalue())) == 2


def test_each_rows_template_lies_in_the_alignments_columns():
    whole = row("whole", "MKVLAGMKVLAGMKVLAGMK", "E" * 8 + "H" * 12)
    short = with_templates(row("short", "--------VLAGMKVLAGMK", "H" * 12), ("1UBQ_A", 1, 12, 0.8))
    figure = plot.draw_alignment([with_templates(whole), short])
    bar, states = (marks(figure, colour)[0] for colour in (TEMPLATE_SHADES[2][1], TOY.state("H").colour))
    assert (bar.x0, bar.x1) == (states.x0, states.x1)
    assert "1UBQ_A 80%" in texts(figure)
    assert "Template" not in texts(plot.draw_alignment([with_templates(whole)] * 2))
