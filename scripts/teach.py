"""Have ESM-2 35M and its learned window label Swiss-Prot proteins, for the window of `fast` to learn from.

python scripts/teach.py PREPARED WORK [--device cuda]

Reads the window that train_window.py left in WORK. Writes WORK/taught.npz: each residue's probabilities for
every head.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import softmax
from window.examples import HEADS
from window.stages import STAGES, TEACHER

from segmenter import Runtime
from segmenter._util.files import atomic_write
from segmenter.alphabet import encode_residues
from segmenter.encoders.esm import Esm
from segmenter.io import read_proteins

PROTEINS, LONGEST = 26_000, 400  # short ones give the most families for their cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    arrays = dict(np.load(options.work / f"{TEACHER}-window.npz"))
    teacher, runtime = Esm(STAGES[TEACHER].encoder.settings, arrays), Runtime(options.device)
    unlabelled = read_proteins(options.prepared / "unlabelled.fasta")
    proteins = [protein for protein in unlabelled if len(protein.sequence) <= LONGEST][:PROTEINS]
    wanted, cuts = [], np.cumsum(list(HEADS.values()))[:-1]
    for protein in proteins:
        logits = teacher.encode([protein], runtime)[0] @ arrays["heads/weight"] + arrays["heads/bias"]
        wanted.append(np.hstack([softmax(part, 1) for part in np.hsplit(logits, cuts)], dtype=np.float16))
    codes = encode_residues("".join(protein.sequence for protein in proteins))
    with atomic_write(options.work / "taught.npz") as stream:
        np.savez(stream, lengths=[len(rows) for rows in wanted], codes=codes, wanted=np.vstack(wanted))


if __name__ == "__main__":
    main()
