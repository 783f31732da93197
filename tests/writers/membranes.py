"""Invented proteins of every membrane type, and a stand-in for a model that knows their topology."""

from pathlib import Path

import numpy as np

from segmenter import load_model
from segmenter.records import Output, Prediction, Protein
from segmenter.targets import get_target

SIGNAL = "MKKRLLLLAVVLLAGSPQAQA"  # its hydrophobic core is 5 to 14
HELIX = "LIVAGLLIFAVLGLAIWLV"
LOOP = "DEKRSNQGTP"
STRAND = "YTLGVRYQF"

_PIECES = {
    "soluble": [("I", LOOP * 4)],
    "secreted": [("S", SIGNAL), ("O", LOOP * 4)],
    "receptor": [("S", SIGNAL), ("O", LOOP * 3), ("M", HELIX), ("I", LOOP)],
    "channel": [("I", LOOP), ("M", HELIX), ("O", LOOP), ("M", HELIX), ("I", LOOP)],
    "barrel": [("S", SIGNAL), ("I", LOOP), ("B", STRAND), ("O", LOOP), ("B", STRAND), ("I", LOOP)],
}
SEQUENCES = {name: "".join(piece for _, piece in pieces) for name, pieces in _PIECES.items()}
TOPOLOGIES = {
    name: "".join(state * len(piece) for state, piece in pieces) for name, pieces in _PIECES.items()
}
MEMBRANE_FASTA = "".join(f">{name} an invented {name}\n{row}\n" for name, row in SEQUENCES.items())


def output_of(target, states, top=0.8):
    target = get_target(target)
    chosen = np.array(list(states))[:, None] == np.array(target.classes)
    return Output(target, states, np.where(chosen, top, (1 - top) / (len(target.classes) - 1)))


def known_outputs(name):
    """Each protein is disordered up to residue 25, except in a signal peptide or a membrane."""
    topology = TOPOLOGIES[name]
    disorder = "".join("O" if state in "SM" else "D" for state in topology[:25]).ljust(len(topology), "O")
    return {"disorder": output_of("disorder", disorder), "topology": output_of("topology", topology)}


def membrane_prediction(name, **fields):
    protein = Protein(**{"id": name, "sequence": SEQUENCES[name], **fields})
    return Prediction.of(protein, list(known_outputs(name).values()))


class MembraneModel:
    """The tiny model of four targets, with topology and disorder that a test can know beforehand."""

    def __init__(self, *_arguments, **_options):
        self._model = load_model(Path(__file__).parents[1] / "fixtures" / "model-v2.npz")

    def __getattr__(self, name):
        return getattr(self._model, name)

    def choose_targets(self, targets=None):
        names = targets.split(",") if isinstance(targets, str) else targets or ["ss3"]
        return tuple(map(get_target, [*self._model.targets, "topology"] if names == ["all"] else names))

    def predict_many(self, proteins, targets=None, jobs=1, on_skip=None):
        for each in self._model.predict_many(proteins, targets="all", jobs=jobs, on_skip=on_skip):
            outputs = {**each.outputs, "topology": output_of("topology", "I" * len(each))}
            if each.id in TOPOLOGIES:
                outputs |= known_outputs(each.id)
            chosen = [outputs[target.name] for target in self.choose_targets(targets)]
            yield Prediction.of(each.protein, chosen, each.model)
