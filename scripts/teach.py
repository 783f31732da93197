"""Have a larger model label Swiss-Prot proteins, for the encoder of `fast` to learn from.

python scripts/teach.py PREPARED WORK [--teacher MODEL] [--residues N]

Writes WORK/taught.npz. With SEGMENTER_EMBEDDING_CACHE set, a second run resumes the first.
"""

import argparse
from pathlib import Path

import numpy as np
from window.examples import HEADS

from segmenter import load_model
from segmenter._util.files import atomic_write
from segmenter.alphabet import encode_residues
from segmenter.io import read_proteins
from segmenter.model.parallel import in_groups


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("work", type=Path)
    parser.add_argument("--teacher", default="esm-35m@2")
    parser.add_argument("--residues", type=int, default=450_000)
    options = parser.parse_args()
    proteins = next(in_groups(read_proteins(options.prepared / "unlabelled.fasta"), options.residues))
    taught = list(load_model(options.teacher).predict_many(proteins, targets=HEADS))
    arrays = {
        name: np.concatenate([each.outputs[name].probabilities for each in taught]).astype(np.float16)
        for name in HEADS
    }
    codes = encode_residues("".join(protein.sequence for protein in proteins))
    with atomic_write(options.work / "taught.npz") as stream:
        np.savez(stream, codes=codes, lengths=[len(each) for each in taught], **arrays)


if __name__ == "__main__":
    main()
