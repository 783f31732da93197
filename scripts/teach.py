"""Have a model on ESM-2 35M label Swiss-Prot proteins, for a CNN of `fast` to learn from.

python scripts/teach.py PREPARED WORK STAGE [--model FILE] [--device cuda]

The stage esm-35m reads the CNN that train_cnn.py left in WORK, and writes its heads' probabilities to
WORK/esm-35m-labels.npz. The stage esm-35m-membrane writes the topologies that a whole model decodes to
WORK/esm-35m-membrane-labels.tsv.
"""

import argparse
from pathlib import Path

import numpy as np
from cnn_stages import STAGES, STRUCTURE
from preparation.candidates import cut_at_the_lipobox
from preparation.chains import TOPOLOGY_COLUMNS, Chain, write_table
from scipy.special import softmax

from segmenter import Runtime, load_model
from segmenter._util.files import atomic_write
from segmenter.alphabet import encode_residues
from segmenter.io import read_proteins

PROTEINS, LONGEST = 26_000, 400  # short ones give the most families for their cost


def label_structure(options: argparse.Namespace) -> None:
    arrays = dict(np.load(options.work / f"{options.stage}-cnn.npz"))
    teacher, runtime = STAGES[options.stage].encoder.with_arrays(arrays), Runtime(options.device)
    unlabelled = read_proteins(options.prepared / "unlabelled.fasta")
    proteins = [protein for protein in unlabelled if len(protein.sequence) <= LONGEST][:PROTEINS]
    labels, cuts = [], np.cumsum([len(head.target.classes) for head in STRUCTURE])[:-1]
    for protein in proteins:
        logits = teacher.encode([protein], runtime)[0] @ arrays["heads/weight"] + arrays["heads/bias"]
        labels.append(np.hstack([softmax(part, 1) for part in np.hsplit(logits, cuts)], dtype=np.float16))
    codes = encode_residues("".join(protein.sequence for protein in proteins))
    with atomic_write(options.work / f"{options.stage}-labels.npz") as stream:
        np.savez(stream, lengths=list(map(len, labels)), codes=codes, soft_labels=np.vstack(labels))


def label_topology(options: argparse.Namespace) -> None:
    teacher = load_model(options.model, device=options.device)
    predictions = teacher.predict_many(
        read_proteins(options.prepared / "candidates.fasta"), targets="topology"
    )
    chains = [
        Chain(each.id, each.sequence, topology=cut_at_the_lipobox(each.sequence, each.states))
        for each in predictions
    ]
    write_table(options.work / f"{options.stage}-labels.tsv", chains, TOPOLOGY_COLUMNS)


def main() -> None:
    teachers = {"esm-35m": label_structure, "esm-35m-membrane": label_topology}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("work", type=Path)
    parser.add_argument("stage", choices=teachers)
    parser.add_argument("--model", default="esm-35m@3", help="the teacher of topology (default: %(default)s)")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    teachers[options.stage](options)


if __name__ == "__main__":
    main()
