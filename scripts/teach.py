"""Have ESM-2 150M label Swiss-Prot proteins, for the smaller ones to learn from. Needs torch.

python scripts/teach.py PREPARED WORK [--device cuda]

Reads the teacher that train_window.py left in WORK. Writes WORK/taught.npz: each residue's probabilities for
every head, and the frequencies that the teacher expects in its family.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from window.examples import HEADS, Examples
from window.language import BATCH_RESIDUES, Language
from window.learning import new_network, set_up_torch
from window.stages import STAGES, TEACHER

from segmenter._util.files import atomic_write
from segmenter.alphabet import AMINO_ACIDS, encode_residues
from segmenter.io import read_proteins


def unlabelled_examples(prepared: Path, device: str) -> Examples:
    sequences = [protein.sequence for protein in read_proteins(prepared / "unlabelled.fasta")]
    codes = torch.tensor(encode_residues("".join(sequences)), device=device)
    return Examples(np.array([len(sequence) for sequence in sequences]), codes)


@torch.no_grad()
def teach(examples: Examples, network: torch.nn.Module, language: Language, work: Path) -> None:
    wanted, frequencies = (
        examples.codes.new_empty((len(examples.codes), width), dtype=torch.half)
        for width in (sum(HEADS.values()), len(AMINO_ACIDS))
    )
    for places in examples.whole_batches(BATCH_RESIDUES):
        codes = examples.codes[places].long()
        predicted = network(codes, {"esm": language(codes)})
        wanted[places] = torch.cat([predicted[head] for head in HEADS], dim=-1).exp().half()
        frequencies[places] = predicted["family"].exp().half()
    arrays = {"codes": examples.codes, "wanted": wanted, "frequencies": frequencies}
    with atomic_write(work / "taught.npz") as stream:
        np.savez(
            stream, lengths=examples.lengths, **{name: rows.cpu().numpy() for name, rows in arrays.items()}
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("work", type=Path)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    set_up_torch()
    stage = STAGES[TEACHER]
    network = new_network(stage.encoder, stage, options.device).eval()
    network.load_state_dict(torch.load(options.work / f"{TEACHER}.pt", options.device)[1])
    language = Language(stage.encoder.settings, options.device, draft=True)
    teach(unlabelled_examples(options.prepared, options.device), network, language, options.work)


if __name__ == "__main__":
    main()
