"""Have a model on ESM-2 35M label Swiss-Prot proteins, for a CNN of `fast` to learn from.

python -m scripts.train.teach PREPARED WORK STAGE [--model FILE] [--device cuda]

The stage esm-35m@2/esm reads the CNN that cnn.py left in WORK, and writes its heads' probabilities.
The stage esm-35m@3/esm-membrane writes the topologies that a whole model decodes. Both write to WORK.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.special import softmax

from scripts.data.candidates import cut_at_the_lipobox
from scripts.data.chains import TOPOLOGY_COLUMNS, Chain, write_table
from scripts.train.cnn_stages import STRUCTURE, encoder_of, file_of
from segmenter import Runtime, load_model
from segmenter._util.files import atomic_write
from segmenter.alphabet import encode_residues
from segmenter.io import read_proteins

PROTEINS, LONGEST = 26_000, 400  # short ones give the most families for their cost


def label_structure(options: argparse.Namespace) -> None:
    arrays = dict(np.load(file_of(options.stage, options.work, ".npz")))
    teacher, runtime = encoder_of(options.stage).with_arrays(arrays), Runtime(options.device)
    unlabelled = read_proteins(options.prepared / "unlabelled.fasta")
    proteins = [protein for protein in unlabelled if len(protein.sequence) <= LONGEST][:PROTEINS]
    labels, cuts = [], np.cumsum([len(head.target.classes) for head in STRUCTURE])[:-1]
    for protein in proteins:
        logits = teacher.encode([protein], runtime)[0] @ arrays["heads/weight"] + arrays["heads/bias"]
        labels.append(np.hstack([softmax(part, 1) for part in np.hsplit(logits, cuts)], dtype=np.float16))
    codes = encode_residues("".join(protein.sequence for protein in proteins))
    with atomic_write(file_of(options.stage, options.work, "-labels.npz")) as stream:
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
    write_table(file_of(options.stage, options.work, "-labels.tsv"), chains, TOPOLOGY_COLUMNS)


def main() -> None:
    teachers = {"esm-35m@2/esm": label_structure, "esm-35m@3/esm-membrane": label_topology}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    parser.add_argument("work", type=Path)
    parser.add_argument("stage", choices=teachers)
    parser.add_argument("--model", default="esm-35m@3", help="the teacher of topology (default: %(default)s)")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    teachers[options.stage](options)


if __name__ == "__main__":
    main()
