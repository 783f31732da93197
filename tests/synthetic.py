"""Invented labelled chains, in which each state prefers its own residues."""

import numpy as np

from segmenter.alphabet import AMINO_ACIDS
from segmenter.cascade.recipe import parse_recipe
from segmenter.records import LabelledProtein, Protein

OF_PARTICULAR_TARGETS = {"ss2", "horiz", "a3m", "caid", "tmhmm", "phobius", "mature", "signalp", "cxc"}
FAVOURITES = {"H": "AELM", "E": "VIYF", "C": "GPND", "G": "QK", "T": "ST", "S": "HR", "B": "WC"}
EXPOSURE = dict(zip("CWIFVLMAYGHSTPNQRDEK", np.linspace(0, 0.7, 20), strict=True))


def labelled_chains(count, seed=0, states="HEC", with_profiles=False):
    rng = np.random.default_rng(seed)
    chains = []
    for number in range(count):
        labels = "".join(states[rng.integers(len(states))] * rng.integers(3, 9) for _ in range(12))
        sequence = "".join(
            rng.choice(list(FAVOURITES[state] if rng.random() < 0.5 else AMINO_ACIDS)) for state in labels
        )
        profile = None
        if with_profiles:
            profile = rng.normal(size=(len(labels), 20)).astype(np.float32)
            profile[np.arange(len(labels)), [states.index(state) for state in labels]] += 4
        protein = Protein(f"chain{number}", sequence, profile=profile)
        rsa = np.float32([EXPOSURE[letter] for letter in sequence])
        disorder = np.int8([state == "C" for state in labels])
        mask = np.ones(len(labels), dtype=bool)
        chains.append(LabelledProtein(protein, labels, mask, rsa, disorder, cluster=protein.id))
    return chains


def small_recipe(machines=None, **settings):
    machines = machines or {"ww": 1.0, "msvm2": 1.0}
    common = {"landmarks": 20, "kernel_epochs": 12, "machines": machines}
    levels = [
        {"name": "first", "kernel": "position", "windows": {"residues": 7}, **common},
        {"name": "second", "windows": {"first": 5, "first:surroundings": 1}, "rank": 4, **common},
    ]
    return parse_recipe({"levels": levels, "ensemble": {"window": 3}, **settings})


def write_table(path, chains):
    rows = [
        f"{chain.protein.id}\t{chain.protein.sequence}\t{chain.states}\t{chain.cluster}\n" for chain in chains
    ]
    path.write_text("".join(["id\tsequence\tstates\tcluster\n", *rows]))
    return path


def random_sequence(length, seed=0):
    return "".join(np.random.default_rng(seed).choice(list(AMINO_ACIDS), length))
