"""Measure the figures of docs/topology.md, and print them as JSON.

python -m scripts.measure.topology PREPARED MODEL PART... [--set FILE] [--proteins N] [--source DIR]
"""

import argparse
import json
import lzma
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from scripts.data.sources import Sources
from scripts.train.membranes import labels_of
from segmenter import Model, Protein, load_model
from segmenter.alphabet import AMINO_ACIDS
from segmenter.evaluation.topology import FIGURES, count_topology
from segmenter.io import read_labelled, read_proteins
from segmenter.runtime import Choices
from segmenter.targets.target import runs_of
from segmenter.targets.topology import TOPOLOGY

GFP = (
    "SKGEELFTGVVPILVELDGDVNGHKFSVSGEGEGDATYGKLTLKFICTTGKLPVPWPTLVTTFSYGVQCFSRYPDHMKQHDFFKSAMPEGYVQERTIFFKDDG"
    "NYKTRAEVKFEGDTLVNRIELKGIDFKEDGNILGHKLEYNYNSHNVYIMADKQKNGIKVNFKIRHNIEDGSVQLADHYQQNTPIGDGPVLLPDNHYLSTQSAL"
    "SKDPNEKRDHMVLLEFVTAAGITHGMDELYK"
)
LACKS_ITS_START = "type:5prime_partial"
KINDS = {"LIPO": "lipoprotein", "TATLIPO": "lipoprotein", "TAT": "Tat"}  # from SignalP's names


def labelled(options: argparse.Namespace) -> list[tuple[str, str]]:
    chains = read_labelled(options.prepared / options.set)
    return [(chain.protein.sequence, labels_of(chain)) for chain in chains]


def summaries(model: Model, sequences: list[str], description: str = "") -> list[dict]:
    proteins = [Protein("chain", sequence, description) for sequence in sequences]
    return [
        each.summary | {"states": each.states} for each in model.predict_many(proteins, 1, targets="topology")
    ]


def calibration(chances: list[float], is_right: list[bool]) -> dict:
    auc = roc_auc_score(is_right, chances)
    return {"mean": np.mean(chances), "share": np.mean(is_right), "auc": auc, "proteins": len(chances)}


def calls(model: Model, options: argparse.Namespace) -> dict:
    """The F1 scores, and how well each probability foretells that its call is right."""
    sequences, observed = zip(*labelled(options), strict=True)
    found = summaries(model, sequences)
    totals = sum(map(count_topology, observed, [each["states"] for each in found]))
    counts = dict(zip(FIGURES, totals.tolist(), strict=True))
    figures = {
        f"{kind}_f1": 200 * right / (true + counts[f"{kind}_precision"][1])
        for kind in ("helix", "strand")
        for right, true in [counts[f"{kind}_recall"]]
    }
    right, true = counts["exact_sites"]
    figures["site_f1"] = 200 * right / (true + counts["signal_found"][0] + counts["signal_false"][0])
    if found[0]["type_probability"] is None:
        return figures
    types, signals, sites = [], [], []
    for labels, each in zip(observed, found, strict=True):
        known = TOPOLOGY.summarise(labels)
        # Most membrane proteins have an unknown start, which may hold a signal.
        allowed = {known["type"], "SP+TM" if labels[0] == "?" and "M" in labels else ""}
        types.append((each["type_probability"], each["type"] in allowed))
        if labels[0] != "?":
            signals.append((each["signal_probability"], "S" in labels))
            if each["signal_end"]:
                sites.append((each["cleavage_probability"], each["signal_end"] == known["signal_end"]))
    pairs = {"type": types, "signal": signals, "cleavage": sites}
    return figures | {name: calibration(*zip(*each, strict=True)) for name, each in pairs.items()}


def fusions(model: Model, options: argparse.Namespace) -> dict:
    """The share of helical proteins that keep their number of helices with a partner at the C terminus."""
    chains = labelled(options)
    helical = [sequence for sequence, labels in chains if "M" in labels]
    soluble = [sequence[1:300] for sequence, labels in chains if set(labels) == {"I"}]

    def helices(partners: list[str]) -> np.ndarray:
        fused = [sequence + partner for sequence, partner in zip(helical, partners, strict=False)]
        return np.array([len(runs_of("M", each["states"])) for each in summaries(model, fused)])

    alone, partners = helices([""] * len(helical)), {"gfp": [GFP] * len(helical), "soluble": soluble}
    return {name: np.mean(helices(each) == alone) for name, each in partners.items()} | {
        "proteins": len(alone)
    }


