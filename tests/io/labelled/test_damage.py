"""A damaged or truncated file gives sound chains or a one-line error. SEGMENTER_TEST_ROUNDS sets how many."""

import os
import random

import numpy as np
import pytest

from segmenter import InputError
from segmenter.alphabet import DSSP_STATES
from segmenter.apps import mkdssp
from segmenter.inputs.labelled import read_labelled
from tests.io.structures.ideal import SEQUENCE, as_mmcif, atoms, rewritten, seqres

pytestmark = pytest.mark.filterwarnings("ignore::segmenter.InputWarning", "error::RuntimeWarning")

ROUNDS = int(os.environ.get("SEGMENTER_TEST_ROUNDS", 100))
WORDS = [
    "",
    *"\0\t\n \"'#*,-.;?!_[\\09AX\u00df\u00b2\u2028",
    "nan",
    "1e99",
    "9" * 5000,
    "TER\n",
    "END\n",
    "loop_\n",
    "MSE",
]

PDB = (
    "TITLE     A HELIX\nEXPDTA    X-RAY DIFFRACTION\nMODRES 1ABC MSE A    1  MET\n"
    + seqres(SEQUENCE[:9])
    + rewritten(atoms(missing={5, *range(9, 21)}), 16, lambda line: "GLU" in line and "A")
    + atoms("B", shift=40, missing=range(4, 21))
)
RANGES = (
    "_software.name dssp\nloop_\n_struct_conf.conf_type_id\n_struct_conf.beg_label_asym_id\n"
    "_struct_conf.beg_label_seq_id\n_struct_conf.end_label_seq_id\nHELX_RH_AL_P Axp 2 4\n"
)
SUMMARY = (
    "loop_\n_dssp_struct_summary.secondary_structure\n_dssp_struct_summary.label_asym_id\n"
    "_dssp_struct_summary.label_seq_id\n_dssp_struct_summary.label_comp_id\n"
    "_dssp_struct_summary.accessibility\nH Axp 1 MET 20.5\n. Axp 3 GLU 0\n"
)
SAMPLES = {
    "pdb": PDB,
    "mmcif": as_mmcif(PDB),
    "mmcif with ranges": as_mmcif(PDB) + RANGES,
    "mmcif with a summary": as_mmcif(PDB) + SUMMARY,
    "summary alone": "data_x\n" + SUMMARY,
    "classic": "  #  RESIDUE AA\n    1    1 A M  H           0   0  100\n    2        !\n    3    5AA a   \n",
    "table": 'id,seq,ss,mask,rsa,disorder,cluster\na,MKV,CHE,011,"nan,0.2,1",1-0,k\nb,WY,,,,01,\n',
    "netsurfp": "input, dssp8, disorder\nM K V, C H E, 0.0 1.0 1.0\n",
    "residue table": "id,pos,aa,ss,rsa,disorder\na,1,M,H,0.5,0\na,2,K,,,1\n",
    "angles": "seq\tss\ttopology\tphi\tpsi\nMKV\tCHE\tIMO\tnan,-60,-120\t150,-40,nan\n",
    "tmbed": ">a\nMKVWA\nU1HH2\n>b\nWY\nS2\n",
    "rcsb": ">1A:A:sequence\nMKV\nWA\n>1A:A:secstr\n HH\nH \n>1A:A:disorder\nX--\n--\n",
    "caid": ">DP00001\nMKVWA\n-1100\n>DP00002\nWY\n01\n",
}


def damaged(text, rng):
    for _ in range(rng.randint(1, 3)):
        start, word = rng.randrange(len(text) + 1), rng.choice(WORDS)
        lines, words = text.splitlines(keepends=True) or [""], text.split(" ")
        kind = rng.randrange(8)
        if kind == 0:
            text = text[:start]
        elif kind < 3:
            lines[rng.randrange(len(lines))] = rng.choice(["", rng.choice(lines)])
            text = "".join(lines)
        elif kind < 5:
            words[rng.randrange(len(words))] = word
            text = " ".join(words)
        else:
            text = text[:start] + word + text[start + rng.choice([0, len(word), len(word), 1]) :]
    return text


@pytest.mark.slow
@pytest.mark.parametrize("kind", SAMPLES)
def test_damage(kind, write, monkeypatch):
    # Only numbers reach mkdssp, so it is spared these thousands of runs.
    monkeypatch.setattr(mkdssp, "assign", lambda residues: [mkdssp.Assignment("H", 50)] * len(residues))
    assert read_labelled(write("x", SAMPLES[kind]))
    rng = random.Random(kind)
    for _ in range(ROUNDS):
        try:
            chains = read_labelled(write("x", damaged(SAMPLES[kind], rng)))
        except InputError as error:
            assert error.source.endswith("x")
            assert len(error.reason.splitlines()) == 1 and len(error.reason) < 1500
            continue
        assert chains
        for chain in chains:
            sequence = chain.protein.sequence
            assert (
                sequence.isascii()
                and sequence.replace("*", "X").isalpha()
                and set(chain.states) <= set(DSSP_STATES)
            )
            for values in (
                chain.states,
                chain.mask,
                *chain.annotations.values(),
                chain.protein.numbers or None,
            ):
                assert values is None or len(values) == len(sequence)
            assert chain.rsa is None or not np.any((chain.rsa < 0) | (chain.rsa > 1))
