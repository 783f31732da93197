"""What the learned windows are trained on: labelled chains, their invented relatives, and taught proteins."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from segmenter.alphabet import AMINO_ACIDS, UNKNOWN, encode_residues
from segmenter.io import read_labelled
from segmenter.io.profiles.scoring import scores_of_frequencies
from segmenter.records import LabelledProtein
from segmenter.targets import get_target

HEADS = {"ss8": 8, "burial": 4, "disorder": 2}

_HELD_OUT_PERCENT = 8
_MOST_MUTATED = 0.6
_NMR_WEIGHT = 2.0  # crystals leave mostly short ends unresolved; long disordered regions come from NMR
_BATCH_RESIDUES = 3_500
_ONE_HOT = np.eye(UNKNOWN + 1, len(AMINO_ACIDS))


@dataclass(frozen=True)
class Example:
    codes: np.ndarray  # (L,)
    wanted: np.ndarray  # (L, classes of all heads): weighted probabilities, zero where nothing is known
    frequencies: np.ndarray | None = None  # (L, 20)
    chance: float = 1.0  # of being drawn in one pass


def is_held_out(chain: LabelledProtein) -> bool:
    """Whether this chain's family is kept from the encoders, for the cascade to learn on."""
    return zlib.crc32(chain.cluster.encode()) % 100 < _HELD_OUT_PERCENT


def with_frequencies(prepared: Path, table: str) -> list[tuple[LabelledProtein, np.ndarray | None]]:
    """Chains and their ProMod3 profiles. A ProMod3 chain inside a whole chain gives way to that chain."""
    with np.load(prepared / "promod-profiles.npz") as archive:
        rows = np.split(archive["frequencies"].astype(np.float32), archive["offsets"][1:-1])
        profiles = dict(zip(archive["ids"].tolist(), rows, strict=True))
    chains = read_labelled(prepared / table)
    stretches = defaultdict(list)
    for chain in chains:
        if chain.protein.id in profiles:
            stretches[chain.cluster].append(chain.protein)
    found, absorbed = {}, set()
    for chain in chains:
        sequence = chain.protein.sequence
        is_stretch = chain.protein.id in profiles
        for stretch in (
            [chain.protein] if is_stretch else stretches[chain.cluster] if chain.mask.any() else []
        ):
            if (start := sequence.find(stretch.sequence)) >= 0:
                counts = profiles[stretch.id]
                frequencies = found.setdefault(chain, _ONE_HOT[encode_residues(sequence)].astype(np.float32))
                frequencies[start : start + len(counts)] = counts / counts.sum(axis=1, keepdims=True)
                if not is_stretch:
                    absorbed.add(stretch.id)
    return [(chain, found.get(chain)) for chain in chains if chain.protein.id not in absorbed]


def labelled_examples(pairs: list[tuple[LabelledProtein, np.ndarray | None]]) -> list[Example]:
    sizes = Counter((chain.cluster, chain.mask.any()) for chain, _ in pairs)
    examples = []
    for chain, frequencies in pairs:
        # An unlabelled residue has the index -1, which picks the row of zeros.
        parts = [np.eye(size + 1, size)[get_target(name).observe(chain)] for name, size in HEADS.items()]
        wanted = np.hstack(parts).astype(np.float16) * (1 if chain.mask.any() else _NMR_WEIGHT)
        chance = sizes[chain.cluster, chain.mask.any()] ** -0.5
        examples.append(Example(encode_residues(chain.protein.sequence), wanted, frequencies, chance))
    return examples


def taught_examples(path: Path) -> list[Example]:
    """Proteins whose probabilities a larger model gave."""
    with np.load(path) as archive:
        ends = np.cumsum(archive["lengths"])[:-1]
        wanted = np.hstack([archive[name] for name in HEADS])
        return list(map(Example, np.split(archive["codes"], ends), np.split(wanted, ends)))


def batches(examples: list[Example], rng: np.random.Generator) -> Iterator[list[Example]]:
    """One pass, in groups of nearly equal length."""
    drawn = [example for example in examples if rng.random() < example.chance]
    drawn.sort(key=lambda example: (len(example.codes), rng.random()))
    groups = [[]]
    for example in drawn:
        group, length = groups[-1], len(example.codes)
        if group and (len(group) * length >= _BATCH_RESIDUES or length > 1.2 * len(group[0].codes)):
            groups.append([])
        groups[-1].append(example)
    return (groups[index] for index in rng.permutation(len(groups)))


def mutated(example: Example, rng: np.random.Generator, most: float = _MOST_MUTATED) -> np.ndarray:
    """A plausible relative: a random share of the letters redrawn from the profile, and a rare unknown."""
    codes = example.codes.copy()
    if example.frequencies is not None:
        places = np.flatnonzero(rng.random(len(codes)) < rng.uniform(0, most))
        passed = example.frequencies[places].cumsum(axis=1) < rng.random((len(places), 1))
        codes[places] = passed.sum(axis=1)
    codes[rng.random(len(codes)) < 0.002] = UNKNOWN
    return codes


def sampled_profile(
    codes: np.ndarray, frequencies: np.ndarray | None, rng: np.random.Generator
) -> np.ndarray:
    """The scores of an alignment of 1 to 1,000 rows drawn from `frequencies`, or of the whole family."""
    query, kind = _ONE_HOT[codes], rng.random()
    if frequencies is None or kind < 0.1:
        return scores_of_frequencies(query)
    counts = frequencies.astype(float)
    if kind < 0.65:
        rows = int(np.exp(rng.uniform(0, np.log(1000) if kind < 0.3 else np.log(30))))
        divergence = min(1.0, rng.uniform(0.1, 1.5))  # a small database often holds only close relatives
        family = (1 - divergence) * query + divergence * counts + 1e-9
        counts = query + rng.multinomial(rows, family / family.sum(axis=1, keepdims=True))
        if rng.random() < 0.3:  # the hits cover only a part of the query
            start, end = np.sort(rng.integers(-len(codes) // 4, len(codes) * 5 // 4, 2)).clip(0)
            counts[:start], counts[end:] = query[:start], query[end:]
    scores = scores_of_frequencies(counts)
    return scores.round() if rng.random() < 0.25 else scores  # a PSSM file holds whole numbers
