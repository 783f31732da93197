"""A user's templates: predictions lose their doubtful residues, and experiments lose none."""

import numpy as np
import pytest

from segmenter import InputError
from segmenter.inputs.labelled import read_template_file
from segmenter.io.labelled.documents import template_files
from tests.io.structures.ideal import as_mmcif, atoms, number_of, rewritten

pytestmark = pytest.mark.filterwarnings("error")

X_RAY = "EXPDTA    X-RAY DIFFRACTION\n"
ALPHAFOLD = "TITLE     ALPHAFOLD MONOMER V2.0 PREDICTION\n"
MODELLER = "EXPDTA    THEORETICAL MODEL, MODELLER 10.4\n"


def with_b_column(value, text=None):
    return rewritten(text or atoms(), 60, lambda line: f"{value(line):6.2f}")


def falling(line):
    return 100 - 3 * number_of(line)


def is_outer(line):
    return line[12:16].strip() != "CA"


@pytest.mark.usefixtures("mkdssp")
@pytest.mark.parametrize("save", [str, as_mmcif])
@pytest.mark.parametrize(
    ("text", "kept"),
    [
        pytest.param(ALPHAFOLD + with_b_column(falling), 10, id="AlphaFold"),
        pytest.param(with_b_column(falling), 10, id="ColabFold"),
        pytest.param(with_b_column(lambda line: falling(line) / 100), 10, id="fractions"),
        pytest.param(with_b_column(lambda line: falling(line) - 2 * is_outer(line)), 10, id="ESMFold"),
        pytest.param(with_b_column(lambda line: 20 + number_of(line) % 5), 0, id="all doubtful"),
        pytest.param(X_RAY + ALPHAFOLD + with_b_column(falling), 20, id="crystal"),
        pytest.param(with_b_column(lambda line: 15 + number_of(line) + is_outer(line)), 20, id="no header"),
        pytest.param(with_b_column(lambda line: 20), 20, id="placeholder"),
        pytest.param(ALPHAFOLD + atoms(), 20, id="column cleared"),
    ],
)
def test_only_a_prediction_loses_residues(text, kept, save, write):
    (chain,) = read_template_file(write("x", save(text)))
    assert chain.mask.tolist() == [True] * kept + [False] * (20 - kept)
    assert np.isnan(chain.annotations.get("psi", np.full(20, np.nan))[kept:]).all()


@pytest.mark.usefixtures("mkdssp")
def test_modellers_violations_are_not_plddt(write):
    assert read_template_file(write("x", MODELLER + with_b_column(falling)))[0].mask.all()


@pytest.mark.slow
@pytest.mark.usefixtures("mkdssp")
def test_real_b_factors_are_told_from_plddt_without_a_header(structures, write):
    text = (structures / "control.pdb").read_text()
    of_residue = {number_of(line): float(line[60:66]) for line in text.splitlines() if " CA " in line}
    grouped = with_b_column(lambda line: of_residue[number_of(line)], text)
    mirrored = with_b_column(lambda line: max(1, 100 - float(line[60:66])), text)
    masks = [read_template_file(write("x", each))[0].mask for each in (X_RAY + text, text, grouped, mirrored)]
    assert masks[0].sum() == masks[1].sum() == masks[2].sum() > 100
    assert masks[3].sum() == sum(b_factor <= 30 for b_factor in of_residue.values()) < 100


def test_labelled_files_need_states(inputs, write):
    assert read_template_file(inputs / "ppii.dssp")[0].mask.all()
    with pytest.raises(InputError, match=r"x\.csv: has no secondary structure"):
        read_template_file(write("x.csv", "sequence,disorder\nMKV,011\n"))


def test_a_folder_gives_the_structure_that_has_the_plddt(write, tmp_path):
    for name in ("a.pdb", "a.dssp", "a.fasta", "a.a3m", "b.dssp", "scores.json"):
        write(name, "")
    assert [file.name for file in template_files(tmp_path)] == ["a.pdb", "b.dssp"]
