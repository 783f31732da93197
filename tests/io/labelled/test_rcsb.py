import re

import pytest

from segmenter import InputError, InputWarning
from segmenter.inputs.labelled import read_labelled

UBIQUITIN = "CEEEEEETTSCEEEEECCTTSBHHHHHHHHHHHHCCCGGGEEEEETTEECCTTSBTGGGTCCTTCEEEEEECCSCC"
PROTEIN_G = "CEEEEEEECSSCEEEEEEECSSHHHHHHHHHHHHHHTTCCSEEEEETTTTEEEEEC"


def test_blanks_are_coil(inputs, summary):
    found = [(name, states, mask) for name, _, states, mask in summary(inputs / "rcsb_ss.txt")]
    assert found == [("1UBQ_A", UBIQUITIN, "1" * 76), ("1PGB_A", PROTEIN_G, "1" * 56)]


def test_blanks_that_an_editor_trimmed_are_put_back(inputs, write):
    trimmed = re.sub(" +\n", "\n", (inputs / "rcsb_ss.txt").read_text())
    with pytest.warns(InputWarning, match="filled with coil"):
        assert [chain.states for chain in read_labelled(write("ss.txt", trimmed))] == [UBIQUITIN, PROTEIN_G]


def test_blanks_beyond_the_width_of_the_sequence_are_dropped(inputs, write):
    padded = (inputs / "rcsb_ss.txt").read_text().replace("\n", "  \n") + "   \n"
    assert [chain.states for chain in read_labelled(write("ss.txt", padded))] == [UBIQUITIN, PROTEIN_G]


def test_unobserved_residues_are_disordered_and_have_no_state(write):
    text = ">1ABC:A:sequence\nMKVWA\nADN\n>1ABC:A:secstr\n   HH\nH  \n>1ABC:A:disorder\nXX---\n--X\n"
    (chain,) = read_labelled(write("ss_dis.txt", text))
    assert "".join(chain.annotations["states"]) == "??CHHHC?"
    assert chain.disorder.tolist() == [1, 1, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("end", "cause"), [(-20, "line 9: 1PGB_A has 56 residues but 37 states"), (-72, "line 7: .* cut short")]
)
def test_a_file_cut_short(end, cause, inputs, write):
    with pytest.raises(InputError, match=cause):
        read_labelled(write("ss.txt", (inputs / "rcsb_ss.txt").read_text()[:end]))
