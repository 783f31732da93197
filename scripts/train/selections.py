"""The chains that the models learn from. Except for some barrels, no CNN saw a cascade's families."""

import random
from dataclasses import replace
from pathlib import Path

from scripts.data.pool import is_held_out
from scripts.data.profiles import with_frequencies
from scripts.train import membranes
from segmenter import LabelledProtein
from segmenter.alphabet import encode_residues
from segmenter.io import read_labelled

PROFILES_PER_CHAIN = 2
TRAINING_FOLD_BARRELS = 15
FEW_PIECES = 320


def held_out(prepared: Path) -> list[LabelledProtein]:
    return [chain for chain, _ in with_frequencies(prepared, "train.tsv") if is_held_out(chain.cluster)]


def one_for_each_family(prepared: Path) -> list[LabelledProtein]:
    """For esm-650m@2: of those families, the crystal with the most labels, and one NMR chain."""
    chains, chosen = held_out(prepared), {}
    for chain in sorted(chains, key=lambda chain: (chain.rsa is None, chain.disorder is None)):
        chosen.setdefault((chain.cluster, chain.mask.any()), chain)
    return [chain for chain in chains if chosen[chain.cluster, chain.mask.any()] is chain]


def one_crystal_for_each_family(chains: list[LabelledProtein]) -> list[LabelledProtein]:
    """For a CNN on ESM-2: chains of 50 to 450 residues, with RSA and angles if the family has them."""
    chosen: dict[str, LabelledProtein] = {}
    for chain in sorted(chains, key=lambda chain: (chain.rsa is None, chain.disorder is None)):
        if chain.mask.any() and 50 <= len(chain.states) <= 450:
            chosen.setdefault(chain.cluster, chain)
    return [chain for chain in chains if chosen.get(chain.cluster) is chain]


def held_out_with_profiles(prepared: Path) -> list[LabelledProtein]:
    """All their chains, each with alignments of several depths."""
    import torch

    from scripts.train.cnn_stages import SHALLOW
    from segmenter.training.cnn.augmentation import sampled_profile

    torch.manual_seed(0)
    chains = []
    for chain, known in with_frequencies(prepared, "train.tsv"):
        if is_held_out(chain.cluster):
            codes = torch.tensor(encode_residues(chain.protein.sequence)[None])
            frequencies = torch.zeros(*codes.shape, 20) if known is None else torch.tensor(known[None])
            for copy in range(1 if known is None else PROFILES_PER_CHAIN):
                profile = sampled_profile(codes, frequencies, SHALLOW)[0].numpy()
                disorder = None if copy else chain.disorder  # its machines read no profile
                chains.append(
                    replace(chain, protein=replace(chain.protein, profile=profile), disorder=disorder)
                )
    return chains


def held_out_with_known_profiles(prepared: Path) -> list[LabelledProtein]:
    """Of those, the chains with a profile in ProMod3. The others would teach the LEM to distrust profiles."""
    known = {chain.protein.id for chain, rows in with_frequencies(prepared, "train.tsv") if rows is not None}
    return [chain for chain in held_out_with_profiles(prepared) if chain.protein.id in known]


def topology_pieces(prepared: Path) -> list[LabelledProtein]:
    """TMbed's validation fold, in pieces, which also keeps plain proteins from swamping the rest."""
    pieces = membranes.for_a_cascade(read_labelled(prepared / "topology-validation.tsv"))
    # With only that fold's eleven barrels, the cascade never gives a strand more than even odds.
    seen = read_labelled(prepared / "topology-train.tsv")
    return pieces + [chain for chain in seen if "B" in membranes.labels_of(chain)][:TRAINING_FOLD_BARRELS]


def topology_constructs(prepared: Path) -> list[LabelledProtein]:
    """For a cascade on letters, which cost nothing to embed: those pieces, and constructs made of them."""
    pieces = membranes.unlike_the_tests(topology_pieces(prepared))
    return pieces + membranes.constructs(pieces, 0.5)


def few_topology_pieces(prepared: Path) -> list[LabelledProtein]:
    """For the decoder of a large ESM-2 model: that fold's barrels, and a sample of its shorter pieces."""
    pieces = membranes.for_a_cascade(read_labelled(prepared / "topology-validation.tsv"))
    barrels = [chain for chain in pieces if "B" in membranes.labels_of(chain)]
    short = [chain for chain in pieces if chain not in barrels and len(chain.protein.sequence) <= 400]
    return barrels + random.Random(0).sample(short, FEW_PIECES)


SELECTIONS = {
    select.__name__: select
    for select in (
        held_out,
        one_for_each_family,
        held_out_with_profiles,
        held_out_with_known_profiles,
        topology_pieces,
        topology_constructs,
        few_topology_pieces,
    )
}
