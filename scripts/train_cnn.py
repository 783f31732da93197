"""Train a CNN encoder of a bundled model. Needs torch. Run it again to resume.

python scripts/train_cnn.py PREPARED WORK STAGE [--device cuda] [--bfloat16]

Writes WORK/STAGE-cnn.npz. A stage with a teacher first needs that teacher's labels in WORK, from teach.py.
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import membranes
import numpy as np
import torch
from cnn_stages import GEOMETRY, MEMBRANE, STAGES, STRUCTURE, Stage
from preparation.pool import is_held_out
from preparation.profiles import with_frequencies
from selections import one_crystal_for_each_family

from segmenter import LabelledProtein, Runtime
from segmenter._util.files import atomic_write
from segmenter.alphabet import AMINO_ACIDS
from segmenter.encoders import Encoder, cache
from segmenter.io import read_labelled
from segmenter.model import resolve_model
from segmenter.model.modelfile import read_model
from segmenter.training.cnn import Dataset, Datasets, augmentation, labelled_dataset, train_cnn

NMR_WEIGHT = 2.0  # crystals leave mostly short ends unresolved; long disordered regions come from NMR


def with_embeddings(
    dataset: Dataset, chains: list[LabelledProtein], encoder: Encoder, device: str
) -> Dataset:
    if encoder.base:
        rows = np.empty((len(dataset.codes), encoder.base.width), np.float16)
        for start, chain in zip(dataset.starts, chains, strict=True):
            (embedding,) = cache.encode(encoder.base, [chain.protein], Runtime(device))
            rows[start : start + len(embedding)] = embedding
        dataset.embeddings = torch.from_numpy(rows).to(device)
    return dataset


def structure_dataset(prepared: Path, table: str, encoder: Encoder, device: str) -> Dataset:
    pairs = with_frequencies(prepared, table)
    pairs = [pair for pair in pairs if table != "train.tsv" or not is_held_out(pair[0].cluster)]
    if encoder.needs_profile:
        # ProMod3 has profiles only for resolved residues, which would give disorder away.
        pairs = [(replace(chain, disorder=None), rows) for chain, rows in pairs if rows is not None]
    chains = [chain for chain, _ in pairs]
    dataset = labelled_dataset(chains, STRUCTURE, device)
    weights = np.repeat([1 if chain.mask.any() else NMR_WEIGHT for chain in chains], dataset.lengths)
    dataset.soft_labels *= torch.tensor(weights[:, None], device=device)
    known = [
        np.zeros((len(chain.states), len(AMINO_ACIDS))) if rows is None else rows for chain, rows in pairs
    ]
    dataset.frequencies = torch.tensor(np.vstack(known, dtype=np.float32), device=device)
    families = [(chain.cluster, chain.mask.any()) for chain in chains]
    sizes = Counter(families)
    dataset.chances = np.array([sizes[family] for family in families]) ** -0.5
    return with_embeddings(dataset, chains, encoder, device)


def membrane_dataset(chains: list[LabelledProtein], encoder: Encoder, device: str) -> Dataset:
    dataset = labelled_dataset(chains, MEMBRANE, device)
    dataset.chances = np.array([membranes.chance_of(chain) for chain in chains])
    dataset.frequencies = augmentation.substitutions(dataset.codes)
    dataset.frequencies[dataset.starts] = 0  # the first methionine says that a chain is whole
    return with_embeddings(dataset, chains, encoder, device)


def datasets_of(stage: Stage, options: argparse.Namespace) -> Datasets:
    prepared, encoder, device = options.prepared, stage.encoder, options.device
    if stage.schedule.heads is GEOMETRY:
        seen = [chain for chain in read_labelled(prepared / "train.tsv") if not is_held_out(chain.cluster)]
        parts = [one_crystal_for_each_family(seen), read_labelled(prepared / "validation.tsv")]
        return Datasets(
            *(
                with_embeddings(labelled_dataset(chains, GEOMETRY, device), chains, encoder, device)
                for chains in parts
            )
        )
    if stage.schedule.heads is MEMBRANE:
        choose = membranes.for_an_encoder if encoder.base else membranes.for_an_encoder_of_letters
        parts = [
            choose(read_labelled(prepared / "topology-train.tsv")),
            membranes.for_a_cascade(read_labelled(prepared / "topology-validation.tsv")),
        ]
        if stage.teacher:
            parts.append(read_labelled(options.work / f"{stage.teacher}-labels.tsv"))
        return Datasets(*(membrane_dataset(chains, encoder, device) for chains in parts))
    datasets = Datasets(
        *(structure_dataset(prepared, name, encoder, device) for name in ("train.tsv", "validation.tsv"))
    )
    if stage.teacher:
        with np.load(options.work / f"{stage.teacher}-labels.npz") as archive:
            tables = (torch.from_numpy(archive[name]).to(device) for name in ("codes", "soft_labels"))
            datasets.teacher = Dataset(archive["lengths"], *tables)
    return datasets


def starting_encoder(stage: Stage) -> Encoder:
    if not stage.start:
        return stage.encoder
    return stage.encoder.with_arrays(read_model(resolve_model(stage.start))[0].encoders["window"].arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare_data.py wrote")
    parser.add_argument("work", type=Path, help="a folder for checkpoints and results")
    parser.add_argument("stage", choices=STAGES)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--bfloat16", action="store_true", help="for a GPU, or a CPU with AMX")
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.backends.cudnn.enabled = False  # it plans anew for every length, which takes longer than the work
    stage = STAGES[options.stage]
    arrays = train_cnn(
        starting_encoder(stage),
        replace(stage.schedule, bfloat16=options.bfloat16),
        datasets_of(stage, options),
        options.work / f"{options.stage}.pt",
        partial(print, f"{options.stage}:", flush=True),
    )
    with atomic_write(options.work / f"{options.stage}-cnn.npz") as stream:
        np.savez(stream, **arrays)


if __name__ == "__main__":
    main()
