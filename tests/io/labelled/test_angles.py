import numpy as np
import pytest
from Bio.PDB import PDBParser, PPBuilder
from Bio.PDB.DSSP import make_dssp_dict

from segmenter.apps import mkdssp
from segmenter.inputs.labelled import read_labelled
from tests.io.structures.ideal import ANGLES, SEQUENCE, atoms, number_of, rewritten, seqres


@pytest.fixture(autouse=True)
def _every_residue_is_helix(monkeypatch):
    """Angles come from the coordinates, and not from the program."""
    monkeypatch.setattr(mkdssp, "assign", lambda residues: [mkdssp.Assignment("H", 50)] * len(residues))


def angles(path, **options):
    (chain,) = read_labelled(path, **options)
    return np.stack([chain.annotations["phi"], chain.annotations["psi"]], axis=1)


@pytest.mark.parametrize("header", ["", seqres(SEQUENCE)])
def test_a_chain_has_the_angles_that_it_was_built_from_except_at_ends_and_breaks(header, write):
    expected = np.array(ANGLES, dtype=float)
    expected[[0, 14, 15, 16], 0] = expected[[13, 14, 15, 19], 1] = np.nan
    np.testing.assert_allclose(angles(write("x.pdb", header + atoms(missing=(15, 16)))), expected, atol=0.2)


def test_residues_of_low_plddt_have_no_angles(write):
    path = write("x.pdb", rewritten(atoms(), 60, lambda line: f"{100 - 3 * number_of(line):6.2f}"))
    assert np.isnan(angles(path, min_plddt=70)[:, 1]).tolist() == [False] * 10 + [True] * 10


@pytest.mark.slow
def test_a_real_structure_agrees_with_biopython(structures):
    path = structures / "control.pdb"
    peptides = PPBuilder().build_peptides(PDBParser(QUIET=True).get_structure("x", path))
    expected = np.degrees(
        np.array([pair for each in peptides for pair in each.get_phi_psi_list()], dtype=float)
    )
    ours = angles(path)
    np.testing.assert_allclose(ours[~np.isnan(ours).all(axis=1)], expected, atol=0.01)


def test_classic_dssp_agrees_with_biopython(inputs):
    rows, order = make_dssp_dict(inputs / "ppii.dssp")
    expected = np.array([rows[key][3:5] for key in order])
    np.testing.assert_allclose(
        angles(inputs / "ppii.dssp"), np.where(expected == 360, np.nan, expected), atol=1e-4
    )


def test_the_summary_of_dssp_without_coordinates(write):
    columns = "label_asym_id label_seq_id label_comp_id secondary_structure phi psi"
    text = "data_x\nloop_\n" + "".join(f"_dssp_struct_summary.{name}\n" for name in columns.split())
    path = write("x.cif", text + "A 1 MET . . 150.5\nA 2 LYS H -60.0 360.0\n")
    np.testing.assert_array_equal(angles(path), [[np.nan, 150.5], [-60, np.nan]])
