"""One set of coordinates gives the same labels, whichever program wrote it."""

import shutil
import subprocess

import gemmi
import numpy as np
import pytest
from Bio import PDB

from segmenter.alphabet import family_of
from segmenter.inputs.labelled import read_labelled
from tests.io.structures.ideal import number_of, rewritten

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("mkdssp")]


def labels(path):
    return [
        (
            chain.protein.sequence,
            chain.states,
            chain.mask.tolist(),
            chain.protein.numbers,
            np.nan_to_num(chain.rsa).tolist(),
        )
        for chain in read_labelled(path)
    ]


def test_the_control(structures):
    (chain,) = read_labelled(structures / "control.pdb")
    assert (len(chain.states), chain.mask.sum()) == (115, 115)
    assert family_of(chain.states).count("H") == 69


@pytest.mark.parametrize("name", ["amber_names.pdb", "biopython_written.cif"])
def test_a_copy_of_the_control(name, structures):
    assert [found[:4] for found in labels(structures / name)] == [labels(structures / "control.pdb")[0][:4]]


def test_segments_are_chains(structures):
    chains = read_labelled(structures / "two_segments.pdb")
    assert [chain.protein.id for chain in chains] == ["two_segments_PROA", "two_segments_PROB"]
    (control,) = read_labelled(structures / "control.pdb")
    for chain in chains:
        assert (chain.protein.sequence, chain.states) == (control.protein.sequence, control.states)


def test_the_more_occupied_residue_type_is_used(structures, write):
    path = structures / "two_residue_types.pdb"
    (chain,) = read_labelled(path)
    assert (chain.protein.sequence[0], chain.protein.sequence[14], chain.states[10:19]) == ("P", "R", "H" * 9)
    swapped = rewritten(path.read_text(), 54, lambda line: "CGLU A  15" in line and "  0.90")
    (chain,) = read_labelled(write("x.pdb", swapped))
    assert (chain.protein.sequence[14], chain.states[10:19], chain.mask.all()) == ("E", "H" * 9, True)


def by_gemmi(paths, folder):
    for path in paths:
        structure = gemmi.read_structure(str(path))
        structure.setup_entities()
        structure.write_pdb(str(folder / f"{path.stem}.pdb"))
        structure.make_mmcif_document().write_file(str(folder / f"{path.stem}.cif"))


def by_biopython(paths, folder):
    for path in paths:
        if path.stem != "two_segments":  # it keeps only the first
            structure = PDB.PDBParser(QUIET=True).get_structure("x", path)
            for writer, suffix in ((PDB.PDBIO(), "pdb"), (PDB.MMCIFIO(), "cif")):
                writer.set_structure(structure)
                writer.save(str(folder / f"{path.stem}.{suffix}"))


def by_pymol(paths, folder):
    if not shutil.which("pymol"):
        pytest.skip("needs pymol")
    script = folder.parent / "save.pml"
    steps = "load {0}\nsave {1}.pdb\nsave {1}.cif\ndelete all\n"
    script.write_text("".join(steps.format(path, folder / path.stem) for path in paths))
    # Debian's launcher takes the first python3 on the path, which must be the system's.
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder.parent)}
    subprocess.run([shutil.which("pymol"), "-cq", script], check=True, capture_output=True, env=environment)


def by_mdanalysis(paths, folder):
    mdanalysis = pytest.importorskip("MDAnalysis")
    for path in paths:
        atoms = mdanalysis.Universe(str(path)).atoms
        with mdanalysis.Writer(str(folder / f"{path.stem}.pdb"), multiframe=True) as writer:
            writer.write(atoms)
            writer.write(atoms.translate([1, 0, 0]))


@pytest.fixture(scope="module")
def originals(structures, tmp_path_factory):
    """The shared files, and the control with a gap, selenomethionine and an insertion code."""
    lines = (structures / "control.pdb").read_text().splitlines(keepends=True)
    text = "".join(line for line in lines if line[:4] != "ATOM" or number_of(line) not in (1890, 1891, 1892))
    text = rewritten(text, 0, lambda line: line[17:20] == "MET" and f"HETATM{line[6:17]}MSE")
    text = rewritten(text, 22, lambda line: number_of(line) == 1901 and "1900A")
    awkward = tmp_path_factory.mktemp("originals") / "awkward.pdb"
    awkward.write_text(text)
    return [awkward, *sorted(structures.glob("*.pdb"))]


@pytest.fixture(scope="module", params=[by_gemmi, by_biopython, by_pymol, by_mdanalysis])
def copies(request, originals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "copies"
    folder.mkdir()
    request.param(originals, folder)
    return sorted(folder.iterdir())


@pytest.mark.filterwarnings("ignore::UserWarning:MDAnalysis", "ignore::DeprecationWarning")
def test_each_program_gives_the_same_labels(copies, originals):
    assert len(copies) >= len(originals)
    expected = {path.stem: labels(path) for path in originals}
    for path in copies:
        assert labels(path) == expected[path.stem], path.name
