"""Structures with any numbering, for the tests of writers."""

import re

import gemmi
from Bio.SeqUtils import seq3


def save_structure(path, chains, atoms=("N", "CA", "C", "O"), sequences=None):
    """Glycines, or else `sequences`, with these numbers, and in each chain a water that shares the number 2.

    In a PDB file the names are segment ids, all of chain A.
    """
    model = gemmi.Model(1)
    for row, (name, numbers) in enumerate(chains.items()):
        chain = gemmi.Chain("A" if path.suffix == ".pdb" else name)
        for index, number in enumerate([*numbers, "2"]):
            residue = gemmi.Residue()
            is_water = index == len(numbers)
            letter = sequences[name][index] if sequences and not is_water else "G"
            residue.name, residue.het_flag = ("HOH", "H") if is_water else (seq3(letter).upper(), "A")
            residue.subchain = f"{residue.het_flag}{row}"
            residue.segment = name if path.suffix == ".pdb" else ""
            digits, code = re.fullmatch(r"(-?\d+)(.?)", number).groups()
            residue.seqid = gemmi.SeqId(int(digits), code or " ")
            for atom_name in ["O"] if is_water else atoms:
                x, y = {"N": (0, 0), "CA": (1.2, 0.8), "C": (2.5, 0), "O": (2.5, -1.2)}[atom_name]
                atom = gemmi.Atom()
                atom.name, atom.element = atom_name, gemmi.Element(atom_name[0])
                atom.pos = gemmi.Position(3.8 * index + x, y, 10 * row)
                residue.add_atom(atom)
            chain.add_residue(residue)
        model.add_chain(chain)
    structure = gemmi.Structure()
    structure.add_model(model)
    structure.setup_entities()
    is_pdb = path.suffix == ".pdb"
    path.write_text(structure.make_pdb_string() if is_pdb else structure.make_mmcif_document().as_string())
