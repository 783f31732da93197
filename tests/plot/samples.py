"""Predictions of several targets, and a way to read marks back from a figure."""

from dataclasses import replace

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.path import Path

from segmenter.alphabet import AMINO_ACIDS
from segmenter.records import LabelledProtein, Output, Prediction, Protein
from segmenter.records.protein import Hit, Templates
from segmenter.targets import State, Target, Value, get_target

# Its letters are also those of helix and strand.
TOY = Target("toy", "Toy", (State("H", "hydrophobic", "#AA0000"), State("E", "else", "#00AA00")))
WARMTH = Target(
    "heat",
    "Heat",
    (State("c", "cold", "#0000AA"), State("w", "warm", "#AAAA00")),
    values=(Value("warmth", "Warmth", (-10, 30), (-10, 30)),),
)
# A user's own, whose names and letters mean something in HTML, in TeX, in a pattern or in a spreadsheet.
ODD = Target(
    "own",
    "<i>Own</i>",
    (
        State("<", "</script><img src=x>", "#112233"),
        State("$", "$x^$", "#AA3377"),
        *(State(letter, letter, f"#44{10 * n:02}99") for n, letter in enumerate('="\\.-10')),
    ),
)
NUMBERS = (*map(str, range(-2, 16)), "15A", "15B", *map(str, [*range(16, 21), *range(101, 116)]))


def chain_of(states_by_target, name="p", sequence=None, top=0.7, **fields):
    outputs = []
    for target, states in states_by_target.items():
        chosen = np.array(list(states))[:, None] == np.array(target.classes)
        outputs.append(Output(target, states, np.where(chosen, top, (1 - top) / (len(target.classes) - 1))))
    sequence = sequence or (AMINO_ACIDS * (len(states) // 20 + 1))[: len(states)]
    return Prediction.of(Protein(name, sequence, **fields), outputs, "fast@2")


def four_targets(states, burial=None, disorder=None, **fields):
    letters = states, states, burial or ("BPME" * len(states))[: len(states)], disorder or "O" * len(states)
    targets = map(get_target, ("ss3", "ss8", "burial", "disorder"))
    return chain_of(dict(zip(targets, letters, strict=True)), **fields)


def with_topology(topology, disorder=None, **fields):
    letters = "H" * len(topology), disorder or "O" * len(topology), topology
    return chain_of(
        dict(zip(map(get_target, ("ss3", "disorder", "topology")), letters, strict=True)), **fields
    )


def with_calls(prediction, **calls):
    """What a decoder says of the whole chain. Topology must be the last target."""
    *others, topology = prediction.outputs.values()
    return Prediction.of(prediction.protein, [*others, replace(topology, calls=calls)], prediction.model)


def with_templates(prediction, *hits):
    """Each hit is a name, a start, an end and an identity. A later one leads where two overlap."""
    leading = np.full(len(prediction), -1, dtype=np.int32)
    for index, (_, start, end, _) in enumerate(hits):
        leading[start - 1 : end] = index
    protein = replace(prediction.protein, templates=Templates(tuple(Hit(*hit, 0) for hit in hits), leading))
    return Prediction.of(protein, list(prediction.outputs.values()), prediction.model)


def observed(prediction, states):
    """X is a residue that was not seen."""
    mask = np.array([state != "X" for state in states])
    rsa = np.where(mask, 0.3, np.nan).astype(np.float32)
    return LabelledProtein(prediction.protein, states.replace("X", "C"), mask, rsa, (~mask).astype(np.int8))


def texts(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def marks(figure, colour):
    """The box around each shape and line of this colour, in inches from the top left, in drawing order."""
    shapes, lines = figure.axes[0].collections[:2]
    return [
        Path(points).get_extents()
        for collection, colours in ((shapes, shapes.get_facecolor()), (lines, lines.get_edgecolor()))
        for path, own in zip(collection.get_paths(), colours, strict=True)
        if np.allclose(own, to_rgba(colour))
        for points in np.split(path.vertices, np.flatnonzero(path.codes == Path.MOVETO)[1:])
    ]
