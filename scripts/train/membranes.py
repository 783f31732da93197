"""The proteins that teach topology: the pieces that say most, and constructs such as people make."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from scripts.data.candidates import hydropathy
from scripts.figures import ROOT
from segmenter import LabelledProtein, Protein
from segmenter.io import read_proteins

_LONGEST_MEMBRANE_PROTEIN = 1000
_TEST_INPUTS = ("envelope_sars2.fa", "mature_gb1.fa", "upstream_of_start.pep", "edge_gene.faa")
_WORD = 10  # chains that share this many residues in a row count as relatives
# Polyhistidine, FLAG, Strep, Myc, HA and V5; then the sites of TEV, thrombin and 3C protease, and spacers.
_TAGS = ("H" * 6, "H" * 8, "H" * 10, "DYKDDDDK", "WSHPQFEK", "EQKLISEEDL", "YPYDVPDYA", "GKPIPNPLLGLDST")
_LINKERS = ("", "GS", "LE", "AAA", "ENLYFQG", "SSGLVPRGSH", "LEVLFQGP", "GGGGSGGGGS", "SSGENLYFQS")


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


def constructs(chains: Sequence[LabelledProtein], share: float) -> list[LabelledProtein]:
    """This share of the tagged, fused, mature, cut and shortened forms of `chains`."""
    rng = np.random.default_rng(2)
    partners = [
        chain.protein.sequence[labels.count("S") :]
        for chain in chains
        if re.fullmatch("S*[IO]{100,}", labels := labels_of(chain))
    ]
    return [
        labelled(f"{chain.protein.id}:{kind}", sequence, labels, chain.cluster or chain.protein.id)
        for chain in chains
        for kind, sequence, labels in _forms(chain.protein.sequence, labels_of(chain), partners, rng)
        if rng.random() < share
    ]


def _forms(
    sequence: str, labels: str, partners: list[str], rng: np.random.Generator
) -> Iterator[tuple[str, str, str]]:
    """Whatever is joined to an end lies on that end's side of the membrane."""
    signal, helices = labels.count("S"), [each.span() for each in re.finditer("M+", labels)]
    tag, linker = str(rng.choice(_TAGS)), str(rng.choice(_LINKERS))
    partner = partners[rng.integers(len(partners))][: rng.integers(80, 260)]
    if helices and labels[-1] != "M":
        tail = linker + (partner if rng.random() < 0.8 else tag)
        yield "fusion", sequence + tail, labels + labels[-1] * len(tail)
    if labels[0] in "IO":
        is_fused = helices and rng.random() < 0.5
        head = partner + linker if is_fused else str(rng.choice(["M", "MG", "MGSS", "MAS"])) + tag + linker
        yield "tag", head + sequence[1:200], labels[0] * len(head) + labels[1:200]
    if helices:
        start = int(rng.integers(signal + 1, max(signal + 2, helices[-1][0])))
        yield (
            "fragment",
            sequence[start:],
            re.sub("^M{1,8}(?!M)", lambda cut: "?" * len(cut[0]), labels[start:]),
        )
        # The helices of a bundle can be too polar to cross alone.
        first, last = helices[rng.integers(len(helices))]
        if len(helices) == 1 or hydropathy(sequence[first - 2 : last + 2].ljust(19, "G")).max() > 2.2:
            start, end = max(signal, first - int(rng.integers(2, 30))), last + int(rng.integers(4, 50))
            if short := re.search("[IO]+M+[IO]+", labels[start:end]):
                kept = slice(start + short.start(), start + short.end())
                yield "short", "M" + sequence[kept], short[0][0] + short[0]
    elif "B" not in labels and len(sequence) > signal + 50:
        # Without its signal, or cut to a domain, a soluble chain is inside like any other.
        start = signal or int(rng.integers(1, len(sequence) - 45))
        chain = str(rng.choice(["", "M", "M"])) + sequence[start : start + rng.integers(45, 150)]
        yield "mature", chain, "I" * len(chain)


@cache
def _words_of_tests() -> set[str]:
    proteins = read_proteins([ROOT / "tests" / "inputs" / name for name in _TEST_INPUTS])
    return {word for protein in proteins for word in _words(protein.sequence)}


def _words(sequence: str) -> Iterator[str]:
    return (sequence[start : start + _WORD] for start in range(len(sequence) - _WORD + 1))


def unlike_the_tests(chains: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    """Without the close relatives of the proteins whose topology the tests check."""
    return [chain for chain in chains if _words_of_tests().isdisjoint(_words(chain.protein.sequence))]


def for_an_encoder(chains: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    return informative_pieces(chains, 0.2) + receptors(chains, 200)


def for_a_cascade(chains: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    return informative_pieces(chains, 0.45) + receptors(chains, 25)


def for_an_encoder_of_letters(chains: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    """Letters cost nothing to embed, so every protein is used."""
    chains = unlike_the_tests(chains)
    soluble = [chain for chain in chains if re.fullmatch("[SIO]{350,}", labels_of(chain))]
    later = [piece(chain, 250, 550) for chain in soluble]
    pieces = informative_pieces(chains, 0.7)
    return pieces + later + receptors(chains, 400) + constructs(pieces, 0.4)


def from_a_teacher(chains: Sequence[LabelledProtein]) -> list[LabelledProtein]:
    """A teacher's barrel of under eight strands is nearly always a mistake."""
    chains = [
        chain for chain in unlike_the_tests(chains) if not 0 < len(re.findall("B+", labels_of(chain))) < 8
    ]
    return chains + constructs(chains, 0.25)


def chance_of(chain: LabelledProtein) -> float:
    """Of being drawn in one pass, so that the rarer kinds of protein are seen more often."""
    classes = set(labels_of(chain))
    return 1.0 if "B" in classes else 0.7 if "M" in classes else 0.6 if "S" in classes else 0.35
