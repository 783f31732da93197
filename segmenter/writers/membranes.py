"""Membrane topology, in the short formats of TMHMM and Phobius.

Neither program knows a beta barrel. One is written as they write any protein outside the cytoplasm that has
no helix in the membrane.
"""

from collections.abc import Iterator
from itertools import accumulate, combinations

from segmenter.records import Prediction
from segmenter.targets.runs import runs_of
from segmenter.writers.cells import one_word
from segmenter.writers.layout import Layout

# The misspelling is Phobius's, and parsers check for it.
PHOBIUS_HEADER = b"SEQENCE ID                     TM SP PREDICTION\n"

_SHORTEST_CORE = 6
_AFTER_THE_CORE = 3  # signal peptidase reads the last three residues


def tmhmm(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    (output,) = layout.outputs(prediction)
    in_helix = output.probabilities[:, output.classes.index("M")]
    helices = runs_of("M", output.states)
    yield (
        f"{one_word(prediction.id)}\tlen={len(prediction)}\t"
        f"ExpAA={in_helix.sum():.2f}\tFirst60={in_helix[:60].sum():.2f}\t"
        f"PredHel={len(helices)}\tTopology={_sides_and_helices(output.states, helices)}\n"
    ).encode()


def phobius(prediction: Prediction, layout: Layout) -> Iterator[bytes]:
    (output,) = layout.outputs(prediction)
    helices = runs_of("M", output.states)
    topology = _sides_and_helices(output.states, helices)
    signal_end = _signal_end(output.states)
    if signal_end:
        first, last = _hydrophobic_core(prediction.sequence[:signal_end])
        topology = f"n{first}-{last}c{signal_end}/{signal_end + 1}{topology}"
    has_signal = "Y" if signal_end else "0"
    yield f"{one_word(prediction.id):<30} {len(helices):2}  {has_signal} {topology}\n".encode()


def _signal_end(states: str) -> int:
    return len(states) - len(states.lstrip("S"))


def _sides_and_helices(states: str, helices: list[tuple[int, int]]) -> str:
    """Such as "o4-26i". It starts with the side of the first residue after any signal peptide."""

    def side_after(position: int) -> str:
        return "i" if states[position : position + 1] == "I" and "B" not in states else "o"

    crossings = (f"{first}-{last}{side_after(last)}" for first, last in helices)
    return side_after(_signal_end(states)) + "".join(crossings)


def _hydrophobic_core(signal: str) -> tuple[int, int]:
    """The ends of the stretch with the greatest total hydropathy. The format needs it; no model gives it."""
    from Bio.SeqUtils.ProtParamData import kd as kyte_doolittle  # slow to import, and only needed here

    totals = list(accumulate((kyte_doolittle.get(residue, 0.0) for residue in signal), initial=0.0))
    cuts = range(1, len(signal) - _AFTER_THE_CORE + 1)
    stretches = [(before, last) for before, last in combinations(cuts, 2) if last - before >= _SHORTEST_CORE]
    before, last = max(
        stretches, key=lambda ends: totals[ends[1]] - totals[ends[0]], default=(0, len(signal))
    )
    return before + 1, last
