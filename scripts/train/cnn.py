"""Train CNN encoders of the bundled models. Needs torch. Run it again to resume.

python -m scripts.train.cnn PREPARED WORK STAGE... [--device cuda] [--bfloat16]

A stage with a teacher first needs that teacher's labels in WORK, from teach.py. Stages that follow one
another share their embeddings, if they read the same ones.
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
import numpy as np
import torch

from scripts.data.pool import is_held_out
from scripts.data.profiles import with_frequencies
from scripts.train import membranes
from scripts.train.cnn_stages import GEOMETRY, MEMBRANE, STAGES, encoder_of, file_of
from scripts.train.selections import held_out, one_crystal_for_each_family
from segmenter import LabelledProtein, Runtime
from segmenter._util.files import atomic_write
from segmenter.alphabet import AMINO_ACIDS
from segmenter.encoders import Encoder
from segmenter.io import read_labelled
from segmenter.model import resolve_model
from segmenter.model.modelfile import as_array, read_model
from segmenter.training.cnn import Dataset, Datasets, augmentation, labelled_dataset, train_cnn
from segmenter.training.cnn.datasets import embeddings_of

NMR_WEIGHT = 2.0  # crystals leave mostly short ends unresolved; long disordered regions come from NMR
SITE = (-2, 0, 1)  # the residues that a signal peptidase reads, which therefore do not mutate


def structure_dataset(stage: str, prepared: Path, table: str, device: str) -> Dataset:
    pairs = with_frequencies(prepared, table)
    pairs = [pair for pair in pairs if table != "train.tsv" or not is_held_out(pair[0].cluster)]
    if encoder_of(stage).needs_profile:
        # ProMod3 has profiles only for resolved residues, which would give disorder away.
        pairs = [(replace(chain, disorder=None), rows) for chain, rows in pairs if rows is not None]
    chains = [chain for chain, _ in pairs]
    dataset = labelled_dataset(chains, STAGES[stage].schedule.heads, device)
    weights = np.repeat([1 if chain.mask.any() else NMR_WEIGHT for chain in chains], dataset.lengths)
    dataset.soft_labels *= torch.tensor(weights[:, None], device=device)
    known = [
        np.zeros((len(chain.states), len(AMINO_ACIDS))) if rows is None else rows for chain, rows in pairs
    ]
    dataset.frequencies = torch.tensor(np.vstack(known, dtype=np.float32), device=device)
    families = [(chain.cluster, chain.mask.any()) for chain in chains]
    sizes = Counter(families)
    dataset.chances = np.array([sizes[family] for family in families]) ** -0.5
    return dataset


def membrane_dataset(chains: list[LabelledProtein], device: str) -> Dataset:
    dataset = labelled_dataset(chains, MEMBRANE, device)
    dataset.chances = np.array([membranes.chance_of(chain) for chain in chains])
    dataset.frequencies = augmentation.substitutions(dataset.codes)
    dataset.frequencies[dataset.starts] = 0  # the first methionine says that a chain is whole
    last_of_a_signal = dataset.soft_labels[:, -1].nonzero()
    dataset.frequencies[last_of_a_signal + torch.tensor(SITE, device=device)] = 0
    return dataset


def geometry_datasets(name: str, options: argparse.Namespace) -> list[Dataset]:
    """The families that are kept for the cascade validate it, since they must be embedded anyway."""
    seen = [
        chain for chain in read_labelled(options.prepared / "train.tsv") if not is_held_out(chain.cluster)
    ]
    chains = one_crystal_for_each_family(seen)
    if residues := STAGES[name].residues:
        chains = chains[: np.searchsorted(np.cumsum([len(chain.states) for chain in chains]), residues) + 1]
    return [labelled_dataset(part, GEOMETRY, options.device) for part in (chains, held_out(options.prepared))]


def membrane_datasets(name: str, options: argparse.Namespace) -> list[Dataset]:
    choose = membranes.for_an_encoder if encoder_of(name).base else membranes.for_an_encoder_of_letters
    parts = [
        choose(read_labelled(options.prepared / "topology-train.tsv")),
        membranes.for_a_cascade(read_labelled(options.prepared / "topology-validation.tsv")),
    ]
    if teacher := STAGES[name].teacher:
        parts.append(membranes.from_a_teacher(read_labelled(file_of(teacher, options.work, "-labels.tsv"))))
    return [membrane_dataset(chains, options.device) for chains in parts]


def structure_datasets(name: str, options: argparse.Namespace) -> list[Dataset]:
    device = options.device
    parts = [
        structure_dataset(name, options.prepared, table, device) for table in ("train.tsv", "validation.tsv")
    ]
    if teacher := STAGES[name].teacher:
        with np.load(file_of(teacher, options.work, "-labels.npz")) as archive:
            tables = (torch.from_numpy(archive[key]).to(device) for key in ("codes", "soft_labels"))
            parts.append(Dataset(archive["lengths"], *tables))
    return parts


def datasets_of(name: str, options: argparse.Namespace) -> Datasets:
    heads, esm = STAGES[name].schedule.heads, encoder_of(name).base
    if heads is MEMBRANE:
        parts = membrane_datasets(name, options)
    elif heads is GEOMETRY and esm:
        parts = geometry_datasets(name, options)
    else:
        parts = structure_datasets(name, options)
    if esm:
        for dataset in parts:
            dataset.embeddings = embeddings_of(esm, dataset, Runtime(options.device))
    return Datasets(*parts)


def starting_encoder(name: str) -> Encoder:
    encoder = encoder_of(name)
    if not STAGES[name].start:
        return encoder
    label, track = STAGES[name].start.split("/")
    return encoder.with_arrays(read_model(resolve_model(label))[0].encoders[track].arrays)


def what_it_reads(name: str) -> tuple:
    stage, encoder = STAGES[name], encoder_of(name)
    return encoder.base, encoder.needs_profile, stage.schedule.heads, stage.teacher, stage.residues


def train_stages(names: list[str], options: argparse.Namespace) -> None:
    datasets = datasets_of(names[0], options)
    for name in names:
        arrays = train_cnn(
            starting_encoder(name),
            replace(STAGES[name].schedule, bfloat16=options.bfloat16),
            datasets,
            file_of(name, options.work, ".pt"),
            partial(print, f"{name}:", flush=True),
        )
        with atomic_write(file_of(name, options.work, ".npz")) as stream:
            settings = as_array(msgspec.to_builtins(encoder_of(name).settings))
            np.savez_compressed(stream, settings=settings, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    parser.add_argument("work", type=Path, help="a folder for checkpoints and results")
    parser.add_argument("stages", nargs="+", choices=STAGES)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--bfloat16", action="store_true", help="for a GPU, or a CPU with AMX or AVX-512 BF16"
    )
    options = parser.parse_args()
    torch.set_flush_denormal(True)
    torch.backends.cudnn.enabled = False  # it plans anew for every length, which takes longer than the work
    for _, names in groupby(options.stages, what_it_reads):
        train_stages(list(names), options)


if __name__ == "__main__":
    main()
