"""Choosing and cutting the proteins that teach topology, which saves four fifths of their embedding."""

import re
from collections.abc import Sequence

import numpy as np

from scripts.data.candidates import hydropathy
from segmenter import LabelledProtein, Protein

_LONGEST_MEMBRANE_PROTEIN = 1000


def labels_of(chain: LabelledProtein) -> str:
    return "".join(chain.annotations["topology"])


def labelled(name: str, sequence: str, labels: str, cluster: str = "") -> LabelledProtein:
    return LabelledProtein(Protein(name, sequence), cluster=cluster or name, annotations={"topology": labels})


def piece(chain: LabelledProtein, start: int, end: int) -> LabelledProtein:
    name, sequence = chain.protein.id, chain.protein.sequence
    return labelled(
        f"{name}:{start}", sequence[start:end], labels_of(chain)[start:end], chain.cluster or name
    )


def informative_pieces(chains: Sequence[LabelledProtein], soluble_share: float) -> list[LabelledProtein]:
    """Membrane proteins whole, the beginnings of others, and the stretches that most resemble a helix."""
    rng, pieces, soluble = np.random.default_rng(0), [], []
    for chain in chains:
        labels, end = labels_of(chain), int(rng.integers(150, 260))
        if crossing := re.search("[MB]", labels):
            start = 0 if len(labels) <= _LONGEST_MEMBRANE_PROTEIN else max(0, crossing.start() - 300)
            pieces.append(piece(chain, start, start + _LONGEST_MEMBRANE_PROTEIN))
        elif (
            "S" in labels
            or rng.random() < soluble_share
            or hydropathy(chain.protein.sequence[:60]).max() > 1.5
        ):
            pieces.append(piece(chain, 0, end))
        else:
            soluble.append(chain)
    soluble.sort(key=lambda chain: -hydropathy(chain.protein.sequence).max())
    for chain in soluble[: len(soluble) // 6]:
        peak = int(hydropathy(chain.protein.sequence).argmax())
        pieces.append(
            piece(chain, max(0, peak - int(rng.integers(40, 140))), peak + int(rng.integers(50, 140)))
        )
    return pieces


def receptors(chains: Sequence[LabelledProtein], count: int) -> list[LabelledProtein]:
    """Chimeras: the start of a secreted protein, and then a membrane protein from one of its outside loops.

    Hardly any helical protein has its signal peptide labelled, so that a model would learn "never both".
    """
    rng = np.random.default_rng(1)
    secreted = [chain for chain in chains if re.fullmatch("S+O+", labels_of(chain))]
    anchored = [(chain, loop) for chain in chains if (loop := re.search("O+(?=M)", labels_of(chain)))]
    chimeras = []
    for number in range(count):
        head, (tail, loop) = secreted[rng.integers(len(secreted))], anchored[number % len(anchored)]
        cut = labels_of(head).count("S") + int(rng.integers(10, 140))
        start = max(loop.start(), loop.end() - 80)
        kept = slice(start, start + 260)
        sequence = head.protein.sequence[:cut] + tail.protein.sequence[kept]
        labels = labels_of(head)[:cut] + labels_of(tail)[kept]
        chimeras.append(labelled(f"chimera-{number}", sequence, labels, tail.cluster or tail.protein.id))
    return chimeras


def for_an_encoder(chains: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    return informative_pieces(chains, 0.2) + receptors(chains, 200)


def for_a_cascade(chains: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    return informative_pieces(chains, 0.45) + receptors(chains, 25)


def for_an_encoder_of_letters(chains: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    """Letters cost nothing to embed, so every protein is used."""
    soluble = [chain for chain in chains if re.fullmatch("[SIO]{350,}", labels_of(chain))]
    later = [piece(chain, 250, 550) for chain in soluble]
    return informative_pieces(chains, 0.7) + later + receptors(chains, 400)


def chance_of(chain: LabelledProtein) -> float:
    """Of being drawn in one pass, so that the rarer kinds of protein are seen more often."""
    classes = set(labels_of(chain))
    return 1.0 if "B" in classes else 0.7 if "M" in classes else 0.6 if "S" in classes else 0.35
