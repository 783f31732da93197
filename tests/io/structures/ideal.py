"""A small structure built from ideal angles, and ways to rewrite PDB records."""

import gemmi
import numpy as np
from Bio.SeqUtils import seq3

SEQUENCE = "MSEELLKKALELAEKLGDAN"
ANGLES = [(-60, -45)] * 12 + [(-75, 145)] * 8  # an alpha helix, then a polyproline helix
STATES = "CHHHHHHHHHHHSCCCCCCC"


def next_atom(a, b, c, length, angle, torsion):
    angle, torsion = np.radians([angle, torsion])
    axis = (c - b) / np.linalg.norm(c - b)
    normal = np.cross(b - a, axis)
    normal /= np.linalg.norm(normal)
    across = np.cos(torsion) * np.cross(normal, axis) + np.sin(torsion) * normal
    return c + length * (np.sin(angle) * across - np.cos(angle) * axis)


def atoms(chain="A", shift=0.0, missing=()):
    """PDB records of a backbone built from ideal angles."""
    n, ca, c = np.array([[-1.0, 1, shift], [0, 0, shift], [1.5, 0, shift]])
    records = []
    previous_psi = 0
    for number, (letter, (phi, psi)) in enumerate(zip(SEQUENCE, ANGLES, strict=True), start=1):
        n, before, c_before = next_atom(n, ca, c, 1.329, 116.2, previous_psi), ca, c
        ca = next_atom(before, c_before, n, 1.458, 121.7, 180)
        c = next_atom(c_before, n, ca, 1.525, 111.2, phi)
        previous_psi = psi
        for name, (x, y, z) in {
            "N": n,
            "CA": ca,
            "C": c,
            "O": next_atom(n, ca, c, 1.231, 120.5, psi + 180),
        }.items():
            if number not in missing:
                records.append(
                    f"ATOM  {len(records) + 1:5d}  {name:<3} {seq3(letter).upper()} {chain}{number:4d}    "
                    f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00           {name[0]}\n"
                )
    return "".join(records) + "TER\n"


def seqres(sequence, chain="A"):
    names = [seq3(letter).upper() for letter in sequence]
    return "".join(
        f"SEQRES{row + 1:4d} {chain}{len(names):5d}  {' '.join(names[start : start + 13])}\n"
        for row, start in enumerate(range(0, len(names), 13))
    )


def rewritten(text, start, change):
    """Overwrites each atom's record from column `start`, counted from 0, with what `change` makes of it."""
    lines = []
    for line in text.splitlines():
        if line.startswith(("ATOM", "HETATM")) and (new := change(line)):
            line = line.ljust(80)[:start] + new + line.ljust(80)[start + len(new) :]
        lines.append(line + "\n")
    return "".join(lines)


def number_of(line):
    return int(line[22:26])


def renumbered(text, change):
    return rewritten(text, 22, lambda line: f"{change(number_of(line)):>4}")


def as_mmcif(text):
    structure = gemmi.read_pdb_string(text)
    structure.setup_entities()
    structure.assign_label_seq_id()
    return structure.make_mmcif_document().as_string()