def partial(model: Model, options: argparse.Namespace) -> dict:
    """Secreted proteins behind up to 60 random residues, and helical ones cut before a random helix."""
    chains, rng = labelled(options), np.random.default_rng(0)
    extended = [
        "".join(rng.choice(list(AMINO_ACIDS.replace("M", "")), rng.integers(3, 61))) + sequence[:300]
        for sequence, labels in chains
        if "S" in labels and "M" not in labels and "B" not in labels
    ]
    cut = [
        sequence[max(1, rng.choice(runs_of("M", labels))[0] - rng.integers(40)) :]
        for sequence, labels in chains * 3
        if "M" in labels
    ]
    figures = {}
    for name, sequences in (("extended", extended), ("cut", cut)):
        found = summaries(model, sequences, LACKS_ITS_START)
        figures[name] = Counter(each["type"] for each in found)
    return figures


def kinds(model: Model, options: argparse.Namespace) -> dict:
    """The MCC of each kind of signal among prokaryotes, and how often a eukaryote's signal gets that kind."""
    path = Sources(options.prepared / "downloads", options.source).file("signalp6.fasta.xz")
    lines = lzma.decompress(path.read_bytes()).decode().split()
    records = [
        (*header.split("|")[1:3], letters) for header, letters in zip(lines[::3], lines[1::3], strict=True)
    ]
    true, prokaryotic = zip(
        *((KINDS.get(kind), each) for group, kind, each in records if group != "EUKARYA"), strict=True
    )
    eukaryotic = [each for group, kind, each in records if (group, kind) == ("EUKARYA", "SP")]

    def found(organism: str | None, sequences: list[str]) -> np.ndarray:
        chosen = model.with_choices(Choices(organism=organism))
        return np.array([each["signal_kind"] for each in summaries(chosen, sequences)])

    figures = {}
    for organism in (None, "prokaryote"):
        called = found(organism, prokaryotic)
        figures[f"mcc, {organism or 'either'}"] = {
            kind: matthews_corrcoef(np.array(true) == kind, called == kind) for kind in ("lipoprotein", "Tat")
        }
    return figures | {"eukaryotic signals": Counter(map(str, found(None, eukaryotic)))}


def agreement(model: Model, options: argparse.Namespace) -> dict:
    """Counts of the contradictions in a proteome."""
    counts: Counter[str] = Counter()
    proteins = islice(read_proteins(options.prepared / options.proteome), options.proteins)
    for each in model.predict_many(proteins, 1, targets="ss3,disorder,topology,angles"):
        topology, disorder = each.outputs["topology"], each.outputs["disorder"]
        states = np.array(list(topology.states))
        own = topology.probabilities[np.arange(len(each)), TOPOLOGY.encode(states)]
        is_disordered = (np.array(list(disorder.states)) == "D") | (disorder.probabilities[:, 0] > 0)
        counts[each.summary["type"]] += 1
        counts["residues"] += len(each)
        counts["disordered signal or membrane residues"] += int(
            is_disordered[np.isin(states, list("SMB"))].sum()
        )
        counts["phi within 25 degrees of zero"] += int((abs(each.phi) < 25).sum())
        counts["topology states under 0.05"] += int((own < 0.05).sum())
        if strands := runs_of("B", topology.states):
            is_helix = np.array(list(each.states)) == "H"
            counts["barrels of under four strands"] += len(strands) < 4
            counts["barrels whose strands are mostly helix"] += bool(is_helix[states == "B"].mean() > 0.5)
            counts["barrels in a chain that is mostly helix"] += bool(is_helix.mean() > 0.5)
    return counts


def main() -> None:
    parts = {part.__name__: part for part in (calls, fusions, partial, kinds, agreement)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prepared", type=Path, help="the folder that prepare.py wrote")
    parser.add_argument("model")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--set", default="tmbed-test.tsv", help="labelled proteins (default: %(default)s)")
    parser.add_argument(
        "--proteome", default="proteome.fasta.gz", help="for agreement (default: %(default)s)"
    )
    parser.add_argument("--proteins", type=int, help="of the proteome (default: all)")
    parser.add_argument(
        "--source", type=Path, help="a folder that holds SignalP 6's data (default: download)"
    )
    options = parser.parse_args()
    model = load_model(options.model)
    print(json.dumps({name: parts[name](model, options) for name in options.parts}, indent=1))


if __name__ == "__main__":
    main()
